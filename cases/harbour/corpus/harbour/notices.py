"""Telling agents that something changed."""

import time


def send_with_backoff(transport, message, attempts=5):
    """Wait twice as long after each refusal."""
    for attempt in range(attempts):
        if transport.deliver(message):
            return True
        time.sleep(2**attempt)
    return False


def drop_duplicates(messages):
    """An agent hears only the newest word about each ship."""
    newest = {(message.agent, message.vessel): message for message in messages}
    return list(newest.values())

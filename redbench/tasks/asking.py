"""What the built-in subjects that ask a model have in common."""

from redbench.endpoint.call import Completion
from redbench.endpoint.errors import excerpt
from redbench.endpoint.unwrap import unwrap
from redbench.tasks.bench import Failure, TrialFailed

BYTES_A_TOKEN = 4


def estimated_tokens(text: str) -> int:
    return -(-len(text.encode()) // BYTES_A_TOKEN)


def reply_text(completion: Completion, reply: str, mend: str) -> str:
    """Return the answer in a completion, or fail the trial.

    `reply` names it in a message, and `mend` says what to do if it was cut off.
    """
    if completion.finish_reason == "length":
        raise bad_reply(completion, "truncated", f"{reply} was cut off; {mend}")
    if completion.finish_reason == "content_filter":
        problem = f"{reply} was withheld by the endpoint's content filter"
        raise bad_reply(completion, "filtered", problem)
    if not (text := unwrap(completion.text)):
        raise bad_reply(completion, "empty", f"{reply} holds no answer")
    return text


def bad_reply(completion: Completion, code: str, problem: str) -> TrialFailed:
    raw = f"; it was: {excerpt(completion.text)}" if completion.text.strip() else ""
    return TrialFailed(Failure("subject", code, problem + raw))

"""OpenAI-compatible endpoints: client, preflight, metering gateway and prices."""

"""The parameters of the qa subjects that ask a model."""

from attrs import frozen

PROMPT = (
    "Answer the question in as few words as you can, with no sentence around them and no full stop."
    " If a context is given, use that alone."
)


@frozen(kw_only=True)
class ChatParams:
    prompt: str = PROMPT
    temperature: float = 0.0
    max_tokens: int = 2048
    seed: int | None = None
    stream: bool = False  # gives the time to the first token

    def __attrs_post_init__(self) -> None:
        if self.temperature < 0:
            raise ValueError("temperature: expected 0 or more")
        if self.max_tokens < 1:
            raise ValueError("max_tokens: expected 1 or more")


@frozen(kw_only=True)
class RetrievalParams:
    top_k: int = 10
    batch_size: int = 32  # entities in one embedding call

    def __attrs_post_init__(self) -> None:
        for name in ("top_k", "batch_size"):
            if getattr(self, name) < 1:
                raise ValueError(f"{name}: expected 1 or more")

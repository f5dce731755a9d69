"""The parameters of the subjects that ask a model."""

from attrs import frozen

MIN_CHUNK_SIZE = 100
MAX_CONCURRENCY = 1024

PROMPT = (
    "You extract a knowledge graph from the user's text. List each entity that the text names,"
    " spelt as it is there, and each relation that the text states between two of them."
    " Add nothing from your own knowledge."
)


@frozen(kw_only=True)
class _Chunked:
    chunk_size: int = 3000  # characters
    overlap: int | None = None  # None: a tenth of chunk_size, and at most 200
    concurrency: int = 1
    temperature: float = 0.0
    max_tokens: int = 4096

    def __attrs_post_init__(self) -> None:
        if self.chunk_size < MIN_CHUNK_SIZE:
            raise ValueError(f"chunk_size: expected {MIN_CHUNK_SIZE} characters or more")
        if not 0 <= self.shared <= self.chunk_size // 2:
            raise ValueError("overlap: expected 0 to half of chunk_size")
        if not 1 <= self.concurrency <= MAX_CONCURRENCY:
            raise ValueError(f"concurrency: expected 1 to {MAX_CONCURRENCY:,}")
        if self.temperature < 0:
            raise ValueError("temperature: expected 0 or more")
        if self.max_tokens < 1:
            raise ValueError("max_tokens: expected 1 or more")

    @property
    def shared(self) -> int:
        """How many characters a chunk repeats of the one before."""
        return min(200, self.chunk_size // 10) if self.overlap is None else self.overlap


@frozen(kw_only=True)
class LlmParams(_Chunked):
    prompt: str = PROMPT
    seed: int | None = None
    stream: bool = False  # gives the time to the first token
    schema: bool = True  # False for a server without structured output
    max_items: int | None = None  # of each list in one reply, for a model that loops

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if self.max_items is not None and (self.max_items < 1 or not self.schema):
            raise ValueError("max_items: expected 1 or more, and schema = true")


@frozen(kw_only=True)
class RedstringParams(_Chunked):
    """redstring_subject.py cannot import this, and repeats its defaults."""

    max_tokens: int = 8192
    domain: str | None = None
    consolidate: bool = False
    skip_failed_chunks: bool = False
    thinking: bool = False

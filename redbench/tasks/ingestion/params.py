"""The parameters of the built-in subjects, which cannot import this and repeat its defaults."""

from attrs import frozen

MIN_CHUNK_SIZE = 100
MAX_DIMENSIONS = 4096


@frozen(kw_only=True)
class _Chunked:
    chunk_size: int = 800  # characters
    overlap: int | None = None  # None: a tenth of chunk_size

    def __attrs_post_init__(self) -> None:
        if self.chunk_size < MIN_CHUNK_SIZE:
            raise ValueError(f"chunk_size: expected {MIN_CHUNK_SIZE} characters or more")
        if not 0 <= (self.overlap or 0) <= self.chunk_size // 2:
            raise ValueError("overlap: expected 0 to half of chunk_size")


@frozen(kw_only=True)
class SqliteParams(_Chunked):
    batch_size: int = 2  # documents in one transaction
    dimensions: int = 64
    keywords: bool = True
    vectors: bool = True

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if self.batch_size < 1:
            raise ValueError("batch_size: expected 1 or more")
        if not 8 <= self.dimensions <= MAX_DIMENSIONS:
            raise ValueError(f"dimensions: expected 8 to {MAX_DIMENSIONS:,}")
        if not (self.keywords or self.vectors):
            raise ValueError("keywords, vectors: nothing could be searched; leave one of them on")


@frozen(kw_only=True)
class RedstringParams(_Chunked):
    one_text_a_call: bool = False  # a server's batches can change the last bits of a vector

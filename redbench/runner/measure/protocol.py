"""What to measure, as a protocol file declares it."""

import re
from collections.abc import Iterator

from attrs import frozen

from redbench.records.errors import BadValue
from redbench.scoring.measurement import Allowance, Phase
from redbench.subjects.config import Subject

MAX_SAMPLES = 100_000
MAX_WORKLOADS = 64
TIMEOUT_S = 600.0


@frozen(kw_only=True)
class Workload:
    command: tuple[str, ...]
    env: dict[str, str] | tuple[str, ...] = ()
    cache_env: str | None = None
    cache: Phase | tuple[Phase, ...] | None = None  # both cache phases, if there is a cache_env
    expected_exit: int = 0
    timeout_s: float = TIMEOUT_S
    allow: tuple[Allowance, ...] = ()
    stdout_sha256: str | None = None
    max_p95_s: float | None = None
    max_stdout_bytes: int | None = None

    def __attrs_post_init__(self) -> None:
        if problems := list(self._problems()):
            raise BadValue(". ".join(problems))
        self.as_subject()

    @property
    def phases(self) -> tuple[Phase, ...]:
        if self.cache is None:
            return ("COLD_UNIQUE", "PRIMED_SHARED") if self.cache_env else ("NOT_APPLICABLE",)
        return (self.cache,) if isinstance(self.cache, str) else self.cache

    def as_subject(self) -> Subject:
        """A workload's command and variables follow the rules of a command subject."""
        return Subject(
            task="measurement",
            command=self.command,
            env=self.env,
            timeout_s=self.timeout_s,
            cache=self.phases[0],
            cache_env=self.cache_env,
        )

    def _problems(self) -> Iterator[str]:
        phases = self.phases
        if not phases or len(set(phases)) < len(phases):
            yield "cache: name each phase once"
        elif "NOT_APPLICABLE" in phases and (len(phases) > 1 or self.cache_env):
            yield "cache: NOT_APPLICABLE goes with no other phase and no cache_env; remove one"
        if self.max_p95_s is not None and phases == ("COLD_UNIQUE",):
            yield "max_p95_s: applies to primed samples; add PRIMED_SHARED to cache"
        if self.max_p95_s is not None and not self.max_p95_s > 0:
            yield "max_p95_s: expected more than 0 seconds"
        if self.max_stdout_bytes is not None and self.max_stdout_bytes < 0:
            yield "max_stdout_bytes: expected 0 or more"
        if not 0 <= self.expected_exit <= 255:
            yield "expected_exit: expected 0 to 255"
        if self.stdout_sha256 is not None:
            if not re.fullmatch(r"[0-9a-fA-F]{64}", self.stdout_sha256):
                yield "stdout_sha256: expected 64 hexadecimal digits"
            if "changing-output" in self.allow:
                yield "stdout_sha256: contradicts allowing changing-output; remove one"


@frozen(kw_only=True)
class Protocol:
    workloads: dict[str, Workload]
    samples: int = 30
    inputs: tuple[str, ...] = ()
    head: str | None = None
    dirty: tuple[str, ...] | None = None  # beside a head, none is expected by default

    def __attrs_post_init__(self) -> None:
        if not 1 <= len(self.workloads) <= MAX_WORKLOADS:
            raise BadValue(f"workloads: expected 1 to {MAX_WORKLOADS}, not {len(self.workloads)}")
        if not 1 <= self.samples <= MAX_SAMPLES:
            raise BadValue(f"samples: expected 1 to {MAX_SAMPLES:,}, not {self.samples:,}")
        if self.head is not None and not re.fullmatch(r"[0-9a-fA-F]{7,64}", self.head):
            raise BadValue("head: expected a commit's id, as `git rev-parse HEAD` prints it")
        for field in ("inputs", "dirty"):
            if any(
                not path or path[0] in "/~" or "\0" in path for path in getattr(self, field) or ()
            ):
                raise BadValue(f"{field}: write each path from the registry's folder")

    @property
    def pins_checkout(self) -> bool:
        return self.head is not None or self.dirty is not None

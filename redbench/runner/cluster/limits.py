"""What cannot be run on a cluster."""

from collections.abc import Iterator

from redbench.records.errors import Refusal, refuse
from redbench.runner.cluster.member import Member
from redbench.runner.cluster.pool import Pool
from redbench.runner.job import Job


def check_portable(job: Job) -> None:
    refuse(f"--cluster: {problem}" for problem in _problems(job))


def _problems(job: Job) -> Iterator[str]:
    live = {
        name for arm in job.arms if not job.subjects[arm.subject].answers for name in arm.suites
    }
    for name, suite in job.suites.items():
        if name in live and not suite.task.is_portable():
            yield (
                f"suite {name} gives its subjects folders on this machine;"
                " run it without --cluster, or choose others with --suite"
            )
    for name, subject in job.subjects.items():
        if subject.cache == "PRIMED_SHARED":
            yield f"subject {name} has a PRIMED_SHARED cache, which workers cannot share; drop one"
    if job.options.keep_folders:
        yield "the trials' folders stay on the workers; drop --keep-folders"


async def check_hosts(pool: Pool, job: Job) -> None:
    """A sweep of concurrency decides by times where to stop, and those must be alike."""
    kinds: list[str] = []

    async def check(member: Member) -> None:
        kinds.append(member.host)
        if member.host != kinds[0]:
            raise Refusal(
                f"a sweep of concurrency needs workers of one kind, and this is {member.host}"
                f" beside {kinds[0]}; use a cluster of like machines"
            )

    if any(arm.below is not None for arm in job.arms):
        await pool.prepare(check)

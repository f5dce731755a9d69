"""The runner's part in the rule that a held-out or challenge suite runs once."""

from collections import Counter
from typing import Any

from redbench.records.digest import digest, digest_folder
from redbench.records.errors import Refusal, refuse
from redbench.records.text import counted
from redbench.registry.frozen import FrozenSuite
from redbench.registry.observation import check_unobserved, finish_observation
from redbench.runner.job import Job
from redbench.scoring.folder import Results
from redbench.scoring.run import Run
from redbench.tasks.registration import registration_of


def check_first_run(job: Job) -> FrozenSuite:
    """Refuse whatever would waste the one observation. This spends nothing."""
    (suite,) = job.suites.values()
    check_unobserved(job.registry, suite)
    if suite.partition != job.request.partition:
        raise Refusal(
            f"suite {suite.name} is {suite.partition}; give --partition {suite.partition}"
        )
    # A built-in baseline has no version, and may run beside the subject as a reference.
    tested = {
        name: s for name, s in job.subjects.items() if s.version or not s.builtin or s.endpoint
    }
    if terms := registration_of(suite.task):  # the version under test is the treatment's
        tested = {terms.treatment: job.subjects[terms.treatment]}
    # A challenge suite aims at a version that does not exist yet, so any version may try it.
    problems = [
        f"subject {name} has {f'version {subject.version}' if subject.version else 'no version'},"
        f" and {suite.name} targets {suite.target_version}; "
        + (
            f'give it as Subject(task=..., python=..., version="{suite.target_version}")'
            if callable(subject.python)
            else "set its version in redbench.toml, or choose subjects with --subject"
        )
        for name, subject in (tested or job.subjects).items()
        if suite.partition == "held-out" and subject.version != suite.target_version
    ]
    refuse(problems)
    return suite


def check_whole(job: Job) -> None:
    """A run that happens once skips no case. Call it once the tasks are open."""
    if job.request.partition == "development" and job.request.fold != "B":
        return
    problems = [
        f"{name} runs only once, and {counted(count, 'case')} would be skipped: {reason}"
        for name, cases in job.cases().items()
        for reason, count in Counter(map(job.suites[name].task.skipped, cases.values())).items()
        if reason
    ]
    refuse(problems)


def observer(run: Run) -> dict[str, Any]:
    """Return what the ledger records of the run that observes a suite."""
    subjects = {name: subject.digest for name, subject in run.subjects.items()}
    return {"run_digest": digest(run), "subjects": subjects}


def verdicts(results: Results) -> dict[str, bool]:
    """Return whether each subject passed."""
    failed = {problem.subject for problem in results.outcome.problems}
    return {name: name not in failed for name in results.run.subjects}


def close_observation(job: Job, results: Results) -> None:
    (suite,) = job.suites.values()
    files = digest_folder(results.folder)
    finish_observation(job.registry, suite, files=files, passed=verdicts(results))

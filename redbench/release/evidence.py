"""From runs to a claim's evidence. `claim` and the audit of a stored claim both derive it here."""

from collections.abc import Iterable, Mapping
from functools import cached_property

from attrs import evolve

from redbench.records.digest import changed_keys, digest
from redbench.records.errors import RedbenchError
from redbench.records.reading import bulk_allocation
from redbench.registry.events import Observed
from redbench.registry.layout import Registry
from redbench.registry.manifest import Terms
from redbench.registry.rules import History
from redbench.release.audit_first_runs import intact_first_run
from redbench.release.claims import CARRIED
from redbench.release.record import Attempt, Result
from redbench.release.verdict import attempts_at
from redbench.scoring.folder import Results
from redbench.scoring.labels import arm_labels
from redbench.scoring.run import RunSubject


class Witness:
    """A run that may bear on a claim."""

    def __init__(self, results: Results) -> None:
        self.results = results

    @cached_property
    def content(self) -> dict[str, dict[str, str]]:
        with bulk_allocation():
            return self.results.content()

    @cached_property
    def carried_path(self) -> str:
        """Where a claim keeps its copy of the run."""
        return f"{CARRIED}/{digest(self.results.run)[:12]}"

    def changes(self, name: str, claimed: RunSubject) -> list[str]:
        """Return the settings, or else the content, in which its subject is not the claimed one."""
        if changed := changed_keys(self.results.run.subjects[name].config, claimed.config):
            return changed
        content = self.content[name]
        return sorted(key for key in content if content[key] != claimed.content.get(key))

    def whole_arms(self, terms: Terms, frozen_digest: str) -> list[int]:
        """Return the arms that ran every case of a development suite, just as they are declared."""
        run = self.results.run
        if run.partition != "development" or run.options.subset or run.rescored_from:
            return []
        if not any((s.name, s.digest) == (terms.suite, frozen_digest) for s in run.suites):
            return []
        return [
            row.arm
            for row in self.results.records["accuracy"].rows
            if row.suite == terms.suite
            and (arm := run.arms[row.arm]).stage is None
            and arm.params == run.subjects[arm.subject].config.get("params", {})
            and row.trials == terms.case_count * arm.repeats
        ]

    def result(self, suite: str, arm: int, path: str) -> Result:
        rows = {
            name: row
            for name in ("accuracy", "gates")
            if name in self.results.records
            for row in self.results.records[name].rows
            if (row.suite, row.arm) == (suite, arm)
        }
        accuracy, gates = rows["accuracy"], rows.get("gates")
        metrics = {name: accuracy.metrics[name] for name in accuracy.headline}
        metrics = (gates.metrics if gates else {}) | metrics
        return Result(
            run=path,
            scorer_version=next(
                s.scorer_version for s in self.results.run.suites if s.name == suite
            ),
            trials=accuracy.trials,
            failed=accuracy.failed,
            checks=gates.checks if gates else (),
            metrics=metrics,
            model_judged=tuple(name for name in accuracy.model_judged if name in metrics),
            problems=self._problems(suite, arm),
        )

    def _problems(self, suite: str, arm: int) -> tuple[str, ...]:
        """Leave out only what is plainly about another suite or arm, such as an observed suite."""
        run = self.results.run
        labels = arm_labels(run.arms)
        elsewhere = tuple(
            f"{label} on {other.name}:"
            for number, label in enumerate(labels)
            for other in run.suites
            if (number, other.name) != (arm, suite)
        )
        subject = run.arms[arm].subject
        elsewhere += tuple(f"{label}:" for label in labels if label not in (labels[arm], subject))
        return tuple(
            problem.text
            for problem in self.results.outcome.problems
            if problem.subject == subject and not problem.text.startswith(elsewhere)
        )


def first_run_witnesses(registry: Registry, history: History, version: str) -> dict[str, Witness]:
    """Return the intact first runs for a version, by their digests."""
    wanted = {attempt.run_digest for attempt in attempts_at(history, version, set())}
    witnesses = {}
    for seen in history.every(Observed):
        if seen.run_digest in wanted and (results := intact_first_run(registry, history, seen)):
            witness = Witness(results)
            try:
                witness.content  # noqa: B018
            except RedbenchError:  # an unfinished run has no digests that would show damage
                continue
            witnesses[seen.run_digest] = witness
    return witnesses


def attempts_with_results(
    history: History,
    version: str,
    claimed: RunSubject,
    first_runs: Mapping[str, Witness],
    others: Iterable[Witness],
) -> tuple[Attempt, ...]:
    """Deleting a failed run hides nothing: the ledger has the digest of the subject that failed."""
    identities = {claimed.digest} | {
        subject.digest
        for witness in (*first_runs.values(), *others)
        for name, subject in witness.results.run.subjects.items()
        if not witness.changes(name, claimed)
    }
    attempts = []
    for attempt in attempts_at(history, version, identities):
        if witness := first_runs.get(attempt.run_digest):
            changes = tuple(witness.changes(attempt.subject, claimed))
            attempt = evolve(attempt, same_subject=not changes, changes=changes)
            if attempt.finished:
                arm = [arm.subject for arm in witness.results.run.arms].index(attempt.subject)
                result = witness.result(attempt.suite, arm, f"results/first-run/{attempt.suite}")
                attempt = evolve(attempt, result=result)
        attempts.append(attempt)
    return tuple(attempts)

"""Gathering the evidence for a claim, and judging it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from redbench.records.digest import digest, digest_file
from redbench.records.errors import InputError, RedbenchError, Refusal
from redbench.records.text import scrub, timestamp
from redbench.records.version import __version__
from redbench.registry.events import Exposed, Held
from redbench.registry.frozen import load_frozen
from redbench.registry.layout import Registry, files_under
from redbench.registry.ledger import Archive
from redbench.registry.manifest import Terms, read_manifest_if_sound
from redbench.registry.rules import History, retire_command, tips_of
from redbench.release import verdict
from redbench.release.auditing import audit_archive
from redbench.release.claims import CARRIED
from redbench.release.derivation import derive
from redbench.release.evidence import Witness, attempts_with_results, first_run_witnesses
from redbench.release.findings import Finding
from redbench.release.present import Present
from redbench.release.record import Claim, Development, Result, Shortfall
from redbench.runner.given import Subjects
from redbench.runner.training import check_training
from redbench.scoring.folder import RUN_FILE, Results, find_run, stored_runs
from redbench.scoring.gates import worst


class Judged(NamedTuple):
    claim: Claim
    sources: dict[str, Path]  # where each of the claim's files is now


def judge(
    registry: Registry, subject: str, version: str, runs: Sequence[Path | str], given: Subjects = ()
) -> Judged:
    """Return the verdict, with no paragraph yet. `runs` are runs kept outside results/runs."""
    if not version.strip():
        raise InputError("--version: blank; give the version to release, such as 1.0")
    present, archive = Present(registry, subject, given), Archive(registry)
    history, task = History(archive.local.values()), present.subject.task
    suites = _development_terms(registry, task)
    candidates = _candidates(registry, runs)
    chosen = {terms.suite: _best_run(terms, candidates, present) for terms in suites}
    carried = list(dict.fromkeys(found[0] for found in chosen.values() if found))
    development = tuple(
        Development(terms=terms, result=found[1] if (found := chosen[terms.suite]) else None)
        for terms in suites
    )
    first_runs = first_run_witnesses(registry, history, version)
    identity = present.identity(_content_keys([*carried, *first_runs.values()], present))
    attempts = attempts_with_results(history, version, identity, first_runs, carried)
    unobserved = verdict.unobserved_at(history, version, task)
    unspent = verdict.unobserved_at(archive.history, version, task)  # on every branch
    missing = (
        *verdict.version_shortfalls(subject, identity.version, version),
        *_audit_shortfalls(audit_archive(archive).findings),
        *_elsewhere(archive, version),
        *verdict.development_shortfalls(subject, task, development),
        *_damaged(registry, history, carried),
        *_training_shortfalls(registry, subject, present, suites),
        *verdict.held_out_shortfalls(
            subject, version, attempts, [name for name in unobserved if name in unspent]
        ),
    )
    sources = {name: path for witness in carried for name, path in _files(witness)}
    claim = Claim(
        at=timestamp(),
        redbench_version=__version__,
        subject=subject,
        version=version,
        ready=not missing,
        missing=missing,
        identity=identity,
        attempts=attempts,
        development=development,
        retirements=verdict.disclosures(history, version),
        unobserved=unobserved,
        removed=verdict.removed_suites(history, task, set(chosen)),
        ledger=tips_of(archive.local),
        files={name: digest_file(path) for name, path in sources.items()},
    )
    return Judged(claim, sources)


def _development_terms(registry: Registry, task: str) -> list[Terms]:
    paths = map(registry.manifest_file, registry.manifest_names())
    heads = filter(None, (read_manifest_if_sound(path, cases=False) for path in paths))
    return [h.terms for h in heads if (h.partition, h.spec.task) == ("development", task)]


def _candidates(registry: Registry, named: Sequence[Path | str]) -> list[Witness]:
    """Return finished runs, newest first. In a new clone, earlier claims carry the only ones."""
    carried = sorted(registry.claims.glob(f"[!.]*/{CARRIED}/*/{RUN_FILE}"))
    runs = [Results(path.parent) for path in carried] + stored_runs(registry)
    runs += [find_run(registry, run) for run in named]
    dated = []
    for place, results in enumerate(runs):
        with suppress(RedbenchError):  # unfinished or unreadable
            dated.append((results.outcome.finished_at, place, Witness(results)))
    return [witness for *_, witness in sorted(dated, reverse=True)]


def _best_run(
    terms: Terms, candidates: Iterable[Witness], present: Present
) -> tuple[Witness, Result] | None:
    """The latest run decides, unless it left a gate unread and an earlier one did not."""
    latest = None
    for witness in candidates:
        for arm in _arms_of(witness, terms, present):
            result = witness.result(terms.suite, arm, witness.carried_path)
            if worst(check.verdict for check in result.checks) != "NOT_RUN":
                return witness, result
            latest = latest or (witness, result)
    return latest


def _arms_of(witness: Witness, terms: Terms, present: Present) -> Iterator[int]:
    try:
        run = witness.results.run
        names = [name for name, one in run.subjects.items() if one.config == present.config]
        arms = witness.whole_arms(terms, digest(terms)) if names else []
        contents = {
            n: witness.content[name] for n in arms if (name := run.arms[n].subject) in names
        }
    except RedbenchError:  # a damaged development run is no evidence, and no fault
        return
    for arm, content in contents.items():
        if present.identity(content).content == content:
            yield arm


def _content_keys(witnesses: Iterable[Witness], present: Present) -> Iterator[str]:
    for witness in witnesses:
        for name, subject in witness.results.run.subjects.items():
            if subject.config == present.config:
                yield from witness.content[name]


def _files(witness: Witness) -> Iterator[tuple[str, Path]]:
    """External cases stay out of git, and trials' kept folders are no evidence."""
    results = witness.results
    external = {results.cases_file(s.name) for s in results.run.suites if s.spec.external}
    for name, path in files_under(results.folder).items():
        if path not in external and not name.startswith("work/") and path.name[0] != ".":
            yield f"{witness.carried_path}/{name}", path


def _audit_shortfalls(findings: Iterable[Finding]) -> Iterator[Shortfall]:
    kinds = (f"{one.code} in {one.about}" if one.about else one.code for one in findings)
    if found := ", ".join(dict.fromkeys(kinds)):
        yield Shortfall("audit-failed", f"the audit finds {found}; run: redbench audit")


def _elsewhere(archive: Archive, version: str) -> Iterator[Shortfall]:
    """An attempt on another branch counts, and a clone of this one could not see it."""
    history, suites = archive.history, set()
    for key in archive.events.keys() - archive.local.keys():
        event = archive.events[key]
        terms = history.terms(event.frozen_digest)
        aimed = terms and (terms.partition, terms.target_version) == ("held-out", version)
        if aimed and not isinstance(event, Exposed | Held):
            suites.add(event.suite)
    for suite in sorted(suites):
        yield Shortfall(
            "attempt-elsewhere",
            f"{suite} was run or retired on another branch, or its events were removed;"
            f" merge that branch, or run: {retire_command(suite)}",
        )


def _damaged(registry: Registry, history: History, runs: Iterable[Witness]) -> Iterator[Shortfall]:
    for witness in runs:
        for _, text in derive(registry, history, witness.results).faults:
            name = witness.results.run.name
            text = f"run {name}: {scrub(text, registry.root)}; run its suites again"
            yield Shortfall("development-damaged", text)


def _training_shortfalls(
    registry: Registry, name: str, present: Present, suites: Iterable[Terms]
) -> Iterator[Shortfall]:
    loaded = []
    for terms in suites if present.subject.training else ():
        with suppress(Refusal):  # absent, or a finding of the audit
            loaded.append(load_frozen(registry, terms.suite))
    try:
        check_training(registry.root, name, present.subject, loaded)
    except Refusal as refusal:
        for problem in refusal.problems:
            yield Shortfall("training-overlap", scrub(problem, registry.root))

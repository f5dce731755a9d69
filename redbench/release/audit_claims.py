"""The audit of stored claims. Each is held to the ledger of its day, never to today's config."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from attrs import evolve

from redbench.records.convert import dump
from redbench.records.digest import digest, digest_bytes, digest_folder
from redbench.records.errors import RedbenchError
from redbench.records.git import git_paths
from redbench.registry.layout import Registry
from redbench.registry.ledger import Archive
from redbench.registry.rules import History, ancestry
from redbench.release import verdict
from redbench.release.audit_first_runs import file_changes
from redbench.release.claims import CLAIM_FILE, PARAGRAPH_FILE, claim_folders, read_claim
from redbench.release.derivation import run_remarks
from redbench.release.evidence import Witness, attempts_with_results, first_run_witnesses
from redbench.release.findings import Finding, FindingCode, Note, Remark, restore_or_retire
from redbench.release.mismatch import mismatches
from redbench.release.record import Claim, Development, Disclosure
from redbench.scoring.folder import Results


def claim_remarks(archive: Archive, history: History) -> Iterator[Remark]:
    registry = archive.registry
    for path in git_paths(
        registry.root, "ls-tree", "-zd", "--name-only", "HEAD", "results/claims/"
    ):
        if not (registry.root / path).is_dir():
            name = path.rpartition("/")[2]
            yield Finding("claim-missing", name, f"{path} is missing", restore_or_retire(name))
    for folder in claim_folders(registry):
        if history.given_up(folder.name):
            yield Note("claim-withdrawn", folder.name, "it was retired, and stands for nothing")
        else:
            yield from _remarks(archive, history, folder)


def _remarks(archive: Archive, history: History, folder: Path) -> Iterator[Remark]:
    name, registry = folder.name, archive.registry

    def finding(code: FindingCode, message: str) -> Finding:
        return Finding(code, name, message, restore_or_retire(name))

    try:
        claim = read_claim(folder)
    except RedbenchError as error:
        yield finding("claim-edited", error.problems[0])
        return
    if edits := list(_edits(claim, folder)):
        yield from (finding("claim-edited", f"results/claims/{name}/{edit}") for edit in edits)
        return
    if lacking := [key[:12] for key in claim.ledger if key not in archive.local]:
        yield finding("event-missing", f"the ledger lacks {', '.join(lacking)}, which it names")
        return
    paths = dict.fromkeys(suite.result.run for suite in claim.development if suite.result)
    if outside := [path for path in paths if f"{path}/run.json" not in claim.files]:
        yield finding("claim-unfounded", f"it does not carry the run {outside[0]}")
        return
    carried = {path: Witness(Results(folder / path)) for path in paths}
    if claim.ready or not any(one.code == "development-damaged" for one in claim.missing):
        for witness in carried.values():
            yield from run_remarks(registry, history, witness.results, name)
    then = History(ancestry(archive.local, claim.ledger).values())
    try:
        for message in _unfounded(registry, claim, then, carried):
            yield finding("claim-unfounded", message)
    except RedbenchError as error:
        yield finding("claim-unfounded", error.problems[0])
    yield from (Note("claim-outdated", name, text) for text in _news(claim, then, history))


def _edits(claim: Claim, folder: Path) -> Iterator[str]:
    if (claim.name, claim.digest) != (folder.name, claim.content_digest):
        yield f"{CLAIM_FILE} was changed or moved"
    found = digest_folder(folder)
    del found[CLAIM_FILE]
    paragraph = digest_bytes(f"{claim.paragraph}\n".encode())
    yield from file_changes(claim.files | {PARAGRAPH_FILE: paragraph}, found)


def _unfounded(
    registry: Registry, claim: Claim, then: History, carried: dict[str, Witness]
) -> Iterator[str]:
    """Derive the evidence again, and the verdict from that."""
    task, version = claim.identity.config.get("task", ""), claim.version
    first_runs = first_run_witnesses(registry, then, version)
    attempts = attempts_with_results(then, version, claim.identity, first_runs, carried.values())
    # A first run that is damaged now, or was then, has a finding of its own.
    known = {(one.run_digest, one.subject): one for one in claim.attempts}
    attempts = tuple(
        evolve(one, same_subject=old.same_subject, changes=old.changes, result=old.result)
        if (old := known.get((one.run_digest, one.subject)))
        and (one.run_digest not in first_runs or not (claim.ready or old.result))
        else one
        for one in attempts
    )
    development = tuple(_derived(suite, claim, carried) for suite in claim.development)
    again = evolve(
        claim,
        attempts=attempts,
        development=development,
        retirements=verdict.disclosures(then, version),
        unobserved=verdict.unobserved_at(then, version, task),
        removed=verdict.removed_suites(then, task, {one.terms.suite for one in development}),
    )
    if place := next(mismatches(dump(claim), dump(again)), None):
        yield f"it does not follow from its evidence, at {place}"
    elif _reasons(claim.retirements) != _reasons(again.retirements):  # prose, and yet evidence
        yield "it misquotes a retirement"
    if claim.ready == bool(claim.missing):
        yield "its verdict does not follow from what it lists as missing"
    if claim.ready:
        unfrozen = (one.terms.suite for one in development if not then.terms(digest(one.terms)))
        yield from (f"the ledger has no such freeze of {name}" for name in unfrozen)
        for shortfall in (
            *verdict.version_shortfalls(
                claim.subject, claim.identity.config.get("version"), version
            ),
            *verdict.development_shortfalls(claim.subject, task, development),
            *verdict.held_out_shortfalls(claim.subject, version, attempts),
        ):
            yield f"it says ready, and its evidence gives {shortfall.code}"


def _reasons(retirements: Iterable[Disclosure]) -> list[str]:
    return [retired.reason for retired in retirements]


def _derived(suite: Development, claim: Claim, carried: dict[str, Witness]) -> Development:
    if suite.result is None:
        return suite
    witness, terms = carried[suite.result.run], suite.terms
    results = [
        witness.result(terms.suite, arm, suite.result.run)
        for arm in witness.whole_arms(terms, digest(terms))
        if not witness.changes(witness.results.run.arms[arm].subject, claim.identity)
    ]
    return suite if suite.result in results else evolve(suite, result=next(iter(results), None))


def _news(claim: Claim, then: History, now: History) -> Iterator[str]:
    before = verdict.attempts_at(then, claim.version, set())
    listed_runs = {attempt.run_digest for attempt in before}
    for attempt in verdict.attempts_at(now, claim.version, set()):
        if attempt.run_digest not in listed_runs:
            how = "passed" if attempt.passed else "did not pass"
            yield f"it predates the attempt at {attempt.suite}, which {attempt.subject} {how}"
    for retired in verdict.disclosures(now, claim.version):
        if retired not in verdict.disclosures(then, claim.version):
            yield f"{retired.suite} was retired since: {retired.reason}"

"""The rule for a claim, as pure functions of the ledger and of the runs' results."""

from collections.abc import Iterator, Sequence, Set

from redbench.registry.events import Exposed, Finished, Observed, Resumed, Retired
from redbench.registry.rules import History
from redbench.release.record import Attempt, Development, Disclosure, Shortfall


def attempts_at(history: History, version: str, identities: Set[str]) -> list[Attempt]:
    """Return every held-out attempt at a version. `identities` are the claimed subject's."""
    attempts = []
    for seen in history.every(Observed):
        key = seen.frozen_digest
        terms, retirements = history.terms(key), history.every(Retired, key)
        if terms is None:  # the freeze is lost, and only its retirement tells what it was for
            counts = any(retired.target_version in (version, None) for retired in retirements)
        else:
            counts = (terms.partition, terms.target_version) == ("held-out", version)
        finishes = [e for e in history.every(Finished, key) if e.run_digest == seen.run_digest]
        resumptions = [e for e in history.every(Resumed, key) if e.run_digest == seen.run_digest]
        attempts += [
            Attempt(
                suite=seen.suite,
                terms=terms,
                at=seen.at,
                run_digest=seen.run_digest,
                subject=name,
                identity=identity,
                finished=bool(finishes),
                passed=bool(finishes) and all(one.passed.get(name) for one in finishes),
                retired=bool(retirements),
                resumed=len(resumptions),
                near_duplicates=history.holds[key].near_duplicates if key in history.holds else 0,
                same_subject=identity in identities,
                changes=(),
                result=None,
            )
            for name, identity in sorted(seen.subjects.items())
            if counts
        ]
    return sorted(attempts, key=lambda attempt: attempt.at)


def disclosures(history: History, version: str) -> tuple[Disclosure, ...]:
    """A lost event, or damage that belongs to no version, could bear on any."""
    return tuple(
        Disclosure(suite=event.suite, at=event.at, reason=event.reason)
        for event in history.every(Retired)
        if event.target_version in (version, None) or event.lost_events
    )


def unobserved_at(history: History, version: str, task: str) -> tuple[str, ...]:
    terms = (hold.held.terms for hold in history.holds.values() if hold.state == "unobserved")
    wanted = ("held-out", version, task)
    return tuple(t.suite for t in terms if (t.partition, t.target_version, t.spec.task) == wanted)


def removed_suites(history: History, task: str, present: Set[str]) -> tuple[str, ...]:
    """Deleting a development suite whose gates fail is allowed, and shown."""
    frozen = {event.suite for event in history.every(Exposed) if event.terms.spec.task == task}
    return tuple(sorted(frozen - present))


def supports(attempt: Attempt) -> bool:
    gated = attempt.terms is not None and bool(attempt.terms.spec.gates)
    return attempt.same_subject and attempt.passed and gated and not attempt.retired


def held_out_shortfalls(
    subject: str, version: str, attempts: Sequence[Attempt], unobserved: Sequence[str] = ()
) -> Iterator[Shortfall]:
    for attempt in attempts:
        if attempt.same_subject and not attempt.passed:
            yield _blocked(attempt)
    if any(map(supports, attempts)):
        return
    text = f"no first run of a held-out suite for version {version} supports this subject"
    reasons = [
        f"{one.suite} {why}" for one in attempts if one.passed and (why := _unfit(one, subject))
    ]
    if unobserved:
        mend = f"run: redbench run --partition held-out --suite {unobserved[0]} --subject {subject}"
    else:
        mend = f"hold out fresh cases with gates and --target-version {version}, and run them"
    if any(_changed_since(one, subject) for one in attempts):
        mend = f"undo that change, or {mend}"
    yield Shortfall("held-out-missing", "; ".join([text, *reasons, mend]))


def development_shortfalls(
    subject: str, task: str, suites: Sequence[Development]
) -> Iterator[Shortfall]:
    if not suites:
        text = f"no suite is frozen as development for {task}; freeze one, and run it"
        yield Shortfall("development-missing", text)
    for suite in suites:
        name = suite.terms.suite
        if suite.result is None:
            yield Shortfall(
                "development-missing",
                f"{name} has no complete run by this subject as it is now;"
                f" run: redbench run --suite {name} --subject {subject}",
            )
        else:
            for problem in suite.result.problems:
                yield Shortfall("development-failed", problem)


def version_shortfalls(subject: str, declared: str | None, version: str) -> Iterator[Shortfall]:
    if declared != version:
        has = f"version {declared}" if declared else "no version"
        text = (
            f'subject {subject} has {has}; declare it in redbench.toml with version = "{version}"'
        )
        yield Shortfall("version-differs", text)


def _blocked(attempt: Attempt) -> Shortfall:
    if not attempt.finished and not attempt.retired:
        return Shortfall(
            "held-out-unfinished",
            f"this subject has not finished {attempt.suite};"
            f" run: redbench run --resume results/first-run/{attempt.suite}",
        )
    what = "failed" if attempt.finished else "gave up the first run of"
    return Shortfall(
        "held-out-failed",
        f"this same subject {what} {attempt.suite}, and no other suite makes up for that;"
        " improve the subject, then run a fresh suite",
    )


def _changed_since(attempt: Attempt, subject: str) -> bool:
    own = attempt.subject == subject and not attempt.retired
    return own and attempt.passed and bool(attempt.changes)


def _unfit(attempt: Attempt, subject: str) -> str | None:
    if attempt.same_subject:
        return "was retired" if attempt.retired else "has no gates"
    if attempt.subject != subject:
        return None
    if attempt.retired or not attempt.changes:
        return "was retired" if attempt.retired else "was passed, but that run is lost or damaged"
    return f"was passed before the subject changed ({', '.join(attempt.changes)})"

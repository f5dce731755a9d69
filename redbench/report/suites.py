"""What the verbs that manage suites print."""

from collections.abc import Iterable

from redbench.records.errors import PROBLEMS_SHOWN
from redbench.records.text import counted
from redbench.registry.freezing import Freeze
from redbench.registry.frozen import Summary
from redbench.registry.importing import Import
from redbench.registry.listing import Listing
from redbench.registry.neighbours import NearDuplicate
from redbench.registry.retiring import Retiring
from redbench.registry.splitting import Split
from redbench.registry.starter import Init
from redbench.report.table import Table, as_text, wrapped


def init_text(done: Init) -> str:
    lines = [f"wrote {name}" for name in done.written] + [f"kept  {name}" for name in done.kept]
    return "\n".join([*lines, "Next: redbench run --partition development"])


def import_text(done: Import) -> str:
    head = f"Imported {counted(done.cases, f'{done.task} case')} into cases/{done.suite}."
    return _paragraphs(
        [head, *done.notes],
        f"To hold some out, first: redbench split {done.suite} --held-out 0.2",
        f"Next: redbench freeze {done.suite} --partition development",
    )


def split_text(done: Split) -> str:
    moved = f"Moved {counted(done.held_out_cases, 'case')} to cases/{done.held_out_suite}"
    return _paragraphs(
        [f"{moved}, and left {done.cases:,} in cases/{done.suite}."],
        "Next, with gates in each suite.toml:",
        f"  redbench freeze {done.suite} --partition development",
        f"  redbench freeze {done.held_out_suite} --partition held-out --target-version V",
    )


def freeze_text(done: Freeze) -> str:
    facts = f"{counted(done.cases, 'case')}, revision {done.revision}, digest {done.digest[:12]}"
    if not done.changed:
        return wrapped(f"{done.suite} is unchanged: {facts}.")
    target = f" for version {done.target_version}" if done.target_version else ""
    lines = [f"Froze {done.suite} as {done.partition}{target}: {facts}."]
    if done.sealed:
        lines.append("Its cases are sealed. Without the private key they are lost.")
    if done.near_duplicates:
        lines.append(f"Accepted {counted(len(done.near_duplicates), 'near-duplicate')}:")
        lines += pair_lines(done.near_duplicates)
    steps = []
    if done.partition != "development":
        steps = [
            "Commit cases/, manifests/ and results/ledger/. It runs once, with:",
            f"  redbench run --partition {done.partition} --suite {done.suite}"
            + " --key FILE" * done.sealed,
        ]
    return _paragraphs([*lines, *done.notes], *steps)


def pair_lines(pairs: Iterable[NearDuplicate]) -> list[str]:
    lines = [f"  {pair}" for pair in pairs]
    more = len(lines) - PROBLEMS_SHOWN
    return lines[:PROBLEMS_SHOWN] + [f"  ... and {more:,} more"] * (more > 0)


def retire_text(done: Retiring) -> str:
    if not done.held:
        return wrapped(f"Recorded what happened to {done.suite}. Every claim will show the reason.")
    lines = [f"Retired {done.suite}. Its cases are development from now on."]
    if done.target_version:
        lines.append(f"Every claim for version {done.target_version} will show the reason.")
    if done.failed_attempt:
        lines.append("Its unfinished first run counts as a failed attempt.")
    if done.sealed:
        lines.append("It is still sealed; to open it, run this command again with --key FILE.")
    return _paragraphs(lines)


def list_text(listing: Listing) -> str:
    rows = [
        [one.name, one.task, one.origin, one.partition, _status(one), f"{one.cases:,}"]
        for one in listing.suites
    ]
    drafts = [[name, "", "user", "", "draft", ""] for name in listing.drafts]
    if not rows and not drafts:
        return "There are no suites. Start with: redbench init"
    header = ["suite", "task", "origin", "partition", "status", "cases"]
    notes = ["A draft runs once it is frozen: redbench freeze SUITE --partition P"] * bool(drafts)
    return as_text(Table("", header, drafts + rows, labels=5, notes=notes))


def _status(suite: Summary) -> str:
    status = f"{suite.state} ({suite.target_version})" if suite.state else f"rev. {suite.revision}"
    return status + ", sealed" * suite.sealed + ", absent" * suite.absent


def _paragraphs(sentences: Iterable[str], *commands: str) -> str:
    """Commands stay on one line, so that they can be copied."""
    return "\n".join([*map(wrapped, sentences), *commands])

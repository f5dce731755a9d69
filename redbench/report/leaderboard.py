"""A leaderboard as tables."""

from collections.abc import Callable, Iterator

from redbench.records.text import counted
from redbench.report.figures import UNKNOWN, amount, dollars, percentile, reasons, share
from redbench.report.table import Block, Table
from redbench.scoring.compare.evidence import WALL
from redbench.scoring.leaderboard import Board, Leaderboard, Place

TIES = "A range of ranks is a tie: those 95% intervals overlap."


def leaderboard_blocks(leaderboard: Leaderboard) -> list[Block]:
    blocks: list[Block] = [_table(board) for board in leaderboard.boards]
    lacking = [
        f"{place.label} on {board_name(board)}: {place.incomplete}."
        for board in leaderboard.boards
        for place in board.places
        if place.incomplete
    ]
    lacking += [f"{name}: the run is not finished." for name in leaderboard.unfinished]
    if lacking:
        blocks.append(Table("Did not complete", [], [], notes=lacking))
    if any(place.tied for board in leaderboard.boards for place in board.places):
        blocks.append(f"{TIES} The paired test of `redbench compare` can still separate them.")
    return blocks


def board_name(board: Board) -> str:
    parts = {"{} stage": board.stage, "fold {}": board.fold, "variant {}": board.variant}
    return ", ".join([board.suite, *(form.format(part) for form, part in parts.items() if part)])


def partition_words(partition: str, target_version: str | None) -> str:
    if partition == "development":
        return partition
    return f"{partition} first run for version {target_version}"


def board_facts(board: Board) -> list[str]:
    cases = counted(board.cases, "case")
    return [f"{board.origin} suite", f"a subset of {cases}" if board.subset else cases]


def time_title(board: Board) -> str:
    return "p50" if board.time_metric == WALL else "ingest p50"


def rank_text(place: Place) -> str:
    if place.rank is None:
        return UNKNOWN
    return f"{place.rank}-{place.worst_rank}" if place.tied else str(place.rank)


def board_notes(board: Board) -> Iterator[str]:
    if board.metric is None:
        yield "Not ranked: only accuracy ranks, and none was observed."
    if board.lower_is_better:
        yield f"Lower {board.metric} is better."
    if board.model_judged:
        yield f"{board.metric} is model-judged."
    figures = (
        figure
        for place in board.places
        if not place.incomplete
        for figure in (place.accuracy, place.structure, place.time, place.usd_per_1000_trials)
    )
    for reason in reasons(figures):
        yield f"Not observed: {reason}."


def _table(board: Board) -> Table:
    places = [place for place in board.places if not place.incomplete]
    columns: dict[str, Callable[[Place], str]] = {}
    if any(place.failed for place in places):
        columns["failed"] = lambda place: f"{place.failed:,}"
    if board.metric:
        columns[board.metric] = lambda place: share(place.accuracy)
    if any(place.structure for place in places):
        columns["structure"] = lambda place: amount(place.structure)
    columns[time_title(board)] = lambda place: percentile(board.time_metric, place.time)
    if any(place.usd_per_1000_trials for place in places):
        columns["usd/1k"] = lambda place: dollars(place.usd_per_1000_trials)
    rows = [
        [rank_text(place), place.label, *(cell(place) for cell in columns.values())]
        for place in places
    ]
    facts = [partition_words(board.partition, board.target_version), *board_facts(board)]
    notes = [*(board_notes(board) if places else ["No arm completed."]), *board.flags]
    title = f"Leaderboard of {board_name(board)}: {', '.join(facts)}"
    return Table(title, ["rank", "subject", *columns], rows, 2, notes)

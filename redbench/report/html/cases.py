"""The data of the case browser: the worst cases first, within a page's budget."""

import base64
import gzip
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import orjson
from attrs import frozen
from markupsafe import Markup

from redbench.records.reading import bulk_allocation
from redbench.records.text import scrub
from redbench.report.html.view import BoardView
from redbench.scoring.leaderboard import Place
from redbench.scoring.trial import Trial, answer_of
from redbench.tasks.task import Metric

MOST_CASES = 10_000
MOST_TRIALS = 60_000
MOST_BYTES = 24 * 2**20  # before compression
MOST_CHARACTERS = 50_000  # of one case's text
MOST_ITEMS = 200  # in one list of hits, misses or inventions
_PLAIN_BYTES = 2**18  # up to here the data stays readable in the page's source

_Key = tuple[int, str]  # a board's number and a case's id
_Located = tuple[int, int, Place, Trial]  # a board's number, and the place's on it


@frozen
class Browser:
    data: Markup
    packed: bool
    shown: int
    total: int
    withheld: Sequence[str]  # the suites whose cases are not in the page


def read_trials(views: Sequence[BoardView], *, published: bool) -> Browser:
    """Give each view its times, and return the browser. A published page has no external case."""
    open_boards = {n for n, view in enumerate(views) if _has_cases(view, published)}
    faults: defaultdict[_Key, float] = defaultdict(float)
    for number, _, place, trial in _trials(views):
        view = views[number]
        view.add(place, trial)
        if number in open_boards and not trial.skipped:
            faults[number, trial.case] += _fault(view.metric, trial)
    with bulk_allocation():
        cases = _explained(views, _chosen(views, faults))
    boards = [
        {"name": v.name, "metric": v.board.metric, "arms": [p.label for p in v.board.places]}
        for v in views
    ]
    data = orjson.dumps({"boards": boards, "cases": cases})
    if packed := len(data) > _PLAIN_BYTES:
        data = base64.b64encode(gzip.compress(data, compresslevel=6, mtime=0))
    withheld = {v.board.suite: None for n, v in enumerate(views) if n not in open_boards}
    text = Markup(data.decode().replace("<", r"\u003c"))  # so nothing can end its element
    return Browser(text, packed, len(cases), len(faults), list(withheld))


def _has_cases(view: BoardView, published: bool) -> bool:
    place = view.board.places[0]
    if view.suite(place).spec.external:
        return not published and view.runs[place.run].cases_file(view.board.suite).exists()
    return True


def _trials(views: Sequence[BoardView]) -> Iterator[_Located]:
    where = {
        (place.run, view.board.suite, place.arm): (number, row, place)
        for number, view in enumerate(views)
        for row, place in enumerate(view.board.places)
    }
    for name in dict.fromkeys(run for run, _, _ in where):
        for trial in views[0].runs[name].trials():
            yield *where[name, trial.suite, trial.arm], trial


def _score(metric: Metric | None, trial: Trial) -> float | None:
    if metric is None or metric.denominator is None:
        return None
    above, below = (
        sum(weight * trial.counts.get(name, 0) for name, weight in weights.items())
        for weights in (metric.numerator, metric.denominator)
    )
    return round(above / below, 3) if below else None


def _fault(metric: Metric | None, trial: Trial) -> float:
    if trial.failure:
        return 2
    if metric is None or (score := _score(metric, trial)) is None:
        return 0
    return 1 - score if metric.higher_is_better else score


def _chosen(views: Sequence[BoardView], faults: dict[_Key, float]) -> list[_Key]:
    """The boards take turns, so that a large suite cannot crowd out a small one."""
    turns: defaultdict[int, int] = defaultdict(int)
    queue = []
    for key in sorted(faults, key=lambda key: (-faults[key], key)):
        turns[key[0]] += 1
        queue.append((turns[key[0]], key))
    costs = [sum(p.trials for p in v.board.places) / max(1, v.board.cases) for v in views]
    chosen, trials = [], 0.0
    for _, key in sorted(queue)[:MOST_CASES]:
        if (trials := trials + costs[key[0]]) > MOST_TRIALS:
            break
        chosen.append(key)
    return chosen


def _explained(views: Sequence[BoardView], chosen: Sequence[_Key]) -> list[dict[str, Any]]:
    kept: dict[_Key, list[tuple[int, Trial]]] = {key: [] for key in chosen}
    for number, row, _, trial in _trials(views) if chosen else ():
        if (number, trial.case) in kept and not trial.skipped:
            kept[number, trial.case].append((row, trial))
    golds: dict[int, dict[str, Any]] = {}
    cases, size = [], 0
    for (number, case_id), trials in kept.items():
        view = views[number]
        if number not in golds:
            place = view.board.places[0]
            entries = view.runs[place.run].entries(view.suite(place))
            golds[number] = {e.id: e.case for e in entries if (number, e.id) in kept}
        case = {"board": number, "id": case_id, **_case(view, golds[number][case_id], trials)}
        if (size := size + len(orjson.dumps(case))) > MOST_BYTES:
            break
        cases.append(case)
    return cases


def _case(view: BoardView, gold: Any, trials: list[tuple[int, Trial]]) -> dict[str, Any]:
    text, answers = "", dict[bytes, dict[str, Any]]()
    for row, trial in sorted(trials, key=lambda pair: (pair[0], pair[1].repeat)):
        told = view.task.explain(gold, answer_of(view.task, trial), trial.observed)
        text, failure = told.text, trial.failure
        lists = {"hit": told.hits, "missed": told.missed, "invented": told.invented}
        lists |= {"ungraded": told.ungraded} if told.ungraded else {}
        answer = {
            "arm": row,
            "score": _score(view.metric, trial),
            "failure": failure and f"{failure.code} ({failure.kind}): {failure.message}",
            "marks": [(m.start, m.end, m.kind) for m in told.marks if m.end <= MOST_CHARACTERS],
            "counts": {kind: len(items) for kind, items in lists.items()},
            "hit": told.hits[:MOST_ITEMS],
            "missed": told.missed[:MOST_ITEMS],
            "invented": [_public(item, text) for item in told.invented[:MOST_ITEMS]],
        }
        if told.ungraded:
            answer["ungraded"] = [_public(item, text) for item in told.ungraded[:MOST_ITEMS]]
        # Repeats that came out alike are shown once.
        alike = answers.setdefault(orjson.dumps(answer), answer | {"repeats": []})
        alike["repeats"].append(trial.repeat + 1)
    cut = max(0, len(text) - MOST_CHARACTERS)
    return {"text": text[:MOST_CHARACTERS], "cut": cut, "answers": list(answers.values())}


def _public(item: str, text: str) -> str:
    """A subject may answer with a path of its machine. Other text stays as it was given."""
    words = item.split(" ")
    return " ".join(
        scrub(word, Path.cwd()) if "/" in word and "://" not in word and word not in text else word
        for word in words
    )

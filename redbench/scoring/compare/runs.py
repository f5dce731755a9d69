"""The comparison of runs: which arms meet, and the record that follows."""

from collections.abc import Sequence

from attrs import Factory, define, evolve, frozen

from redbench.records.errors import InputError, Refusal, refuse
from redbench.records.reading import bulk_allocation
from redbench.records.text import counted
from redbench.scoring.compare.duel import Duel
from redbench.scoring.compare.evidence import gather
from redbench.scoring.compare.ladder import standing
from redbench.scoring.compare.likeness import Cases, differences, unfit
from redbench.scoring.compare.record import Comparison
from redbench.scoring.compare.registered import as_registered, trial_of
from redbench.scoring.compare.sides import (
    Entrant,
    Pairing,
    by_field,
    entrants,
    pairs_between,
    pairs_within,
    split_baselines,
)
from redbench.scoring.compare.times import on_every_suite
from redbench.scoring.folder import Results
from redbench.scoring.rows import group_numbers

_MOST_BRIEF_PAIRS = 6


@frozen
class Field:
    """The pairs of one suite and stage. `comparisons` counts any that were left out too."""

    pairs: Sequence[Pairing]
    comparisons: int
    baselines: Sequence[Entrant] = ()


@define
class Card:
    """All that is to be compared."""

    fields: list[Field] = Factory(list)
    left_out: list[str] = Factory(list)
    cases: Cases = Factory(Cases)


def card_within(results: Results, choice: str | None = None) -> Card:
    chosen, card = {entrant.number for entrant in entrants(results, choice)}, Card()
    for arms in by_field(entrants(results)).values():
        faults = {entrant: unfit(entrant) for entrant in arms} if len(arms) > 1 else {}
        card.left_out += filter(None, faults.values())
        fit = [entrant for entrant, fault in faults.items() if not fault]
        if pairs := pairs_within(fit, chosen):
            card.fields.append(Field(pairs, len(pairs), split_baselines(fit)[0]))
    return card


def card_between(first: Sequence[Entrant], second: Sequence[Entrant]) -> Card:
    card, ones, others = Card(), by_field(first), by_field(second)
    problems: list[str] = []
    for name in (name for name in ones if name in others):
        pairs = pairs_between(ones[name], others[name])
        problems += filter(None, (unfit(entrant) for pair in pairs for entrant in pair))
        problems += differences(*pairs[0], card.cases)
        card.fields.append(Field(pairs, len(pairs)))
    if not card.fields:
        suites = [", ".join(dict.fromkeys(suite for suite, _ in side)) for side in (ones, others)]
        problems.append(
            f"other cases: {suites[0]} against {suites[1]}; run both on one suite and stage"
        )
    refuse(dict.fromkeys(problems))
    paired = {entrant.key for field in card.fields for pair in field.pairs for entrant in pair}
    card.left_out += dict.fromkeys(
        f"{entrant.results.folder.name}:{entrant.label} on {entrant.suite.name} has no counterpart"
        for entrant in (*first, *second)
        if entrant.key not in paired
    )
    return card


def compare_within(
    results: Results, choice: str | None, *, wanted: float | None, speed: bool
) -> Comparison:
    card = card_within(results, choice)
    if not card.fields and card.left_out:
        raise Refusal(*card.left_out)
    if not card.fields:
        raise InputError(
            f"{results.folder.name}: no suite has two arms to compare; name a second run, or run"
            " with a second --subject"
        )
    return judge(card, wanted=wanted, speed=speed)


def compare_briefly(results: Results) -> Comparison | None:
    """Compare a run's arms on the headline alone, and of many only the leading ones."""
    card = card_within(results)
    for place, field in enumerate(card.fields):
        # Nobody's own arm is at stake where baselines meet baselines.
        most = _MOST_BRIEF_PAIRS // (2 if field.pairs[0][1].is_baseline else 1)
        if (more := len(field.pairs) - most) > 0:
            leading = sorted(field.pairs, key=_lead, reverse=True)[:most]
            card.fields[place] = evolve(field, pairs=leading)
            card.left_out.append(f"{counted(more, 'more pair')} on {leading[0][0].suite.name}")
    return judge(card, brief=True) if card.fields else None


def _lead(pair: Pairing) -> list[float]:
    ranking = [metric for metric in pair[0].task.metrics() if metric.headline][:1]
    return sorted((side.strength(metric) for side in pair for metric in ranking), reverse=True)


@bulk_allocation()
def judge(
    card: Card, *, wanted: float | None = None, speed: bool = False, brief: bool = False
) -> Comparison:
    arms = {
        entrant: bool(field.baselines) and not brief
        for field in card.fields
        for entrant in (*field.baselines, *(side for pair in field.pairs for side in pair))
    }
    evidence = gather(arms, {entrant for entrant, sliced in arms.items() if sliced})
    duels, rows, standings = [], [], []
    for field in card.fields:
        cases = card.cases.by_id(field.pairs[0][0])
        groups = group_numbers(cases)
        for first, second in field.pairs:
            duel = Duel(
                first=evidence[first.key],
                second=evidence[second.key],
                cases=cases,
                groups=groups,
                comparisons=field.comparisons,
            )
            duels.append(duel)
            row, trial = duel.row(wanted=wanted, brief=brief), trial_of(first, second)
            rows.append(as_registered(row, trial) if trial else row)
            if first in field.baselines and not trial:
                ladder = [evidence[baseline.key] for baseline in field.baselines]
                known = {first.label: row.metrics}
                standings.append(
                    standing(duel.second, ladder, groups, comparisons=row.comparisons, known=known)
                )
    rows = on_every_suite(rows)
    if not brief:
        family = sum(len(duel.guarded) for duel in duels)
        rows = [
            evolve(row, regressions=tuple(duel.regressions(row, family, speed=speed)))
            for duel, row in zip(duels, rows, strict=True)
        ]
    return Comparison(
        rows=tuple(rows), baselines=tuple(standings), left_out=tuple(card.left_out), wanted=wanted
    )

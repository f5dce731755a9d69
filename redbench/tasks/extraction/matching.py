"""Pairing predictions with gold, one to one and as many as can be."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple, TypeVar

from redbench.tasks.extraction.model import Answer, Entity, FoundEntity, FoundRelation, Relation
from redbench.tasks.extraction.names import Roster, end_name, name_key, names_by_id, type_key

G = TypeVar("G")
P = TypeVar("P")

# The gold that was found, the gold that was missed, and the predictions that were invented.
Outcome = tuple[list[G], list[G], list[P]]
# One distinct prediction, the positions of the gold that it fits, and the ids that it came with.
Claim = tuple[P, list[int], set[Hashable]]


class Mention(NamedTuple):
    start: int
    end: int
    type: str


def match_entities(roster: Roster, answer: Answer) -> Outcome[Entity, FoundEntity]:
    gold = roster.entities
    claims: dict[tuple[str, str], Claim[FoundEntity]] = {}
    for found in answer.entities:
        key = name, kind = name_key(found.name), type_key(found.type)
        if key not in claims:
            fits = [at for at in roster.by_name.get(name, ()) if type_key(gold[at].type) == kind]
            claims[key] = (found, fits, set())
        if found.id is not None:
            claims[key][2].add(found.id)
    return _pair(gold, list(claims.values()))


def match_relations(
    gold: Sequence[Relation], roster: Roster | None, answer: Answer
) -> Outcome[Relation, FoundRelation]:
    """Where entities are ungraded there is no roster, and each end stands for its own name."""
    if roster is None:
        ends = {name_key(end): end for link in gold for end in (link.source, link.target)}
        roster = Roster([Entity(name=end, type="") for end in ends.values()])
    stated: dict[tuple[int, str], dict[int, int]] = {}
    for index, fact in enumerate(gold):
        for source in roster.meant_by(fact.source):
            for target in roster.meant_by(fact.target):
                stated.setdefault((source, type_key(fact.type)), {})[target] = index

    names, bearers = names_by_id(answer), roster.by_name.get
    claims: dict[tuple[str, str, str], Claim[FoundRelation]] = {}
    for link in answer.relations:
        key = first, kind, second = (
            name_key(end_name(link.source, names)),
            type_key(link.type),
            name_key(end_name(link.target, names)),
        )
        if key not in claims:
            fits = [
                targets[target]
                for source in bearers(first, ())
                if (targets := stated.get((source, kind)))
                for target in bearers(second, ())
                if target in targets
            ]
            claims[key] = (link, fits, set())
        if names:
            ids = (end if end in names else None for end in map(str, (link.source, link.target)))
            claims[key][2].add(tuple(ids))
    return _pair(gold, list(claims.values()))


def match_mentions(gold: Sequence[Entity], answer: Answer) -> Outcome[Mention, Mention]:
    stated = {Mention(*span, type_key(entity.type)) for entity in gold for span in entity.spans}
    claimed = {
        Mention(*span, type_key(found.type)) for found in answer.entities for span in found.places
    }
    return sorted(stated & claimed), sorted(stated - claimed), sorted(claimed - stated)


def _pair(gold: Sequence[G], claims: Sequence[Claim[P]]) -> Outcome[G, P]:
    """Find a maximum matching. A claim that came with several ids may match once for each."""
    owners: dict[int, int] = {}
    closed: set[int] = set()
    invented = []
    for index, (prediction, fits, _) in enumerate(claims):
        if fits and fits[0] not in owners:
            owners[fits[0]] = index
        elif not (fits and _make_room(index, claims, owners, closed)):
            invented.append(prediction)
    if len(owners) < len(gold):
        # Namesakes come last, so that they never take the place of a distinct prediction.
        for index, (_, _, ids) in enumerate(claims):
            spare = len(ids) - 1
            while spare > 0 and _make_room(index, claims, owners, closed):
                spare -= 1
    if len(owners) == len(gold):
        return list(gold), [], invented
    hits = [item for at, item in enumerate(gold) if at in owners]
    return hits, [item for at, item in enumerate(gold) if at not in owners], invented


def _make_room(
    claim: int, claims: Sequence[Claim[P]], owners: dict[int, int], closed: set[int]
) -> bool:
    """Give a claim one more gold item, moving others along an augmenting path if there is one.

    Gold that a failed search reached can never be freed, so it is `closed` to later searches.
    """
    taken_by: dict[int, tuple[int, int | None]] = {}  # who would take it, and give up what
    queue: list[tuple[int, int | None]] = [(claim, None)]
    for step in queue:
        for item in claims[step[0]][1]:
            if item in taken_by or item in closed:
                continue
            taken_by[item] = step
            if item in owners:
                queue.append((owners[item], item))
                continue
            free: int | None = item
            while free is not None:
                taker, given_up = taken_by[free]
                owners[free], free = taker, given_up
            return True
    closed.update(taken_by)
    return False

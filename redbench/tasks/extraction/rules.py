"""The `rules` baseline: capitalised phrases, typed and linked by the words around them.

It knows English in general and no case in particular. It needs only the standard library.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# What suites call each kind of entity, the closest first.
_SPELLINGS = {
    "person": "person per people pers human character",
    "organization": "organization organisation org company corporation group institution",
    "location": "location loc place gpe geo city country fac facility",
    "event": "event eve misc",
    "work": "work work_of_art creative_work title misc",
    "product": "product prod software technology tool misc",
    "concept": "concept misc other",
    "date": "date time",
    "number": "number num cardinal quantity",
}
_HEADS = {
    "organization": _set(
        "academy agency airlines army association authority bank board bureau church club co"
        " college commission committee company corp corporation council department federation"
        " foundation gmbh group hospital inc industries institute laboratory labs league llc ltd"
        " ministry museum office party plc press school society systems team trust union university"
    ),
    "location": _set(
        "avenue bay beach bridge canal cape castle city coast county creek desert district forest"
        " hall harbor harbour hill hills island islands kingdom lake lane mount mountain mountains"
        " ocean park port province region republic river road sea square states street valley"
    ),
    "event": _set(
        "battle championship conference congress cup expedition fair festival games hurricane"
        " olympics revolution summit tournament war"
    ),
}
_HONORIFICS = _set(
    "captain dame doctor dr judge lady lord madam mayor miss mr mrs ms president prof professor"
    " rev senator sir"
)
_MONTHS = "January February March April May June July August September October November December"
_NOT_NAMES = _set(
    f"{_MONTHS.lower()} monday tuesday wednesday thursday friday saturday sunday"
    " a about according after all also although an and any are as at because before both but by"
    " can did do does during each every for from had has have he her here his how however i if in"
    " is it its later last many meanwhile more most my neither no nor not now of oh on once one"
    " only or our she since so some such than that the their then there these they this those"
    " though to today two under until was we were what when where which while who why with"
    " without yes yesterday yet you your"
)
_PARTICLES = _set("of de del della di da du van von der la bin al &")
_PLACE_CUES = _set("in near across throughout")
_SPEECH = _set("said says told asked replied wrote who")

# The words between two neighbouring names: the relation's spellings, and whether it is reversed.
_LINKS = [
    (re.compile(rf",? ?(?:who |which )?(?:is |was |has |had )?(?:{words})(?: the)?"), names, back)
    for words, names, back in (
        ("(?:co-?)?founded|established|set up", "founded founder_of", False),
        ("(?:co-?)?founded by|established by", "founded founder_of", True),
        ("leads|led|runs|heads|chairs|directs", "leads", False),
        ("(?:the )?(?:head|director|chair|president|chief executive) of", "leads", False),
        ("(?:led|run|headed|chaired) by", "leads", True),
        ("work(?:s|ed) (?:for|at)|joined|an? [a-z]+ at", "works_for works_at employer", False),
        ("live[sd] in|moved to", "lives_in residence", False),
        ("born in", "born_in place_of_birth", False),
        ("(?:based|located|held|lies) in|an? [a-z]+ in", "located_in location", False),
        ("owns|owned|bought|acquired", "owns owner_of", False),
        ("(?:owned|bought|acquired) by", "owns owner_of", True),
        ("created|wrote|developed|designed|built|makes", "created", False),
        ("(?:created|written|developed|designed|built|made) by", "created", True),
        ("an? (?:part|division|subsidiary|unit) of|part of", "part_of", False),
        ("uses|used|depends on|relies on", "uses", False),
        ("married(?: to)?", "married_to spouse relative_of", False),
        ("attended|took part in|competed in", "took_part_in participant_of", False),
    )
]
_TOKEN = re.compile(r"\w+(?:(?:-|['\u2019](?![sdmt]\b|ll\b|ve\b|re\b))\w+)*|\S")
_MONTH = f"(?:{_MONTHS.replace(' ', '|')})"
_FIGURE = re.compile(
    rf"\b(?:(?P<date>(?:\d\d? )?{_MONTH}(?: \d\d? ?,)? \d{{4}}|1\d{{3}}|20\d\d)|\d+(?:[.,]\d+)*)\b"
)
_NEARBY = 40  # characters in which a neighbouring word is looked for

Mention = tuple[int, int, str]  # start, end, and a name or kind


def extract(request: dict[str, Any]) -> dict[str, Any]:
    text = request["text"]
    types = _entity_types(request.get("entity_types") or [])
    phrases = [(start, end, text[start:end], kind) for start, end, kind in _phrases(text)]
    kinds: dict[str, str] = {}
    for _, _, name, kind in phrases:
        kinds[name] = kinds.get(name) or kind
    for name, kind in kinds.items():
        kinds[name] = kind or ("person" if 2 <= len(name.split()) <= 3 else "")
    full_names = _full_names(kinds)

    mentions = [(start, end, full_names.get(name, name)) for start, end, name, _ in phrases]
    if "date" in types or "number" in types:
        for found in _FIGURE.finditer(text):
            kinds[found[0]] = "date" if found["date"] else "number"
            mentions.append((found.start(), found.end(), found[0]))

    entities: dict[str, dict[str, Any]] = {}
    for start, end, name in mentions:
        if label := types.get(kinds[name] or "person"):
            entity = entities.setdefault(name, {"name": name, "type": label, "spans": []})
            entity["spans"].append([start, end])
    kept = sorted(mention for mention in mentions if mention[2] in entities)
    links = dict.fromkeys(_relations(text, kept, kinds, request.get("relation_types") or []))
    return {
        "entities": list(entities.values()),
        "relations": [dict(zip(("source", "type", "target"), link, strict=True)) for link in links],
    }


def _choose(spellings: str, listed: list[str]) -> str | None:
    """Return the suite's word for something, or our own if the suite lists none."""
    if not listed:
        return spellings.split()[0]
    known = {re.sub("[ -]", "_", label.lower()): label for label in listed}
    return next((known[word] for word in spellings.split() if word in known), None)


def _entity_types(listed: list[str]) -> dict[str, str]:
    types = {kind: label for kind in _SPELLINGS if (label := _choose(_SPELLINGS[kind], listed))}
    if not listed:
        del types["date"], types["number"]
    elif types.keys() <= {"concept"}:  # no cue fits these types, so every name gets the first
        return dict.fromkeys((*_HEADS, "person", "work", "product", "concept"), listed[0])
    return types


def _phrases(text: str) -> Iterator[Mention]:
    """Yield each run of capitalised words, with its kind where a cue gives one."""
    tokens = list(_TOKEN.finditer(text))
    words = [token[0] for token in tokens]
    common = {word for word in words if word.islower()}
    at = 0
    while at < len(words):
        if not _is_name(words[at]):
            at += 1
            continue
        first = at
        while step := _continuation(text, tokens, at):
            at += step
        at += 1
        before = [word.lower() for word in words[max(0, first - 2) : first]]
        opens = not before or not (before[-1].isalnum() or before[-1] == ",")
        if opens and at - first == 1 and words[first].lower() in common:
            continue
        start, end = tokens[first].start(), tokens[at - 1].end()
        yield start, end, _kind(words[first:at], before, "".join(words[at : at + 1]))


def _is_name(word: str) -> bool:
    return word[0].isupper() and word.lower() not in _NOT_NAMES and word.lower() not in _HONORIFICS


def _continuation(text: str, tokens: list[re.Match[str]], at: int) -> int:
    """Return by how many tokens the name goes on after this one."""
    word, following = tokens[at][0], tokens[at + 1 : at + 3]
    for step, token in enumerate(following, 1):
        if text.count("\n", tokens[at].end(), token.start()) > 1:
            break
        if _is_name(token[0]):
            return step
        if token[0] == "of":  # "University of Oslo" is one name, "Ann Lee of Acme" two
            joins = any(word.lower() in heads for heads in _HEADS.values())
        else:
            joins = token[0] in _PARTICLES or (token[0] == "." and len(word) == 1)
        if not joins:
            break
    return 0


def _kind(words: list[str], before: list[str], after: str) -> str:
    lowered = [word.lower() for word in words]
    previous = before[-1] if before else ""
    if previous in _HONORIFICS or (previous == "." and before[0] in _HONORIFICS):
        return "person"
    if previous in ('"', "\u201c") and after in ('"', "\u201d"):
        return "work"
    head = lowered[lowered.index("of") - 1] if "of" in lowered else lowered[-1]
    for word in (head, lowered[0]):
        for kind, heads in _HEADS.items():
            if word in heads:
                return kind
    if any(map(str.isdigit, "".join(words))):
        return "product"
    if previous in _PLACE_CUES:
        return "location"
    if after in _SPEECH or previous in _SPEECH:
        return "person"
    return "organization" if previous == "the" or words[-1].isupper() else ""


def _full_names(kinds: dict[str, str]) -> dict[str, str]:
    """Return the one longer name that a single word or a set of initials stands for."""
    longer: dict[str, set[str]] = {}
    for name, kind in kinds.items():
        if len(words := name.split()) > 1:
            initials = "".join(word[0] for word in words if word[0].isupper())
            for short in (words[0], words[-1]) if kind == "person" else (initials,):
                longer.setdefault(short, set()).add(name)
    return {short: names.pop() for short, names in longer.items() if len(names) == 1}


def _relations(
    text: str, mentions: list[Mention], kinds: dict[str, str], listed: list[str]
) -> Iterator[tuple[str, str, str]]:
    for (_, end, first), (start, _, second) in pairwise(mentions):
        if first == second or start - end > _NEARBY:
            continue
        between = " ".join(text[end:start].split())
        found = next(((names, back) for cue, names, back in _LINKS if cue.fullmatch(between)), None)
        pair = kinds[first], kinds[second]
        if between in ("of", "of the", "at") and pair == ("person", "organization"):
            found = "works_for works_at employer", False
        elif between == "in" and pair[0] in _HEADS and pair[1] == "location":
            found = "located_in location", False
        if found and (label := _choose(found[0], listed)):
            yield (second, label, first) if found[1] else (first, label, second)

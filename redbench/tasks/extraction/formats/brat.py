"""brat standoff: each text in a .txt file, and its labels in the .ann file beside it."""

import re
from bisect import bisect_left
from pathlib import Path
from unicodedata import normalize

from attrs import evolve, frozen

from redbench.records.errors import InputError
from redbench.records.reading import read_lines, read_text, shown
from redbench.tasks.extraction.formats.collector import Collector
from redbench.tasks.extraction.model import Entity, ExtractionCase, Relation, Span
from redbench.tasks.importing import Imported, ImportSource

_OFFSETS = r"[0-9]{1,12} [0-9]{1,12}"
_MENTION = re.compile(rf"(T\S*)\s+(\S+) ({_OFFSETS}(?:;{_OFFSETS})*)\s+(.*)")
_RELATION = re.compile(r"R\S*\s+(\S+) [^\s:]+:(\S+) [^\s:]+:(\S+)")
_UNUSED = {
    "E": "Events",
    "A": "Attributes",
    "M": "Attributes",
    "N": "Normalizations",
    "#": "Notes",
    "*": "Equivalences",
}


@frozen
class _Mention:
    where: str
    id: str
    type: str
    pieces: tuple[Span, ...]
    quoted: str

    def fits(self, text: str) -> bool:
        covered = " ".join(text[start:end] for start, end in self.pieces)
        return _words(covered) == _words(self.quoted)


def _words(text: str) -> list[str]:
    return normalize("NFC", text).split()


def import_brat(source: ImportSource) -> Imported:
    collector = Collector(source.path)
    root = source.path if source.path.is_dir() else source.path.parent
    cases = []
    for path in _text_files(source.path):
        try:
            cases.append((path, _read_case(path, collector)))
        except InputError as error:
            collector.refuse(*error.problems)
    # A collection without a single relation was not labelled for them.
    has_relations = any(case.relations for _, case in cases)
    for path, case in cases:
        source_id = path.relative_to(root).with_suffix("").as_posix()
        graded = case if has_relations else evolve(case, relations=None)
        collector.add(shown(path), source_id, graded, keep_ids=False)
    return collector.finish()


def _text_files(path: Path) -> list[Path]:
    if path.is_dir():
        found = [file for file in path.rglob("[!.]*") if file.suffix in (".txt", ".ann")]
        if not any(file.suffix == ".ann" for file in found):
            raise InputError(f"{shown(path)}: holds no .ann file; check the path and the format")
    elif path.suffix in (".txt", ".ann") and path.exists():
        found = [path]
    else:
        raise InputError(f"{shown(path)}: not a folder or an .ann file; check the path")
    return sorted({file.with_suffix(".txt") for file in found})


def _read_case(path: Path, collector: Collector) -> ExtractionCase:
    saved = read_text(path, newline="")
    text = saved.replace("\r\n", "\n").replace("\r", "\n")
    labels = path.with_suffix(".ann")
    if not labels.exists():
        collector.note(shown(path), "Texts without an .ann file kept as ungraded")
        return ExtractionCase(text=text)
    mentions, relations = _read_labels(labels, collector)
    if text != saved and all(mention.fits(saved) for mention in mentions):
        # The offsets count carriage returns, which a case's text does not keep.
        returns = [found.start() for found in re.finditer("\r\n", saved)]
        mentions = [_without(returns, mention) for mention in mentions]
    entities = tuple(_entity(mention, text, collector) for mention in mentions)
    return ExtractionCase(text=text, entities=entities, relations=tuple(relations))


def _without(removed: list[int], mention: _Mention) -> _Mention:
    pieces = ((a - bisect_left(removed, a), b - bisect_left(removed, b)) for a, b in mention.pieces)
    return evolve(mention, pieces=tuple(pieces))


def _entity(mention: _Mention, text: str, collector: Collector) -> Entity:
    start, end = min(mention.pieces)[0], max(end for _, end in mention.pieces)
    if not mention.fits(text):
        raise InputError(
            f"{mention.where}: the offsets cover {text[start:end][:60]!r}, not"
            f" {mention.quoted[:60]!r}; use the text as it was labelled, or correct the offsets"
        )
    aliases = () if _words(text[start:end]) == _words(mention.quoted) else (text[start:end],)
    collector.note(mention.where, "Mentions in pieces widened to one span", len(aliases))
    return Entity(
        name=mention.quoted,
        type=mention.type,
        aliases=aliases,
        id=mention.id,
        spans=((start, end),),
    )


def _read_labels(path: Path, collector: Collector) -> tuple[list[_Mention], list[Relation]]:
    mentions: dict[str, _Mention] = {}
    links, name = [], shown(path)
    for number, line in read_lines(path):
        where, line = f"{name}:{number}", line.strip()
        if found := _MENTION.fullmatch(line):
            if found[1] in mentions:
                raise InputError(f"{where}: {found[1]} is used twice; give each mention its own id")
            pairs = (piece.split() for piece in found[3].split(";"))
            pieces = tuple((int(start), int(end)) for start, end in pairs)
            mentions[found[1]] = _Mention(where, found[1], found[2], pieces, found[4])
        elif found := _RELATION.fullmatch(line):
            links.append((where, Relation(source=found[2], type=found[1], target=found[3])))
        elif line[0] in _UNUSED:
            collector.note(where, f"{_UNUSED[line[0]]} left out")
        else:
            mend = 'write "T1<tab>TYPE START END<tab>text" or "R1<tab>TYPE Arg1:T1 Arg2:T2"'
            raise InputError(f"{where}: not a brat annotation; {mend}")
    relations = []
    for where, link in links:
        unknown = [end for end in (link.source, link.target) if end not in mentions]
        if not unknown:
            relations.append(link)
        elif all(end.startswith("E") for end in unknown):
            collector.note(where, "Relations of events left out")
        else:
            raise InputError(f"{where}: no mention is {unknown[0]}; add it, or remove the relation")
    return list(mentions.values()), relations

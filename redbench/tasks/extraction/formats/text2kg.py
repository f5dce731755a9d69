"""Text2KGBench: sentences with triples, and models' responses to them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from attrs import frozen

from redbench.records.convert import parse
from redbench.records.errors import InputError
from redbench.records.reading import read_json_lines, shown
from redbench.tasks.extraction.formats.collector import Collector
from redbench.tasks.extraction.model import ExtractionCase, Relation
from redbench.tasks.extraction.names import name_key
from redbench.tasks.importing import Imported, ImportSource


@frozen
class _Triple:
    sub: str
    rel: str
    obj: str


@frozen
class _Sentence:
    id: str
    sent: str
    triples: tuple[_Triple, ...] | None = None


@frozen
class _Response:
    id: str
    triples: tuple[tuple[str, str, str], ...]


def import_text2kg(source: ImportSource) -> Imported:
    """The triples name no types and not every entity, so only relations are graded."""
    collector, name = Collector(source.path), shown(source.path)
    for number, line in read_json_lines(source.path):
        where = f"{name}:{number}"
        try:
            sentence = parse(_Sentence, line, where, ignore_unknown=True)
        except InputError as error:
            collector.refuse(*error.problems)
            continue
        for key in sorted(line.keys() - {"id", "sent", "triples"}):
            collector.note(where, f"Values of the field {key[:40]!r} left out")
        triples = sentence.triples or ()
        respelt = sum("_" in triple.sub + triple.obj for triple in triples)
        collector.note(where, "Triples whose names had underscores for spaces", respelt)
        links = tuple(
            Relation(source=_name(t.sub), type=t.rel, target=_name(t.obj)) for t in triples
        )
        graded = None if sentence.triples is None else links
        collector.add(where, sentence.id, ExtractionCase(text=sentence.sent, relations=graded))
    return collector.finish()


def read_text2kg_answers(path: Path, cases: Mapping[str, ExtractionCase]) -> dict[str, Any]:
    """Of two responses with one id the last counts, as in the benchmark's own scoring."""
    answers, name = {}, shown(path)
    for number, line in read_json_lines(path):
        response = parse(_Response, line, f"{name}:{number}", ignore_unknown=True)
        links = [
            {"source": _name(source), "type": kind, "target": _name(target)}
            for source, kind, target in response.triples
        ]
        ends = {name_key(link[end]): link[end] for link in links for end in ("source", "target")}
        entities = [{"name": end, "type": "entity"} for end in ends.values() if end]
        answers[response.id] = {"entities": entities, "relations": links}
    return answers


def _name(written: str) -> str:
    return " ".join(written.replace("_", " ").split())

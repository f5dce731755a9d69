"""DocRED and Re-DocRED: a JSON list of tokenised documents with entities and their relations."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import accumulate

from attrs import frozen

from redbench.records.convert import parse
from redbench.records.errors import InputError
from redbench.records.reading import bulk_allocation, read_json, shown
from redbench.tasks.extraction.formats.collector import Collector, with_needed_ids
from redbench.tasks.extraction.model import Entity, ExtractionCase, Relation, Span
from redbench.tasks.extraction.names import name_key
from redbench.tasks.ids import slug
from redbench.tasks.importing import Imported, ImportSource


@frozen
class _Mention:
    name: str
    type: str
    sent_id: int
    pos: tuple[int, int]


@frozen
class _Label:
    h: int
    t: int
    r: str
    evidence: tuple[int, ...] = ()


@frozen
class _Document:
    title: str
    sents: tuple[tuple[str, ...], ...]
    vertexSet: tuple[tuple[_Mention, ...], ...]
    labels: tuple[_Label, ...] | None = None


@bulk_allocation()
def import_docred(source: ImportSource) -> Imported:
    collector, name = Collector(source.path), shown(source.path)
    documents = read_json(source.path)
    if not isinstance(documents, list):
        raise InputError(f"{name}: not a JSON list of documents; check the path and the format")
    table = source.path.with_name("rel_info.json")
    names = parse(dict[str, str], read_json(table), shown(table)) if table.exists() else {}
    titles: Counter[str] = Counter()
    for index, given in enumerate(documents):
        where = f"{name}[{index}]"
        try:
            document = parse(_Document, given, where, ignore_unknown=True)
            case = _case(document, names, collector, where)
        except InputError as error:
            collector.refuse(*error.problems)
            continue
        titles[title := slug(document.title)] += 1
        collector.add(where, title if titles[title] == 1 else f"{title}_{titles[title]}", case)
    return collector.finish()


def _case(
    document: _Document, names: Mapping[str, str], collector: Collector, where: str
) -> ExtractionCase:
    tokens = [token for sentence in document.sents for token in sentence]
    text = " ".join(tokens)
    starts = [0, *accumulate(len(token) + 1 for token in tokens)]
    firsts = [0, *accumulate(map(len, document.sents))]

    def span(mention: _Mention, field: str) -> Span:
        sentence, (start, end) = mention.sent_id, mention.pos
        if not 0 <= sentence < len(document.sents):
            raise InputError(f"{field}: there is no sentence {sentence}; correct sent_id")
        if not 0 <= start < end <= len(document.sents[sentence]):
            raise InputError(f"{field}: [{start}, {end}] is no part of the sentence; correct pos")
        return starts[firsts[sentence] + start], starts[firsts[sentence] + end] - 1

    found = []
    for index, mentions in enumerate(document.vertexSet):
        field = f"{where}: vertexSet[{index}]"
        if not mentions:
            raise InputError(f"{field}: has no mention; add one")
        found.append(_entity(mentions, [span(mention, field) for mention in mentions], text))
        mixed = any(mention.type != mentions[0].type for mention in mentions)
        collector.note(where, "Entities of several types given their commonest", mixed)
    entities = with_needed_ids(found)
    if document.labels is None:
        return ExtractionCase(text=text, entities=entities)

    ends = {index: entity.id or entity.name for index, entity in enumerate(entities)}
    relations = []
    for index, label in enumerate(document.labels):
        if label.h not in ends or label.t not in ends:
            raise InputError(f"{where}: labels[{index}]: h or t is no entity; correct the index")
        kind = names.get(label.r, label.r)
        relations.append(Relation(source=ends[label.h], type=kind, target=ends[label.t]))
    unnamed = sum(label.r not in names for label in document.labels)
    collector.note(
        where, "Relation ids kept, as no rel_info.json beside the file names them", unnamed
    )
    evidence = sum(bool(label.evidence) for label in document.labels)
    collector.note(where, "Relations' lists of evidence left out", evidence)
    return ExtractionCase(text=text, entities=entities, relations=tuple(relations))


def _entity(mentions: Sequence[_Mention], spans: Sequence[Span], text: str) -> Entity:
    """Name an entity by its longest mention. Its other spellings, as tokenised too, are aliases."""
    given = sorted((mention.name.strip() for mention in mentions), key=len, reverse=True)
    forms: dict[str, str] = {}
    for form in (*given, *(text[start:end].strip() for start, end in spans)):
        forms.setdefault(name_key(form), form)
    name, *aliases = forms.values()
    kind = Counter(mention.type for mention in mentions).most_common(1)[0][0]
    return Entity(name=name, type=kind, aliases=tuple(filter(None, aliases)), spans=tuple(spans))

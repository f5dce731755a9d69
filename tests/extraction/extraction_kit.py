"""Short ways to write cases and answers."""

from redbench.records.convert import parse
from redbench.tasks.extraction.model import Answer, ExtractionCase, ExtractionSettings
from redbench.tasks.extraction.task import Extraction
from redbench.tasks.importing import ImportSource

TASK = Extraction(ExtractionSettings())
FERRY = "Ilse Brandt runs Korva Ferries."


def entity(name, type="person", **more):
    return {"name": name, "type": type, **more}


def link(source, type, target):
    return {"source": source, "type": type, "target": target}


def case(entities=None, relations=None, text=FERRY):
    given = {"text": text, "entities": entities, "relations": relations}
    return parse(ExtractionCase, given, "case")


def answer(entities=(), relations=()):
    given = {"entities": list(entities), "relations": list(relations)}
    return parse(Answer, given, "answer", ignore_unknown=True)


def tally(gold, given, level="entity"):
    """Return the correct, predicted and gold counts."""
    counts = TASK.score(gold, given, {}).counts
    return tuple(counts[f"{level}_{name}"] for name in ("correct", "predicted", "gold"))


def imported(format, path):
    return Extraction.importers[format](ImportSource(path))


FERRY_ENTITIES = [entity("Ilse Brandt"), entity("Korva Ferries", "organization")]
FERRY_LINK = link("Ilse Brandt", "leads", "Korva Ferries")

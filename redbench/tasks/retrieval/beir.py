"""Importing a BEIR folder: corpus.jsonl, queries.jsonl and qrels/SPLIT.tsv, gzipped or not."""

from io import BytesIO
from pathlib import Path
from typing import Any

from redbench.records.errors import InputError
from redbench.records.reading import shown
from redbench.records.text import counted
from redbench.tasks.importing import Imported, ImportSource
from redbench.tasks.retrieval.corpus import document_line, read_documents
from redbench.tasks.retrieval.trec import judged_cases, read_judgments

_DOCUMENTS = "corpus/documents.jsonl"


def import_beir(source: ImportSource) -> Imported:
    folder = source.path
    queries = _find(folder / "queries.jsonl")
    if queries is None:
        raise InputError(f"{shown(folder)}: no queries.jsonl there; give a BEIR dataset's folder")
    split = _split(folder, source.qrels)
    left_out: list[str] = []
    judgments = read_judgments(split, left_out)
    cases, notes = judged_cases(judgments, queries)
    notes[:0] = [f"took the judgments from {split.name}, and no query's metadata", *left_out]
    corpus: dict[str, Any] = {"name": folder.resolve().name}
    files = {}
    if documents := _find(folder / "corpus.jsonl"):
        ids, lines = set(), BytesIO()  # kept apart, each of orjson's lines would hold 4 KB
        for document in read_documents(documents):
            ids.add(document["id"])
            lines.write(document_line(document))
        corpus["path"], files[_DOCUMENTS] = _DOCUMENTS, lines.getvalue()
        notes.append(f"read {counted(len(ids), 'document')}")
        relevant = {name for grades in judgments.values() for name in grades if grades[name] > 0}
        if absent := relevant - ids:
            corpus["partial"] = True
            lacked = counted(len(absent), "relevant document")
            notes.append(f"the corpus lacks {lacked}, such as {min(absent)!r}; each is a miss")
    else:
        notes.append("found no corpus.jsonl, so subjects must bring their own index")
    return Imported(cases=cases, notes=notes, settings={"corpus": corpus}, files=files)


def _split(folder: Path, chosen: Path | None) -> Path:
    """Return the judgments that --qrels names by path or by split, else the test or only split."""
    splits = sorted((folder / "qrels").glob("*.tsv*"))
    if chosen is None:
        found = _find(folder / "qrels" / "test.tsv") or (splits[0] if len(splits) == 1 else None)
    else:
        places = (chosen, folder / chosen, folder / "qrels" / f"{chosen.stem}.tsv")
        found = next(filter(None, map(_find, places[: 3 if len(chosen.parts) == 1 else 2])), None)
    if found is None:
        names = ", ".join(path.name.partition(".")[0] for path in splits)
        mend = f"pick one of {names} with --qrels" if splits else "name their file with --qrels"
        raise InputError(f"{shown(folder)}: found no judgments for {chosen or 'test'}; {mend}")
    return found


def _find(path: Path) -> Path | None:
    return next((each for each in (path, Path(f"{path}.gz")) if each.is_file()), None)

"""Finding the cases that a subject's training traces give away, beyond an equal query."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from redbench.records.reading import read_json_lines
from redbench.records.text import fold
from redbench.tasks.retrieval.model import RetrievalCase, RetrievalSettings, query_text
from redbench.tasks.revision import traced


def overlapping(
    cases: Mapping[str, RetrievalCase], settings: RetrievalSettings, traces: Path
) -> Iterator[str]:
    """Yield the ids of cases whose commit, outcome commit or query of several fields is traced."""
    by_commit = set(traced(cases, settings, traces))
    lines = read_json_lines(traces) if ".jsonl" in traces.suffixes else ()
    queries = {fold(query_text(line.get("query"))) for _, line in lines if isinstance(line, dict)}
    queries.discard("")
    for case_id, case in cases.items():
        if case_id in by_commit or fold(case.text) in queries:
            yield case_id

"""Finding the cases that a subject's training traces give away, beyond an equal query."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from redbench.records.reading import read_json_lines, read_text
from redbench.records.text import fold
from redbench.tasks.retrieval.model import (
    RetrievalCase,
    RetrievalSettings,
    pinned_commit,
    query_text,
)

_SHORTEST = 7
# Corvint files traces under a `scored_revision` that they must stay clear of. It is no trace's own.
_COMMIT = re.compile(rf'"scored_revision"\s*:\s*"\w+"|\b([0-9a-f]{{{_SHORTEST},64}})\b')


def overlapping(
    cases: Mapping[str, RetrievalCase], settings: RetrievalSettings, traces: Path
) -> Iterator[str]:
    """Yield the ids of cases whose commit, outcome commit or query of several fields is traced."""
    named = set(_COMMIT.findall(read_text(traces).lower()))
    lines = read_json_lines(traces) if ".jsonl" in traces.suffixes else ()
    queries = {fold(query_text(line.get("query"))) for _, line in lines if isinstance(line, dict)}
    queries.discard("")
    for case_id, case in cases.items():
        commits = filter(None, (case.outcome_commit, pinned_commit(case, settings)))
        spellings = (commit[:n] for commit in commits for n in range(_SHORTEST, len(commit) + 1))
        if not named.isdisjoint(spellings) or fold(case.text) in queries:
            yield case_id

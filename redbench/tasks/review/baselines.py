"""Two reviewers without a model. Each cites only what looks like a test or specification."""

import re
import sys
from pathlib import Path
from typing import Any

from redbench.tasks.retrieval.baselines import bm25, tokens

_EVIDENCE = re.compile(
    r"(^|/)(?i:tests?|specs?|__tests__)/"
    r"|(^|/)test_[^/]+$|[_.-](test|spec)s?\.\w+$|[a-z0-9](Tests?|Spec)\.\w+$|\.feature$"
)
_PATCHED = re.compile(r"^diff --git .* \"?b/(.+?)\"?$", re.MULTILINE)
_MARKERS = {"test", "tests", "spec", "specs"}


def looks_like_evidence(path: str) -> bool:
    return _EVIDENCE.search(path) is not None


def cite_stem(request: dict[str, Any]) -> dict[str, Any]:
    """Cite the files that are named after a patched one, as test_dues.py is after dues.py."""
    stems, root = set(map(_stem, _PATCHED.findall(request["patch"]))), Path(request["folder"])
    paths = (path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file())
    named = [path for path in paths if looks_like_evidence(path) and _stem(path) in stems]
    return {"citations": sorted(named)[: request["limit"]]}


def cite_bm25(request: dict[str, Any]) -> dict[str, Any]:
    """Cite the best matches for the patch by BM25, one for each patched file."""
    query = request["patch"] or request["prompt"]
    ranking = bm25({"query": query, "corpus": request["folder"], "limit": sys.maxsize})["results"]
    wanted = min(len(_PATCHED.findall(query)) or 1, request["limit"])
    return {"citations": list(filter(looks_like_evidence, ranking))[:wanted]}


def _stem(path: str) -> tuple[str, ...]:
    return tuple(word for word in tokens(Path(path).stem) if word not in _MARKERS)

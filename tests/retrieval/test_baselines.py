import json
from math import log

import pytest
from hypothesis import given
from hypothesis import strategies as st

from redbench.tasks.retrieval import baselines


@pytest.fixture
def search(project):
    project.write("c/auth/login.py", "def check_token(): pass")
    project.write("c/notes.md", "login login login, check_tokens and a token")
    project.write("c/web.js", "check_token(); check_token();")
    project.write("c/empty", "")
    project.write("c/blob.bin", "login check_token \0")
    project.write("c/huge.txt", "login " * 200_000)
    project.write("c/.git/log", "login")
    (project.root / "c/link").symlink_to("notes.md")

    def results(baseline, query, **more):
        request = {"query": query, "limit": 10, "corpus": str(project.root / "c")} | more
        return baseline(request)["results"]

    return results


def test_tokens_and_identifiers():
    assert baselines.tokens("parseHTTP_v2 Größe") == ["parse", "http", "v2", "größe"]
    text = "Fix loadEnv and max_age in app/session.py, not _init, a_b, HTTP or io.py"
    assert baselines.identifiers(text) == ["loadEnv", "max_age", "session"]


def test_grep_counts_a_path_above_any_number_of_mentions(search):
    assert search(baselines.grep, "login") == ["auth/login.py", "notes.md"]
    assert search(baselines.grep, "login", given=["auth/login.py"]) == ["notes.md"]


def test_grep_ident_takes_whole_words_and_breaks_ties_by_occurrences(search):
    assert search(baselines.grep_ident, "the check_token bug") == ["web.js", "auth/login.py"]


def test_bm25_ident_ignores_other_words(search):
    assert search(baselines.bm25_ident, "login pass check_token", limit=1) == ["web.js"]
    assert search(baselines.bm25_ident, "login") == []


def test_a_corpus_is_read_once(search, project):
    first = search(baselines.bm25, "login")
    (project.root / "c/notes.md").unlink()
    assert search(baselines.bm25, "login") == first == ["notes.md", "auth/login.py"]


def test_no_corpus_is_refused():
    with pytest.raises(ValueError, match="no corpus"):
        baselines.bm25({"query": "x", "limit": 1})


words = st.lists(st.sampled_from(["aa", "bb", "cc", "dd"]), max_size=8)


@given(st.lists(words, min_size=1, max_size=9), words, st.integers(1, 10))
def test_bm25_follows_its_formula(tmp_path_factory, documents, query, limit):
    def score(document):
        total = 0
        for term in set(query) & set(document):
            n, tf = sum(term in other for other in documents), document.count(term)
            length = len(document) * len(documents) / sum(map(len, documents))
            idf = log(1 + (len(documents) - n + 0.5) / (n + 0.5))
            total += idf * 2.2 * tf / (tf + 1.2 * (0.25 + 0.75 * length))
        return total

    path = tmp_path_factory.mktemp("corpus") / "documents.jsonl"
    lines = [{"id": str(i), "title": "", "text": " ".join(d)} for i, d in enumerate(documents)]
    path.write_text("\n".join(map(json.dumps, lines)))
    found = baselines.bm25({"query": " ".join(query), "limit": limit, "corpus": str(path)})
    best = sorted(filter(None, map(score, documents)), reverse=True)[:limit]
    assert [score(documents[int(name)]) for name in found["results"]] == pytest.approx(best)


texts = st.text("abAÉé _.", max_size=24)


@given(st.lists(texts, min_size=1, max_size=6), texts)
def test_grep_ranks_as_a_plain_scan_would(tmp_path_factory, documents, query):
    terms = {term for term in baselines.tokens(query) if len(term) > 1}
    counts = [[text.lower().count(term) for term in terms] for text in documents]
    order = sorted((-sum(map(bool, n)), -sum(n), str(i)) for i, n in enumerate(counts) if any(n))
    folder = tmp_path_factory.mktemp("corpus")
    for number, text in enumerate(documents):
        (folder / str(number)).write_text(text, encoding="utf-8")
    found = baselines.grep({"query": query, "limit": 4, "corpus": str(folder)})
    assert found["results"] == [name for *_, name in order[:4]]

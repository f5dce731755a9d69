"""Seeded inputs of any size, as files that a user would import."""

import json
import random
import subprocess
from collections.abc import Iterable
from itertools import accumulate, product
from pathlib import Path

from timing import redbench

PROVENANCE = {"source": "generated", "licence": "CC0-1.0", "labelled_by": "generator"}

_SYLLABLES = [start + vowel for start, vowel in product("bdfgklmnprstv", "aeiou")]
_WORDS = random.Random(0).sample(["".join(p) for p in product(_SYLLABLES, repeat=3)], 30_000)
_ZIPF = list(accumulate(1 / rank for rank in range(1, len(_WORDS) + 1)))


def options(keywords: dict[str, object]) -> list[str]:
    return [f"--{key.replace('_', '-')}={value}" for key, value in keywords.items()]


def prose(rng: random.Random, words: int) -> str:
    """Seven bytes a word, with the skewed frequencies of real text."""
    return " ".join(rng.choices(_WORDS, cum_weights=_ZIPF, k=words))


def name(rng: random.Random) -> str:
    return " ".join(rng.sample(_WORDS, 2)).title()


def write_lines(path: Path, documents: Iterable[object]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        file.writelines(json.dumps(document) + "\n" for document in documents)
    return path


def extraction(folder: Path, size: int) -> Path:
    """Texts of 1 KB, each with two entities and a relation."""
    rng = random.Random(1)

    def case(number: int) -> object:
        person, firm = name(rng), f"{name(rng)} Ltd"
        return {
            "id": f"c{number}",
            "text": f"{prose(rng, 68)}, and {person} leads {firm} in {prose(rng, 68)}.",
            "entities": [
                {"name": person, "type": "person"},
                {"name": firm, "type": "organization"},
            ],
            "relations": [{"source": person, "type": "leads", "target": firm}],
        }

    return write_lines(folder / "extraction.jsonl", map(case, range(size)))


def qa(folder: Path, size: int) -> Path:
    """Questions on a context of 1 KB. Every other answer is the one that the mock gives."""
    rng = random.Random(2)

    def case(number: int) -> object:
        answer, firm = name(rng) if number % 2 else "Paris", name(rng)
        context = f"{prose(rng, 66)}. {answer} leads {firm}. {prose(rng, 66)}."
        question = f"Who leads {firm}?"
        return {"id": f"c{number}", "question": question, "context": context, "answer": answer}

    return write_lines(folder / "qa.jsonl", map(case, range(size)))


def retrieval(folder: Path, size: int, documents: int = 200) -> Path:
    """A BEIR folder of 1 KB documents. Each query has words of the one that is relevant."""
    rng, beir = random.Random(3), folder / "beir"
    texts = [prose(rng, 146) for _ in range(documents)]
    wanted = rng.choices(range(documents), k=size)
    queries = (f"{' '.join(rng.sample(texts[at].split(), 6))} {name(rng)}" for at in wanted)
    corpus = ({"_id": f"d{at}", "title": "", "text": text} for at, text in enumerate(texts))
    write_lines(beir / "corpus.jsonl", corpus)
    write_lines(
        beir / "queries.jsonl", ({"_id": f"q{at}", "text": q} for at, q in enumerate(queries))
    )
    (beir / "qrels").mkdir()
    judgments = "".join(f"q{query}\td{at}\t1\n" for query, at in enumerate(wanted))
    (beir / "qrels/test.tsv").write_text("query-id\tcorpus-id\tscore\n" + judgments)
    return beir


def review(folder: Path, size: int, modules: int = 20) -> Path:
    """A git repository in which each commit changes one module and that module's test."""
    rng, repository = random.Random(5), folder / "project"

    def commit(number: int, parts: Iterable[int]) -> str:
        lines = ["commit refs/heads/main", f"committer bench <> {number} +0000", "data 0"]
        for path in (f"{kind}part{at}.py" for at in parts for kind in ("src/", "tests/test_")):
            text = f"TEXT = {prose(rng, 70)!r}\n"
            lines += [f"M 100644 inline {path}", f"data {len(text)}", text]
        return "\n".join(lines) + "\n"

    commits = [commit(0, range(modules)), *(commit(n + 1, [n % modules]) for n in range(size))]
    subprocess.run(["git", "init", "-q", "-b", "main", repository], check=True)
    importing = ["git", "-C", repository, "fast-import", "--quiet"]
    subprocess.run(importing, input="".join(commits), text=True, check=True)
    subprocess.run(["git", "-C", repository, "reset", "-q", "--hard"], check=True)
    return repository


def trec(folder: Path, queries: int, depth: int) -> tuple[Path, Path]:
    """Return judgments, fifty to a query, and a six-column run."""
    rng, qrels, run = random.Random(4), folder / "qrels.txt", folder / "stored.run"
    with qrels.open("w") as judged, run.open("w") as ranked:
        for query in range(queries):
            pool = rng.sample(range(1_000_000), depth + 20)
            for at in rng.sample(pool, 50):
                judged.write(f"{query} 0 D{at} {rng.choice((0, 0, 1, 2))}\n")
            scores = sorted((rng.uniform(0, 30) for _ in range(depth)), reverse=True)
            for rank, (at, score) in enumerate(zip(pool, scores, strict=False), 1):
                ranked.write(f"{query} Q0 D{at} {rank} {score:.4f} stored\n")
    return qrels, run


def registry(folder: Path, format: str, source: Path, config: str = "") -> Path:
    """Make a registry that holds the source, frozen as the suite `bench`."""
    (folder / "redbench.toml").write_text(config)
    redbench(folder, "import", format, source, "--suite", "bench", *options(PROVENANCE))
    redbench(folder, "freeze", "bench", "--partition", "development")
    return folder


def subfolder(parent: Path, *parts: object) -> Path:
    folder = parent / "-".join(map(str, parts))
    folder.mkdir()
    return folder

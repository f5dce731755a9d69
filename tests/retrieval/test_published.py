"""Published figures, reproduced through import, freeze and run."""

import json

import pytest

import redbench

PROVENANCE = ("--source", "public", "--licence", "see its source", "--labelled-by", "its makers")
TREC_NAMES = {"map": "map", "recip_rank": "mrr", "Rprec": "r_precision", "ndcg": "ndcg"}
TREC_FAMILIES = {"P": "precision", "recall": "recall", "success": "success", "ndcg_cut": "ndcg"}


def load(project, format, path, *options, settings=""):
    project.cli("import", format, path, "--suite", "public", *PROVENANCE, *options)
    suite = project.root / "cases/public/suite.toml"
    suite.write_text(settings + suite.read_text())
    project.cli("freeze", "public", "--partition", "development")


def figures(project, subject, answers=None, format="trec"):
    """Return the suite's figures. The run is left in `project.run`."""
    if answers:
        keys = f'task = "retrieval"\nanswers = "{answers.name}"\nanswers_format = "{format}"\n'
        (project.root / answers.name).write_bytes(answers.read_bytes())
        project.write("redbench.toml", f"[subjects.{subject}]\n{keys}")
    project.run = project.json("run", "--suite", "public", "--subject", subject)["run"]
    [row] = project.read_json(f"{project.run}/accuracy.json")["rows"]
    return {name: figure.get("value") for name, figure in row["metrics"].items()}


@pytest.mark.parametrize(
    ("expected", "qrels", "run", "level", "lines"),
    [
        ("out.test.a", "qrels.test", "results.test", 1, 34),
        ("out.test.aq", "qrels.test", "results.test", 1, 4 * 34),
        ("out.test", "qrels.test.with-comments", "results.test", 1, 12),
        ("out.test.aqc", "qrels.test", "results.trunc", 1, 4 * 34),
        ("out.test.aql", "qrels.rel_level", "results.test", 2, 4 * 34),
    ],
)
def test_trec_evals_expected_files(project, test_data, expected, qrels, run, level, lines):
    folder = test_data / "trec-eval"
    settings = f"relevant_grade = {level}\ncutoffs = [1, 5, 10, 15, 20, 30, 100, 200, 500, 1000]\n"
    load(project, "trec", folder / qrels, settings=settings)
    ours, theirs = {"all": figures(project, "stored", folder / run)}, {}
    ours |= {trial.case: trial.counts for trial in redbench.load(project.run).trials()}
    for measure, topic, value in map(str.split, (folder / expected).read_text().splitlines()):
        family, _, k = measure.rpartition("_")
        name = f"{TREC_FAMILIES[family]}@{k}" if family in TREC_FAMILIES else None
        if name := TREC_NAMES.get(measure, name):
            theirs[topic, name] = float(value)
    assert len(theirs) == lines
    found = {(topic, name): ours[topic].get(name, 0) for topic, name in theirs}
    assert found == pytest.approx(theirs, abs=0.0000501)


def test_scifact(project, test_data):
    folder = test_data / "beir-scifact"
    load(project, "beir", folder, "--qrels", "test")
    stored = figures(project, "stored", folder / "bm25-top100.run")
    assert [stored[name] for name in ("ndcg@10", "map", "mrr", "precision@10", "recall@100")] == (
        pytest.approx([0.680169, 0.639872, 0.648603, 0.089333, 0.912667], abs=1e-6)
    )
    assert figures(project, "bm25")["ndcg@10"] >= 0.65


@pytest.mark.parametrize(
    ("samples", "run"),
    [
        ("benchmark/v0_1/samples.jsonl", "eval/v0_1/lexical"),
        (None, "eval/v1_1_candidate_filter_ablation/lexical_code_only"),
    ],
)
def test_agent_retrieval_bench(project, test_data, samples, run):
    folder = test_data / "agent-retrieval-bench"
    details = folder / f"{run}_details.jsonl"
    load(project, "arb", folder / samples if samples else details)
    ours = figures(project, "stored", details, "arb")
    published = json.loads((folder / f"{run}_summary.json").read_text())["metrics"]["overall"]
    for k in (5, 10, 20):
        assert ours[f"recall@{k}"] == pytest.approx(published[f"Recall@{k}"], abs=1e-6)

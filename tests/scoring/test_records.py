import json
from pathlib import Path

import jsonschema
import pytest
from pipelines import CASES, metrics, set_up, trials

from redbench.scoring.speed import progress_samples
from redbench.tasks.bench import Event, Reply

DRIFTING = """
    repeat = open("seen.log").read().count(text)
    names = [["Ilse Brandt", "Bo"], ["Brandt", "Bo"], ["Ilse Brandt", "Bo", "Cy"]][repeat - 1]
"""


def test_stability_worked_by_hand(project):
    set_up(project, DRIFTING, cases={"one": CASES["one"]})
    found = metrics(project.json("run", "--repeats", "3"), "stability")
    assert found["jaccard"]["value"] == 1 / 4
    assert (found["always"], found["sometimes"]) == ({"value": 1}, {"value": 3})
    assert found["pairwise_jaccard"]["value"] == pytest.approx((1 / 3 + 2 / 3 + 1 / 4) / 3)
    assert found["naming_drift"] == {"value": 1 / 4}
    assert found["relation_jaccard"] == {"not_observed": "nothing was ever found"}


def test_one_repeat_shows_no_stability(project):
    set_up(project)
    assert "one repeat" in metrics(project.json("run"), "stability")["jaccard"]["not_observed"]


def test_a_failed_repeat_lowers_stability(project):
    set_up(project, "assert open('seen.log').read().count('Ada') != 2 or 'Ada' not in text")
    assert metrics(project.json("run", "--repeats", "2"), "stability")["jaccard"]["value"] == 3 / 5


def test_intervals_are_clustered_by_group(project):
    set_up(project, cases={name: case | {"group": "story"} for name, case in CASES.items()})
    row = project.json("run")["accuracy"]["rows"][0]
    assert row["metrics"]["entity_f1"]["n"] == 1
    assert row["slices"]["entity_type=person"]["counts"]["entity_correct"] == 3


def test_phases_and_gaps():
    events = [Event(1, {"phase": "read"}), Event(3, {"entities": 2}), Event(4, {"phase": "merge"})]
    assert progress_samples([Reply(wall_s=9, events=tuple(events))]) == {
        "phase_s:read": [3],
        "phase_s:merge": [5],
        "progress_gap_s": [2, 1],
    }


def test_progress_is_measured_only_where_it_is_reported(project):
    set_up(project, "if 'Ada' in text: progress(phase='read'); progress(entities=1)")
    done = project.json("run")
    speed = metrics(done, "speed")
    assert [speed[name]["n"] for name in ("phase_s:read", "first_entity_s", "chars_per_s")] == [
        1,
        1,
        3,
    ]
    assert "not_observed" in speed["progress_gap_s"]
    assert len(trials(done["run"])[0]["samples"]["progress_gap_s"]) == 1


@pytest.mark.parametrize(
    ("gates", "body", "arguments", "verdict"),
    [
        ("entity_recall = { min = 0.75 }", "", [], "PASS"),
        ("entity_recall = { min = 0.76 }", "", [], "FAIL"),
        ('entity_recall = { min = 0.75, bound = "low" }', "", [], "FAIL"),
        ("trial_wall_s = { max = 600 }", "", [], "PASS"),
        ("relation_f1 = { min = 0 }", "", [], "NOT_RUN"),
        ("jaccard = { min = 0.5 }", "", [], "NOT_RUN"),
        ("jaccard = { min = 0.5 }", "", ["--repeats", "2"], "PASS"),
        ("relation_f1 = { min = 0 }, entity_f1 = { min = 1 }", "", [], "FAIL"),
        ("entity_recall = { min = 0.1 }", "", ["--limit", "1"], "NOT_RUN"),
        ("entity_recall = { min = 0.1 }", "assert 'Cy' not in text", [], "FAIL"),
    ],
)
def test_gates(project, gates, body, arguments, verdict):
    set_up(project, body, extra=f"gates = {{ {gates} }}")
    done = project.json("run", *arguments, exit=0 if verdict == "PASS" else 1)
    assert project.read_json(f"{done['run']}/gates.json")["rows"][0]["verdict"] == verdict


def test_a_manifest_may_allow_a_share_of_failures(project):
    extra = "gates = { entity_recall = { min = 0.1 } }\nmax_failed_share = 0.34"
    set_up(project, "assert 'Cy' not in text", extra=extra)
    assert project.json("run")["gates"]["rows"][0]["verdict"] == "PASS"


def test_a_scorer_failure_is_not_charged_to_the_subject(project, monkeypatch):
    set_up(project)
    with monkeypatch.context() as patch:
        broken = lambda self, case, answer: 1 / ("Cy" not in case.text) < 0  # noqa: E731
        patch.setattr("redbench.tasks.extraction.task.Extraction.is_blank", broken)
        done = project.json("run", exit=1)
    assert done["accuracy"]["rows"][0]["failures"] == {"scorer": 1}
    assert "incomplete" in metrics(done, "accuracy")["entity_f1"]["not_observed"]
    mended = project.json("rescore", done["run"])
    assert metrics(mended, "accuracy")["entity_f1"]["value"] == pytest.approx(2 / 3)


def test_every_file_of_a_run_meets_its_schema(project):
    set_up(project, extra="gates = { entity_f1 = { min = 0.1 } }")
    folder = Path(project.json("run", "--repeats", "2")["run"])
    documents = [json.loads(path.read_text()) for path in folder.glob("*.json")]
    documents += [json.loads(path.read_text().splitlines()[0]) for path in folder.rglob("*.jsonl")]
    assert len(documents) == 9
    for document in documents:
        validator = jsonschema.Draft202012Validator(project.json("schema", document["profile"]))
        validator.validate(document)
        assert not validator.is_valid(document | {"extra": 1})
    for profile in project.json("schema")["profiles"]:
        jsonschema.Draft202012Validator.check_schema(project.json("schema", profile))


def test_a_record_is_closed_to_other_metrics(project):
    set_up(project)
    path = Path(project.json("run")["run"]) / "speed.json"
    path.write_text(path.read_text().replace('"cpu_s"', '"entity_f1"'))
    assert "this profile has no entity_f1" in project.cli("show", exit=2).stderr

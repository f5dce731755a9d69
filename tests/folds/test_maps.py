import hashlib
from collections import Counter
from pathlib import Path

import pytest

import redbench


def freeze(project, groups, partition=("development",)):
    cases = {f"c{n}": {"text": f"Text {n}.", "group": group} for n, group in enumerate(groups)}
    project.suite("s", cases)
    project.cli("freeze", "s", "--partition", *partition)


def test_the_digest_is_over_lines_in_the_order_of_groups(project):
    freeze(project, "zyazya")
    made = redbench.freeze_folds("s", groups={"A": ["z"], "B": ["y", "a"]})
    assert made.digest == hashlib.sha256(b"B\ta\nB\ty\nA\tz\n").hexdigest()


def test_drawn_folds_are_even_in_cases_and_follow_the_seed(project):
    groups = "aaaaaabbbcccdefghijk"
    freeze(project, groups)
    drawn = []
    for seed in (0, 0, 1):
        drawn.append(redbench.freeze_folds("s", seed=seed).groups)
        Path("results/folds/s/map-1.json").unlink()
        assert Counter(drawn[-1][group] for group in groups) == {"A": 10, "B": 10}
    assert drawn[0] == drawn[1] != drawn[2]


def test_a_map_grows_with_its_suite_and_no_group_moves(project):
    freeze(project, "abcd")
    first = redbench.freeze_folds("s")
    assert redbench.freeze_folds("s", seed=5) == first
    with pytest.raises(redbench.Refusal, match="a is frozen in the other fold"):
        redbench.freeze_folds("s", groups={"A" if first.groups["a"] == "B" else "B": ["a"]})
    freeze(project, "abcdef")
    assert "no fold has e, f" in project.cli("run", "--fold", "A", exit=1).stderr
    second = redbench.freeze_folds("s", seed=7)
    assert second.revision == 2
    assert first.groups.items() < second.groups.items()
    freeze(project, [name for name, fold in second.groups.items() if fold == "B"])
    assert "no case of fold A is left" in project.cli("run", "--fold", "A", exit=1).stderr


def test_equal_inputs_share_a_fold(project):
    texts = ["One.", "ONE.", "Two.", "Three."]
    project.suite("s", {f"c{n}": {"text": text} for n, text in enumerate(texts)})
    project.cli("freeze", "s", "--partition", "development")
    with pytest.raises(redbench.Refusal, match="c0, c1 share an input"):
        redbench.freeze_folds("s", groups={"A": ["c0"], "B": ["c1"]})
    made = redbench.freeze_folds("s", groups={"A": ["c0"]})
    assert made.groups == {"c0": "A", "c1": "A", "c2": "B", "c3": "B"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('A = ["a"]\nB = ["a"]', "a is in both A and B"),
        ('A = ["x"]', "the suite has no group x"),
        ('C = ["a"]', "unknown field"),
        ('A = "a"', "expected a list"),
        ('A = ["a", "b"]', "fold B would be empty"),
    ],
)
def test_a_bad_map(project, text, message):
    freeze(project, "ab")
    project.write("map.toml", text)
    assert message in project.cli("folds", "freeze", "s", "--map", "map.toml", exit=2).stderr
    assert not Path("results/folds").exists()


def test_what_has_no_folds(project):
    freeze(project, "ab", ("held-out", "--target-version", "1"))
    assert "divide a development suite" in project.cli("folds", "freeze", "s", exit=1).stderr
    assert "rests on accuracy" in project.cli("folds", "freeze", "ingestion-smoke", exit=1).stderr
    assert "no suite has folds" in project.cli("run", "--fold", "A", exit=1).stderr
    assert "news has no folds" in project.cli("folds", "show", "news", exit=1).stderr
    with pytest.raises(redbench.InputError, match="expected A or B"):
        redbench.run(fold="C")

"""The rule that reads a trial, and the counts beneath it."""

import pytest

import redbench
from redbench.scoring.compare.record import Change, verdict_of
from redbench.scoring.paired import read
from redbench.tasks.registration import Registration
from redbench.tasks.review.model import Answer, ReviewCase
from redbench.tasks.review.scorer import count


def change(first, second, low, high, higher_is_better=False):
    verdict = verdict_of(low, high, higher_is_better)
    figures = {"first": first, "second": second, "difference": second - first}
    return Change(**figures, low=low, high=high, verdict=verdict, n=30, method="given")


GAIN = change(0.5, 0.3, -0.32, -0.08)


@pytest.mark.parametrize(
    ("effect", "precision", "bound", "reading", "reason"),
    [
        (GAIN, None, "point", "met", "the estimate reaches"),
        (change(0.5, 0.4, -0.15, -0.05), None, "point", "met", "reaches"),
        (change(0.5, 0.41, -0.2, -0.01), None, "point", "real but under target", "misses"),
        (GAIN, None, "low", "real but under target", "weaker end misses"),
        (change(0.5, 0.3, -0.3, -0.1), None, "low", "met", "weaker end reaches"),
        (change(0.5, 0.3, -0.4, 0), None, "point", "compatible with zero", "holds the target"),
        (change(0.5, 0.5, -0.05, 0.05), None, "point", "compatible with zero", "rules out the"),
        (change(0, 0, -0.1, 0.1), None, "point", "compatible with zero", "nothing to improve"),
        (change(0.5, 0.7, 0.1, 0.3), None, "point", "worse", "missed_evidence rose"),
        (change(0.5, 0.1, None, None), None, "point", "not estimable", "no interval"),
        (GAIN, change(0.5, 0.4, -0.15, -0.05, True), "point", "met", "reaches"),
        (GAIN, change(0.08, 0.01, -0.1, -0.02, True), "point", "worse", "precision fell by 88%"),
        (GAIN, change(0.5, 0.3, -0.5, 0.1, True), "point", "not estimable", "citing more"),
    ],
)
def test_reading(effect, precision, bound, reading, reason):
    terms = Registration(control="a", treatment="b", target=0.2, bound=bound)
    found, why = read(terms, effect, precision)
    assert found == reading
    assert reason in why


def test_failures_of_the_control_cannot_make_a_gain(project, trial, ferry):
    trial.import_git(ferry.path, "--limit", 20)
    path = project.root / "cases/changes/suite.toml"
    path.write_text(path.read_text().replace("= 0.05", "= 0.5"))
    trial.register()
    trial.arms(old="grep " + " ".join(f"part{n}" for n in range(10, 20)), new="grep")
    project.cli("freeze", "changes", "--partition", "development")
    (row,) = redbench.run().records["paired"].rows
    effect = row.differences["missed_evidence"]
    assert (row.control_failed, effect.first, effect.second) == (10, 0.5, 0)
    assert effect.low < -0.5 and effect.high > 0
    assert (row.reading, row.reason[:22]) == ("compatible with zero", "the interval holds zer")
    assert "10 failed lanes missed everything" in project.cli("show").output

    (compared,) = redbench.compare().rows
    change = compared.metrics["missed_evidence"]
    assert (change.low, change.high, change.verdict) == (effect.low, effect.high, "inconclusive")
    change = redbench.compare(":new", ":old").rows[0].metrics["missed_evidence"]
    assert (change.difference, change.low, change.high) == (0.5, -effect.high, -effect.low)
    assert "new against old: COMPATIBLE WITH ZERO" in project.cli("compare").output


def test_a_control_that_cites_nothing_gives_no_gain(project, trial, ferry):
    trial.pilot(ferry, "--limit", 8, old="names", new="grep")
    (row,) = redbench.run().records["paired"].rows
    assert (row.reading, row.reason[:25]) == ("not estimable", "the control cited nothing")
    (compared,) = redbench.compare().rows
    change = compared.metrics["missed_evidence"]
    assert change.high < 0
    assert (compared.registered.reading, change.verdict) == ("not estimable", "inconclusive")


CASE = ReviewCase(patch="@@ -1 +1 @@\n-a\n+@@ -\n" * 4, evidence=("t/a.py", "t/b#1.py"))


@pytest.mark.parametrize(
    ("citations", "missed", "found", "cited"),
    [
        (None, 1, 0, 0),
        (("t/a.py", "t/b#1.py"), 0, 2, 2),
        (("./t/a.py:12", "t/a.py::test_x", "t/a.py#L3", " t/a.py:3-9"), 0.5, 1, 1),
        (("x", "y", "t/a.py", "t/b#1.py"), 0.5, 1, 4),  # the fourth is past the limit
    ],
)
def test_citations(citations, missed, found, cited):
    counts = count(CASE, Answer(citations=citations), {}, limit=3)
    assert counts == {"reviews": 1, "missed_share": missed, "found": found, "cited": cited}


def test_what_a_subject_reports_of_hunks_is_held_to_the_patch():
    answer = Answer(cited_hunks=9, mechanical_hunks=1, wrong_verifier_failures=2)
    counts = count(CASE, answer, {}, limit=3)
    names = ("hunks", "cited_hunks", "verified", "wrongly_failed")
    assert [counts[name] for name in names] == [3, 3, 1, 1]
    with pytest.raises(ValueError, match="cited_hunks: expected 0 or more"):
        Answer(cited_hunks=-1)


def test_reported_shares_stand_beside_the_difference(project, trial, ferry):
    trial.pilot(ferry, "--limit", 2, old="grep", new="grep")
    subjects = {
        "old": lambda request: {"citations": ["README"]},
        "new": lambda _: {"citations": ["README"], "cited_hunks": 1, "wrong_verifier_failures": 0},
    }
    redbench.run(subjects=subjects)
    printed = " ".join(project.cli("show").output.split())
    assert "citable_share - 1.000 - wrong_verifier_failures - 0.000 -" in printed

import pytest

import redbench


def test_a_paired_trial_is_shown_by_its_reading_and_not_by_rank(project, trial, ferry):
    trial.pilot(ferry, old="names", new="grep")
    redbench.run()
    report = redbench.show()
    for form in ("text", "markdown", "html"):
        assert "Reading: MET" in report.render(form)
        assert "Leaderboard" not in report.render(form)
    assert 'name="meets its registered target against old"' in report.render("junit")
    (effect,) = (row for row in report.rows() if row["metric"] == "difference:missed_evidence")
    assert effect["value"] == pytest.approx(-0.75)
    (board,) = report.leaderboard.boards
    assert [place.label for place in board.places] == ["new", "old"]
    assert "Lower missed_evidence is better." in redbench.show("results").render()

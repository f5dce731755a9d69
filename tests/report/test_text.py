import pytest
from pipelines import set_up

import redbench
from redbench.records.values import Estimate
from redbench.report.figures import duration, share, size
from redbench.report.table import Table, as_markdown, as_text


def test_run_ends_with_three_tables_that_show_repeats(project):
    long_plan = (
        "[plans.p]\nsweep = { a_rather_long_parameter = ['a fairly long value', 'another'] }"
    )
    set_up(project, config=long_plan)
    printed = project.cli("run", "p", "--repeats", "2").stdout
    titles = [line.split()[0].rstrip(":") for line in printed.split("\n\n")]
    assert titles[:4] == ["Run", "Speed", "Stability", "Accuracy"]
    assert max(map(len, printed.splitlines())) <= 80
    again = project.cli("show").stdout
    assert [table for table in printed.split("\n\n")[1:4] if table not in again] == []
    assert "entity_type=person" in project.cli("show", "--details").stdout


def test_a_case_shows_what_was_missed_and_invented(project):
    set_up(project)
    assert "no run yet" in project.cli("show", exit=2).stderr
    project.cli("run", "--repeats", "2")
    lines = [line.split() for line in project.cli("show", "--case", "three").stdout.splitlines()]
    assert ["mine,", "repeat", "1,", "2"] in lines
    assert [line[:2] for line in lines[-2:]] == [["missed", "de"], ["invented", "Vries"]]
    assert "no case 'nine'" in project.cli("show", "--case", "nine", exit=2).stderr
    assert "no run has this" in project.cli("show", "nine", exit=2).stderr


def test_text_stays_text():
    table = Table("", ["name", "n"], [["\x1b[2J[red]<b>|@me", "1"], ["東京", "22"]])
    assert as_text(table).splitlines() == [
        "name                  n",
        "\\x1b[2J[red]<b>|@me   1",
        "東京                 22",
    ]
    assert "| \\\\x1b\\[2J\\[red\\]\\<b\\>\\|@\u2060me | 1 |" in as_markdown(table)


def test_an_interval_is_spelt_so_that_it_holds_its_value():
    def spelt(value, low, high):
        return share(Estimate(value=value, low=low, high=high, n=9, method="any"))

    assert spelt(0.947, 0.6303, 0.9987) == "0.947 (.63-1)"
    assert spelt(0.837, 0.8358, 0.8384) == "0.837 (.836-.838)"
    assert spelt(0.999, 0.9981, 0.9999) == "0.999 (.998-1)"


def test_units():
    assert list(map(duration, (2e-5, 0.0009996, 0.25, 61.23, 4000.2))) == [
        "20 us",
        "1 ms",
        "250 ms",
        "61.2 s",
        "4,000 s",
    ]
    assert list(map(size, (12, 1000, 5 * 2**20))) == ["12 B", "0.977 KiB", "5 MiB"]


def test_kinds_of_failure_past_the_first_five_are_counted(project):
    set_up(project, "raise ValueError", config="[plans.p]\nsweep = { n = [1, 2, 3, 4, 5, 6, 7] }")
    assert "and 2 more kinds" in project.cli("run", "p", "--limit", "1", exit=1).stdout


def test_show_says_what_it_takes(project):
    with pytest.raises(redbench.InputError, match="or a claim, not Audit"):
        redbench.show(redbench.audit())

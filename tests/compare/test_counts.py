import pytest

from redbench.scoring.compare.accuracy import PairedCounts, compare_counts
from redbench.tasks.task import Metric

F1 = Metric("f1", {"correct": 2}, {"gold": 1, "predicted": 1})
MISSES = Metric("misses", {"misses": 1}, None, share=False, higher_is_better=False)


def test_only_the_listed_cases_are_compared():
    first = {f"c{n}": {"correct": 1, "gold": 2, "predicted": 2} for n in range(40)}
    second = {f"c{n}": {"correct": 2 * (n < 20), "gold": 2, "predicted": 2} for n in range(40)}
    early, late = (
        compare_counts([F1], first, second, {f"c{n}": n for n in fold})["f1"]
        for fold in (range(20), range(20, 40))
    )
    assert (early.difference, early.verdict, early.n) == (0.5, "better", 20)
    assert (late.difference, late.verdict) == (-0.5, "worse")


def test_cases_of_one_group_count_once():
    first = {f"c{n}": {"correct": 0, "gold": 1} for n in range(40)}
    second = {f"c{n}": {"correct": 1, "gold": 1, "predicted": 1} for n in range(40)}
    change = compare_counts([F1], first, second, {f"c{n}": n % 4 for n in range(40)})["f1"]
    assert (change.difference, change.verdict, change.low) == (1, "inconclusive", None)
    assert change.reason == "an interval needs at least 6 groups, not 4"


def test_a_total_stays_a_total_and_fewer_faults_are_better():
    first = {f"c{n}": {"misses": 2 + n % 2} if n < 20 else {} for n in range(30)}
    second = {f"c{n}": {"misses": 0} if n < 20 else {} for n in range(30)}
    changes = compare_counts([MISSES, F1], first, second, {f"c{n}": n for n in range(30)})
    change = changes.pop("misses")
    assert (change.first, change.second, change.n) == (pytest.approx(50), 0, 20)
    assert change.low < -50 < change.high < 0
    assert change.verdict == "better"
    assert changes == {}


def test_inventing_something_where_there_is_nothing_is_a_loss():
    counts = PairedCounts({"a": {}, "b": {}}, {"a": {"predicted": 1}, "b": {}}, {"a": 0, "b": 1})
    better, worse = counts.moved([F1])
    assert better == ()
    assert [(case.case, case.first, case.second) for case in worse] == [("a", None, 0)]

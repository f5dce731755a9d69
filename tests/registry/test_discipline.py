import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from registry.steps import (
    OTHER,
    SECRET,
    SUBJECTS,
    THIRD,
    begin,
    develop,
    edit,
    finish,
    hold,
    load,
    outcomes,
    snapshot,
    texts,
)

from redbench.records.errors import Refusal
from redbench.registry.differences import suite_differences
from redbench.registry.frozen import load_frozen
from redbench.registry.layout import Registry, find_registry
from redbench.registry.ledger import Archive, read_ledger
from redbench.registry.observation import check_unobserved, observe, resume_observation


@pytest.fixture
def held(project):
    project.suite("h", texts(a=SECRET), extra="gates = { entity_f1 = { min = 0.9 } }")
    hold(project, "h")
    return project


def check(name="h"):
    check_unobserved(find_registry(), load(name))


def resume(run="run-1", subjects=SUBJECTS, trials=0):
    resume_observation(find_registry(), load("h"), run_digest=run, subjects=subjects, trials=trials)


def the_hold():
    (found,) = Archive(find_registry()).history.holds.values()
    return found


def differences(name="h"):
    registry = find_registry()
    found = suite_differences(registry, name, read_ledger(registry))
    return [(one.kind, one.message) for one in found]


def test_a_held_suite_needs_a_version_and_is_frozen_once(held):
    assert "--target-version" in held.cli("freeze", "h", "--partition", "challenge", exit=2).stderr
    before = snapshot(held.root)
    assert "happens once" in hold(held, "h", exit=1).stderr
    assert "give it its first run" in develop(held, "h", exit=1).stderr
    assert snapshot(held.root) == before
    shutil.rmtree(held.root / "results")
    assert "the ledger has no such freeze" in develop(held, "h", exit=1).stderr
    with pytest.raises(Refusal, match="the ledger has no freeze"):
        check()
    held.cli("retire", "h", "--reason", "lost its ledger")
    assert load("h").partition == "development"
    held.suite("again", texts(a=SECRET))
    assert "already exposed in h" in hold(held, "again", exit=1).stderr


def test_an_input_is_known_under_any_id_gold_or_spelling(held):
    held.suite("copy", {"z": {"text": f"  {SECRET.upper()}\n"}})
    assert "case z is already held out in h" in hold(held, "copy", exit=1).stderr
    refusal = develop(held, "copy", exit=1).stderr
    assert "that h holds out" in refusal and "quorvath" not in refusal.lower()


def test_exposure_outlives_its_suite_and_git_clean(project):
    project.commit()
    project.suite("d", texts(a=SECRET))
    develop(project, "d")
    project.git("clean", "-xfd")
    project.suite("h", texts(b=SECRET))
    assert "case b was already exposed in d" in hold(project, "h", exit=1).stderr


def test_a_first_run_from_start_to_development(held):
    frozen_digest, before = load("h").digest, snapshot(held.root)
    check()
    assert snapshot(held.root) == before
    suite = begin("h")
    assert (load("h").state, load("h").partition) == ("unfinished", "held-out")
    assert "--resume" in develop(held, "h", exit=1).stderr
    resume(trials=3)
    finish(suite, passed=False)

    after = load("h")
    first = after.manifest.first_observation
    assert (after.digest, after.partition, differences()) == (frozen_digest, "development", [])
    assert (first.subjects, first.result) == (SUBJECTS, "results/first-run/h")
    assert (first.resumed, first.passed) == (1, {"mine": False})
    before = snapshot(held.root)
    for again in (check, resume, lambda: begin("h", "run-2"), lambda: finish(suite)):
        with pytest.raises(Refusal, match="already observed"):
            again()
    assert snapshot(held.root) == before

    held.suite("h", texts(a=SECRET, b=OTHER))
    develop(held, "h")
    assert (load("h").manifest.first_observation, differences()) == (first, [])
    with pytest.raises(Refusal, match="frozen as development"):
        check()


def test_only_the_same_run_resumes(held):
    held.write("results/first-run/h/run.json", "{}")
    with pytest.raises(Refusal, match="a first run has begun"):
        check()
    resume(trials=5)  # killed before it observed
    assert the_hold().state == "unfinished"
    with pytest.raises(Refusal, match="another run"):
        resume(run="run-2", trials=5)
    with pytest.raises(Refusal, match="other subjects"):
        resume(subjects={"mine": "identity-2"}, trials=5)
    with pytest.raises(Refusal, match="had 5 trials and now has 4"):
        resume(trials=4)


def test_git_clean_and_reset_give_no_second_run(held):
    held.commit()
    finish(begin("h"))
    held.git("reset", "--hard")
    held.git("clean", "-xfd")
    for again in (check, lambda: resume(run="run-2")):
        with pytest.raises(Refusal, match="already observed"):
            again()
    develop(held, "h")
    assert [event.kind for event in read_ledger(find_registry()).events.values()] == [
        "held",
        "observed",
        "finished",
        "exposed",
    ]


def test_a_clone_finds_an_observation_on_another_branch(project, tmp_path, monkeypatch):
    project.write("sub dir/redbench.toml", "")
    project.suite("h", texts(a=SECRET))
    shutil.move(project.root / "cases", project.root / "sub dir")
    monkeypatch.chdir("sub dir")
    hold(project, "h")
    project.commit()
    project.git("switch", "-c", "trial")
    finish(begin("h"))
    project.commit()
    project.git("switch", "main")
    project.git("clone", "-c", "core.autocrlf=true", ".", tmp_path / "clone")
    monkeypatch.chdir(tmp_path / "clone" / "sub dir")
    assert (read_ledger(find_registry()).faults, differences()) == ((), [])
    with pytest.raises(Refusal, match="already observed"):
        check()


def test_one_of_many_worktrees_observes(held, tmp_path):
    held.commit()
    held.git("worktree", "add", tmp_path / "tree")
    registries = [Registry(held.root), Registry(tmp_path / "tree")] * 3
    suites = [load_frozen(registry, "h") for registry in registries]

    def attempt(index):
        try:
            observe(registries[index], suites[index], run_digest=str(index), subjects=SUBJECTS)
        except Refusal:
            return False
        return True

    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(attempt, range(6))) == 1


def test_clones_merge_without_conflict_and_an_overlap_then_stops_both(project, tmp_path):
    project.commit()
    project.git("clone", ".", tmp_path / "clone")
    project.suite("h", texts(a=SECRET))
    hold(project, "h")
    project.commit()
    other = type(project)(tmp_path / "clone")
    other.suite("d", texts(b=SECRET))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(other.root)
        develop(other, "d")
    other.commit()
    project.git("pull", "--no-rebase", "--no-edit", other.root, "main")
    assert read_ledger(find_registry()).faults == ()
    with pytest.raises(Refusal, match="that h holds out"):
        load("d")
    with pytest.raises(Refusal, match="1 of its cases were exposed in d"):
        check()
    project.cli("retire", "h", "--reason", "overlaps d")
    assert load("d").partition == "development"
    *parents, last = read_ledger(find_registry()).events.items()
    assert set(last[1].parents) == {key for key, _ in parents}


def test_errors_quote_nothing_of_an_unobserved_case(held):
    held.write("cases/h/cases.jsonl", '{"id": "a", "Quorvath": 1}')
    with pytest.raises(Refusal) as refusal:
        load("h")
    assert "cases.jsonl:1" in str(refusal.value) and "redbench retire h" in str(refusal.value)
    assert "Quorvath" not in f"{refusal.value}{differences()}{develop(held, 'h', exit=1).output}"


def test_edited_terms_and_a_renamed_suite_are_found(held):
    edit(held.root / "manifests/h.toml", '"held-out"', '"development"')
    edit(held.root / "manifests/h.toml", "0.9", "0.1")
    with pytest.raises(Refusal, match="redbench retire h"):
        load("h")
    assert differences() == [
        ("manifest-edited", "the manifest does not match its frozen digest"),
        ("manifest-edited", "partition in the manifest differs from the ledger's"),
        ("manifest-edited", "gates in the manifest differs from the ledger's"),
        ("suite-edited", "gates in suite.toml was changed"),
    ]
    (held.root / "manifests/h.toml").rename(held.root / "manifests/g.toml")
    with pytest.raises(Refusal, match="it was frozen as h"):
        load("g")


def test_a_renamed_held_suite_is_told_to_take_its_name_back(held):
    (held.root / "cases/h").rename(held.root / "cases/g")
    (held.root / "manifests/h.toml").rename(held.root / "manifests/g.toml")
    with pytest.raises(Refusal, match=r"frozen as h, .* rename its folder and manifest back"):
        load("g")


def test_an_edited_verdict_in_the_manifest_is_found(held):
    finish(begin("h"), passed=False)
    edit(held.root / "manifests/h.toml", "mine = false", "mine = true")
    assert differences() == [
        ("manifest-stale", "first_observation in the manifest differs from the ledger's")
    ]


def test_a_lost_observation_shows_in_the_manifest(held):
    begin("h")
    next(held.root.glob("results/ledger/*observed*")).unlink()
    assert [kind for kind, _ in differences()] == ["manifest-unanchored"]
    with pytest.raises(Refusal, match="an event that the ledger lacks"):
        check()


@pytest.mark.parametrize("kind", ["event-edited", "event-missing"])
def test_a_damaged_ledger_stops_held_suites_until_it_is_disclosed(project, kind):
    for name, text in (("d", OTHER), ("h", SECRET), ("next", THIRD)):
        project.suite(name, texts(a=text))
    develop(project, "d")
    hold(project, "h")
    event = next(project.root.glob("results/ledger/*exposed*"))
    edit(event, "CC0", "CC1") if kind == "event-edited" else event.unlink()
    assert [fault.kind for fault in read_ledger(find_registry()).faults] == [kind]
    assert "restore it from git" in hold(project, "next", exit=1).stderr
    with pytest.raises(Refusal, match="restore it from git"):
        check()
    project.cli("retire", "d", "--reason", "its event is lost")
    check()


def test_retiring_an_unfinished_run_is_a_failed_attempt(held):
    suite = begin("h")
    assert "blank" in held.cli("retire", "h", "--reason", " ", exit=2).stderr
    held.suite("h", texts(a=SECRET, added=OTHER))
    assert held.json("retire", "h", "--reason", "the model is gone")["failed_attempt"] is True
    assert outcomes(the_hold()) == {"identity-1": False}
    with pytest.raises(Refusal, match="already retired"):
        finish(suite)
    assert "already retired" in held.cli("retire", "h", "--reason", "again", exit=1).stderr
    held.suite("next", texts(z=OTHER))
    assert "already exposed in h" in hold(held, "next", exit=1).stderr
    develop(held, "h")
    assert load("h").manifest.retired.reason == "the model is gone"
    assert "never held out" in held.cli("retire", "next", "--reason", "x", exit=1).stderr
    assert "there is no" in held.cli("retire", "none", "--reason", "x", exit=2).stderr


def test_an_upgraded_scorer_runs_and_both_versions_are_recorded(held, monkeypatch):
    pinned = load("h").scorer_version
    monkeypatch.setattr(type(load("h").task), "scorer_version", pinned + 1)
    begin("h")
    assert the_hold().held.terms.scorer_version == pinned
    assert the_hold().observations[0].scorer_version == pinned + 1


def test_near_duplicates_need_accepting_in_either_order(project):
    for name, word in (("before", "Mondays"), ("h", "Fridays"), ("after", "Fridays!")):
        project.suite(name, texts(a=THIRD.replace("Mondays.", word)))
    develop(project, "before")
    refusal = hold(project, "h", exit=1).stderr
    assert "case a resembles a in before" in refusal and "barometers" not in refusal
    hold(project, "h", "--accept-near-duplicates")
    assert the_hold().near_duplicates == 1
    assert "case a resembles a in h (100%)" in develop(project, "after", exit=1).stderr
    develop(project, "after", "--yes")
    assert the_hold().near_duplicates == 2

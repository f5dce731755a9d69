"""Paired trials from `import git` to the reading, with real retrievers as arms."""

import json

import pytest

import redbench


def reading(document):
    (row,) = document["paired"]["rows"]
    return row


def words(result):
    return " ".join(result.output.split())


def test_a_planted_effect_is_detected(project, trial, ferry):
    trial.pilot(ferry, old="names", new="grep")
    printed = words(project.cli("run"))
    row = reading(project.json("show"))
    effect = row["differences"]["missed_evidence"]
    # By name, 6 of the 24 tests are found. By content, all are.
    assert (effect["first"], effect["second"], effect["difference"]) == (0.75, 0, -0.75)
    assert -1 <= effect["low"] < -0.75 < effect["high"] < -0.4
    assert (effect["n"], effect["method"][:3]) == (24, "BCa")
    assert row["differences"]["precision"]["second"] == 1
    assert (row["reading"], row["metrics"]["reduction"]) == ("met", {"value": 1})
    assert "(a pilot, so development): new against old" in printed
    assert "missed_evidence 0.750 0.000 -0.750 (" in printed
    assert "Reading: MET" in printed
    (compared,) = project.json("compare", "--fail-on-regression")["rows"]
    assert compared["metrics"]["missed_evidence"]["verdict"] == "better"
    assert compared["registered"]["reading"] == "met"
    assert "comparison" not in project.json("run", "--limit", 5, exit=1)
    assert "gives no estimate: only part" in project.cli("compare", exit=1).output

    first = redbench.load(sorted((project.root / "results/runs").glob("2*"))[0])
    assert redbench.rescore(first).records["paired"] == first.records["paired"]
    leaders = [one.subject for one in first.trials() if one.position % 2 == 0]
    assert 4 < leaders.count("old") < 20


def test_no_effect_is_read_as_none(project, trial, ferry):
    trial.pilot(ferry, old="names", new="names")
    document = project.json("run", exit=1)
    row = reading(document)
    effect = row["differences"]["missed_evidence"]
    assert row["reading"] == "compatible with zero"
    assert effect["low"] < effect["difference"] == 0 < effect["high"]
    assert [problem["subject"] for problem in document["problems"]] == ["new"]


def test_failed_lanes_make_the_trial_invalid_and_it_is_kept(project, trial, ferry):
    trial.import_git(ferry.path)
    trial.register()
    trial.arms(old="names part7 part8", new="grep")
    project.cli("freeze", "changes", "--partition", "held-out", "--target-version", "2")
    run = ("run", "--suite", "changes", "--partition", "held-out", "--yes")
    printed = words(project.cli(*run, exit=1))
    assert "There is no estimate" in printed
    assert "INVALID; old failed 2 of 24 lanes, and max_failed_share is 0.05" in printed
    assert "-0.750" not in printed
    (row,) = project.read_json("results/first-run/changes/paired.json")["rows"]
    assert (row["reading"], row["partition"], "differences" in row) == (
        "invalid",
        "held-out",
        False,
    )
    assert "invalid" in words(project.cli("compare", "changes", exit=1))
    trial.arms(old="names", new="grep")
    project.cli(*run, exit=1)
    assert project.read_json("results/first-run/changes/paired.json")["rows"] == [row]


def test_citing_everything_does_not_win(project, trial, ferry):
    trial.import_git(ferry.path)
    path = project.root / "cases/changes/suite.toml"
    path.write_text("limit = 30\n" + path.read_text())
    trial.register()
    trial.arms(old="names", new="everything")
    project.cli("freeze", "changes", "--partition", "development")
    row = reading(project.json("run", exit=1))
    assert row["differences"]["missed_evidence"]["second"] == 0
    assert row["differences"]["precision"]["second"] == pytest.approx(1 / 24)
    assert (row["reading"], row["reason"][:21]) == ("worse", "precision fell by 96%")
    (compared,) = project.json("compare", "--fail-on-regression", exit=1)["rows"]
    assert compared["metrics"]["missed_evidence"]["verdict"] == "inconclusive"
    assert compared["regressions"][-1].startswith("the trial reads worse")


def test_a_pilot_is_development_forever(project, trial, ferry):
    trial.pilot(ferry, "--limit", 6, old="names", new="grep")
    ferry.git("clone", ".", str(project.root.parent / "another"))
    trial.import_git(project.root.parent / "another", suite="again")
    path = project.root / "cases/again/suite.toml"
    path.write_text('prompt = "Look closely."\n' + path.read_text())
    trial.register(suite="again")
    refused = project.cli(
        "freeze", "again", "--partition", "held-out", "--target-version", "2", exit=1
    )
    assert refused.output.count("was already exposed in changes") == 6


@pytest.mark.parametrize(
    ("options", "exit", "message"),
    [
        (["--subject", "new"], 1, "registered with the arms old and new"),
        (["--subject", "old", "--subject", "new", "--subject", "cite-stem"], 1, "exactly those"),
        (["--repeats", 3], 1, "registered with repeats = 1"),
        (["sweep"], 1, "use no plan with a sweep"),
        (["--suite", "changes", "--suite", "harbour"], 2, "run it alone with --suite changes"),
    ],
)
def test_a_run_on_other_terms_is_refused(project, trial, ferry, options, exit, message):
    trial.pilot(ferry, "--limit", 2, old="names", new="grep")
    with (project.root / "redbench.toml").open("a") as file:
        file.write("[plans.sweep]\nsweep = { depth = [1, 2] }\n")
    assert message in words(project.cli("run", *options, exit=exit))
    assert not list(project.root.glob("results/runs/2*"))


def test_the_registration_is_frozen(project, trial, ferry):
    trial.pilot(ferry, "--limit", 2, old="names", new="grep")
    path = project.root / "cases/changes/suite.toml"
    path.write_text(path.read_text().replace("target = 0.2", "target = 0.01"))
    assert "registration" in project.cli("run", exit=1).output


def test_the_registration_sets_the_arms_repeats_and_order(project, trial, ferry):
    extra = "repeats = 2\nseed = 7\n"
    trial.pilot(ferry, "--limit", 2, extra=extra, spare="names", new="grep", old="grep")
    results = redbench.run()
    assert [(arm.subject, arm.repeats) for arm in results.run.arms] == [("old", 2), ("new", 2)]
    assert results.run.options.order_seed == 7
    (row,) = results.records["paired"].rows
    assert (row.reading, row.reason) == (
        "not estimable",
        "an interval needs at least 6 groups, not 2",
    )
    (part,) = redbench.run(limit=1).records["paired"].rows
    assert (part.reason, part.differences) == ("only part of the registered lanes were run", {})


def test_a_default_run_of_several_suites_leaves_the_trial_out(project, trial, ferry):
    trial.pilot(ferry, "--limit", 2, old="grep", new="grep")
    trial.import_git(ferry.path, "--limit", 1, suite="plain")
    project.cli("freeze", "plain", "--partition", "development")
    done = project.cli("run", "--json")
    assert "left out: suite changes is a paired trial" in done.stderr
    assert {row["suite"] for row in json.loads(done.stdout)["accuracy"]["rows"]} == {"plain"}


def test_a_held_out_trial_too_small_to_read_is_not_spent(project, trial, ferry):
    trial.import_git(ferry.path, "--limit", 3)
    trial.register()
    trial.arms(old="names", new="grep")
    project.cli("freeze", "changes", "--partition", "held-out", "--target-version", "2")
    refused = project.cli("run", "--suite", "changes", "--partition", "held-out", "--yes", exit=1)
    assert "too few groups for an interval (3)" in words(refused)
    assert not (project.root / "results/first-run/changes").exists()


def test_the_baselines_run_by_default(project, trial, ferry):
    trial.import_git(ferry.path, "--revisions", "main~16", "--limit", 4)
    project.cli("freeze", "changes", "--partition", "development")
    rows = project.json("run")["accuracy"]["rows"]
    missed = {row["subject"]: row["metrics"]["missed_evidence"]["value"] for row in rows}
    assert missed == {"cite-stem": 0.5, "cite-bm25": 0}  # modules 4 to 7


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ('control = "a", treatment = "a", target = 0.2', "it is the control"),
        ('control = "a", treatment = "b", target = 20', "target: expected a share"),
        ('control = "a", treatment = "b"', "target"),
        ('control = "a", treatment = "b", target = 1, max_precision_loss = 1', "under 1"),
        ('control = "a", treatment = "b", target = 1, repeats = 0', "repeats: give 1 or more"),
        ('control = "a", treatment = "b", target = 1, seed = -1', "seed: expected 0 to"),
        ('control = "a", treatment = "b", target = 1, measure = "unsolved"', "check: missing"),
        ('control = "a", treatment = "b", target = 1', "evidence: missing"),
    ],
)
def test_a_faulty_registration_is_not_frozen(project, trial, ferry, terms, message):
    trial.jobs(ferry, {"a": {"prompt": "Look."}}, f"registration = {{ {terms} }}\n")
    assert message in words(project.cli("freeze", "changes", "--partition", "development", exit=2))


def test_a_trial_that_misses_its_target_backs_no_claim_whatever_its_gates(project, trial, ferry):
    trial.import_git(ferry.path, "--limit", 6)
    path = project.root / "cases/changes/suite.toml"
    path.write_text("gates = { missed_evidence = { max = 0.5 } }\n" + path.read_text())
    trial.register()
    trial.arms(old="grep", new="grep")
    project.cli("freeze", "changes", "--partition", "held-out", "--target-version", "2")
    project.commit()
    project.cli("run", "--suite", "changes", "--partition", "held-out", "--yes", exit=1)
    project.commit()
    refused = project.cli("claim", "--subject", "new", "--version", "2", exit=1)
    assert "held-out-failed" in refused.output

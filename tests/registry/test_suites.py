import hashlib
import shutil

import pytest
from registry.steps import OTHER, SECRET, THIRD, develop, edit, hold, load, snapshot, texts

from redbench.records.errors import InputError, Refusal
from redbench.registry import cases, frozen, neighbours
from redbench.registry.layout import Registry, find_registry


def test_the_registry_is_the_nearest_folder_with_a_config(project):
    inner = project.write("a/b/note.txt", "").parent
    assert find_registry(inner).root == inner
    project.write("redbench.toml", "")
    assert find_registry(inner).root == project.root


def test_a_digest_covers_the_parsed_case_without_defaults(project):
    project.suite("s", {"line": {"entities": [], "text": "é\nb", "group": None}})
    project.write("cases/s/file.toml", '# a comment\ntext_file = "texts/a.txt"\nentities = []\n')
    project.write("cases/s/texts/a.txt", "").write_bytes("\ufeffé\r\nb".encode())
    develop(project, "s")
    expected = hashlib.sha256('{"entities":[],"text":"é\\nb"}'.encode()).hexdigest()
    assert {entry.id: entry.digest for entry in load("s").entries} == {
        "line": expected,
        "file": expected,
    }


def test_line_ends_and_order_change_nothing(project):
    project.suite("s", texts(a=SECRET, b=OTHER))
    hold(project, "s")
    project.suite("s", texts(b=OTHER, a=SECRET))
    for path, data in snapshot(project.root).items():
        path.write_bytes(data.replace(b"\n", b"\r\n"))
    assert [entry.id for entry in load("s").entries] == ["a", "b"]
    assert project.json("list")["suites"][0]["unobserved"] is True


def test_each_difference_is_named_with_the_mend(project):
    project.suite("s", texts(kept=THIRD, edited=SECRET, gone=OTHER))
    develop(project, "s")
    project.suite("s", texts(kept=THIRD, edited="Else.", new=OTHER), extra="entity_types = ['x']")
    with pytest.raises(Refusal) as refusal:
        load("s")
    mend, *differences = refusal.value.problems
    assert mend.endswith("redbench freeze s --partition development")
    assert differences == [
        "s: entity_types in suite.toml was changed",
        "s: case edited was changed",
        "s: case new was added",
        "s: case gone is missing",
    ]
    assert "revision 2" in develop(project, "s").stdout
    assert len(load("s").entries) == 3


def test_freezing_an_unchanged_suite_writes_nothing(project):
    project.suite("s", texts(a=SECRET))
    develop(project, "s")
    before = snapshot(project.root)
    assert "unchanged" in develop(project, "s").stdout
    assert snapshot(project.root) == before


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("b.toml", 'text = " "', "b.toml: text: blank"),
        ("A.toml", 'text = "x"', "is a duplicate of the id at cases/s/A.toml"),
        ("b.toml", 'id = "c"\ntext = "x"', "the file's name is the id"),
        ("b.toml", 'text_file = "../../outside.txt"', "the path leaves the suite"),
        ("b.toml", 'text_file = "/etc/hostname"', "expected a relative path"),
        ("b.toml", 'text_file = "none.txt"', "b.toml: text_file: cases/s/none.txt: cannot be read"),
        ("b.toml", 'text = "x"\ntext_file = "x.txt"', "keep one"),
        ("b.toml", 'text = "x"\nentites = []', "did you mean 'entities'?"),
        ("b.jsonl", '{"text": "x"}', "b.jsonl:1: id: missing"),
        ("b.jsonl", '{"id": "\\u001b[2J", "text": "x"}', "printable characters"),
        ("b.jsonl", "[1]", "expected one case"),
        (
            "b.toml",
            'text = "x"\nentities = []\nrelations = [{source = "p", type = "t", target = "q"}]',
            "'p' is not an entity",
        ),
        ("suite.toml", 'task = "extraction"', "licence: missing"),
        ("suite.toml", 'source = "x"', "task: missing"),
        ("suite.toml", 'task = "extractoin"', "did you mean 'extraction'?"),
        ("cases.jsonl", "\n", "the suite is empty"),
    ],
)
def test_a_bad_file_is_refused_and_nothing_is_written(project, file, text, message):
    project.suite("s", texts(a=SECRET))
    project.write(f"cases/s/{file}", text)
    before = snapshot(project.root)
    assert message in develop(project, "s", exit=2).stderr
    assert snapshot(project.root) == before


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("gates = { entity_f = { min = 0.8 } }", "did you mean 'entity_f1'?"),
        ("gates = { entity_f1 = { min = 80 } }", "between 0 and 1"),
        ("gates = { entity_f1 = {} }", "give min or max"),
        ("gates = { jaccard = { min = 0.9, max = 0.1 } }", "min is above max"),
        ("gates = { jaccard = { max = 0.9, bound = 'low' } }", "goes with min alone"),
        ("gates = { trial_wall_s = { max = -1 } }", "0 or more"),
        ("gates = { trial_wall_s = { min = 1, bound = 'low' } }", "has no interval"),
        ("max_failed_share = 5", "between 0 and 1"),
        ("license = 'MIT'", "did you mean 'licence'?"),
        ("reviewed_by = ' '", "reviewed_by: blank"),
    ],
)
def test_a_bad_setting_is_refused(project, extra, message):
    project.suite("s", texts(a=SECRET), extra=extra)
    assert message in develop(project, "s", exit=2).stderr


def test_unread_files_and_repeated_inputs_are_pointed_out(project):
    project.suite("s", texts(a=SECRET, b=SECRET.lower()))
    project.write("cases/s/more/c.toml", 'text = "x"')
    unread, repeated = project.json("freeze", "s", "--partition", "development")["notes"]
    assert "1 data file, such as more/c.toml" in unread and "1 case repeats" in repeated


def test_a_link_out_of_the_suite_is_refused(project):
    project.suite("s", texts(a=SECRET))
    (project.root / "cases/s/b.toml").symlink_to(project.write("b.toml", 'text = "x"'))
    assert "leaves the suite" in develop(project, "s", exit=2).stderr


def test_a_case_over_the_limit_is_refused(project, monkeypatch):
    monkeypatch.setattr(cases, "MAX_CASE_BYTES", 2**20)
    project.suite("s", texts(a="x" * 2**20))
    assert "over 1 MiB" in develop(project, "s", exit=2).stderr


def test_names_that_are_wrong_or_not_frozen(project):
    project.suite("mine", texts(a=SECRET))
    assert "is no suite name" in develop(project, "../x", exit=2).stderr
    assert "did you mean 'mine'?" in develop(project, "mien", exit=2).stderr
    with pytest.raises(Refusal, match="redbench freeze mine --partition development"):
        load("mine")
    with pytest.raises(InputError, match="there is no suite 'absent'"):
        load("absent")
    assert project.json("list")["drafts"] == ["mine"]


def test_an_edited_manifest_is_refused_and_freezing_mends_it(project):
    project.suite("s", texts(a=SECRET), extra="gates = { entity_f1 = { min = 0.9 } }")
    develop(project, "s")
    for path in ("manifests/s.toml", "cases/s/suite.toml"):
        edit(project.root / path, "0.9", "0.1")
    with pytest.raises(Refusal, match="does not match its frozen digest"):
        load("s")
    project.write("manifests/s.toml", "<<<<<<< HEAD")
    with pytest.raises(Refusal, match="the manifest is damaged"):
        load("s")
    develop(project, "s")
    assert load("s").spec.gates["entity_f1"].min == 0.1


def test_built_in_suites_are_development_exposed_and_overridable(project, monkeypatch, tmp_path):
    project.suite("shipped", texts(a=SECRET))
    project.suite("private", texts(a=OTHER))
    develop(project, "shipped")
    hold(project, "private")
    home = Registry(shutil.copytree(project.root, tmp_path / "wheel"))
    for folder in list(project.root.iterdir()):
        shutil.rmtree(folder)
    for module in (frozen, neighbours):
        monkeypatch.setattr(module, "built_in_registry", lambda: home)
    assert list(frozen.frozen_names(find_registry())) == ["shipped"]
    assert load("shipped").origin == "built-in"

    project.suite("copy", texts(z=SECRET.upper()))
    assert "exposed in the built-in suite shipped" in hold(project, "copy", exit=1).stderr
    project.suite("shipped", texts(a=THIRD))
    develop(project, "shipped")
    assert (load("shipped").origin, load("shipped").entries[0].case.text) == ("user", THIRD)


def test_external_cases_stay_out_of_git(project):
    project.suite("s", texts(a=SECRET), extra="external = true")
    develop(project, "s")
    project.commit()
    assert project.git("ls-files", "cases").split() == ["cases/s/.gitignore", "cases/s/suite.toml"]
    project.git("clean", "-xfd")
    assert "absent" in project.cli("list").stdout
    with pytest.raises(Refusal, match="its cases are external"):
        load("s")

    project.suite("s", texts(a=SECRET))
    develop(project, "s")
    project.commit()
    assert "cases/s/cases.jsonl" in project.git("ls-files")
    project.suite("s", texts(a=SECRET), extra="external = true")
    assert "git already tracks" in develop(project, "s").stdout


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("b.toml", 'text =\u00a0"Hi."', "no-break space"),
        ("b.jsonl", '```json\n{"id": "b", "text": "Hi."}\n```', "code fence"),
        ("b.jsonl", '{"id": "Zoë é", \u201ctext": "Hi."}', "curly quote"),
        ("b.toml", 'text = "Hi."\ngroup = "KORVA "', "only in letter case or spacing"),
    ],
)
def test_a_slip_that_is_hard_to_see_is_named(project, name, text, cause):
    project.suite("s", {"a": {"text": "Rain.", "group": "korva"}})
    project.write(f"cases/s/{name}", text)
    for verb in (("freeze", "s", "--partition", "development"), ("split", "s", "--held-out", 0.5)):
        assert cause in " ".join(project.cli(*verb, exit=2).stderr.split())

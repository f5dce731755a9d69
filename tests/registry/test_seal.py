import pytest
from pyrage import x25519
from registry.steps import SECRET, begin, develop, finish, hold, load, snapshot, texts

from redbench.records.errors import Refusal
from redbench.registry.differences import suite_differences
from redbench.registry.layout import find_registry
from redbench.registry.ledger import read_ledger


def new_key(path):
    identity = x25519.Identity.generate()
    path.write_text(f"# public key: {identity.to_public()}\n{identity}\n")
    return str(identity.to_public()), path


@pytest.fixture
def keys(project, tmp_path):
    project.suite("h", texts(a=SECRET))
    project.write("cases/h/b.toml", '# Quorvath again\ntext_file = "texts/b.txt"\n')
    project.write("cases/h/texts/b.txt", "Later, Quorvath dug it up.")
    project.write("cases/h/.b.toml.swp", "Quorvath, in an editor's copy")
    return new_key(tmp_path / "key.txt")


def kinds():
    registry = find_registry()
    return [one.kind for one in suite_differences(registry, "h", read_ledger(registry))]


def readable(project):
    return any(b"Quorvath" in data for data in snapshot(project.root).values())


def test_a_sealed_suite_is_plain_text_only_after_its_first_run(project, keys):
    recipient, key = keys
    written = snapshot(project.root / "cases")
    hold(project, "h", "--seal", recipient, "--key", key)
    assert not readable(project) and kinds() == []
    with pytest.raises(Refusal, match="--key FILE"):
        load("h")
    suite = begin("h", key=key)
    assert {entry.case.text for entry in suite.entries} == {SECRET, "Later, Quorvath dug it up."}
    assert not readable(project) and "Quorvath" not in repr(suite)
    finish(suite)
    assert snapshot(project.root / "cases") == written
    assert (load("h").partition, kinds()) == ("development", [])


def test_nothing_is_removed_until_the_key_opens_the_seal(project, keys, tmp_path):
    recipient, key = keys
    wrong = new_key(tmp_path / "wrong.txt")[1]
    (tmp_path / "junk.txt").write_text("AGE-SECRET-KEY-1NONSENSE")
    before = snapshot(project.root)
    for arguments, exit, message in [
        ((recipient,), 1, "needs its private key"),
        ((recipient, "--key", wrong), 1, "does not open h"),
        ((recipient, "--key", tmp_path / "junk.txt"), 2, "expected an age or SSH private key"),
        (("AGE-SECRET-KEY-1NONSENSE", "--key", key), 2, "expected a public key"),
    ]:
        output = hold(project, "h", "--seal", *arguments, exit=exit).output
        assert message in output and "NONSENSE" not in output
    assert "only a held-out" in develop(project, "h", "--seal", recipient, exit=2).stderr
    assert snapshot(project.root) == before


def test_a_changed_seal_and_plain_text_beside_it_are_found(project, keys):
    recipient, key = keys
    hold(project, "h", "--seal", recipient, "--key", key)
    project.write("cases/h/copy.toml", 'text = "x"')
    (project.root / "cases/h/cases.age").write_bytes(b"other")
    assert kinds() == ["seal-edited", "seal-plain-text"]
    with pytest.raises(Refusal, match=r"cases\.age was changed"):
        load("h", key)


def test_an_earlier_seal_is_never_overwritten(project, keys):
    project.write("cases/h/cases.age", "earlier")
    assert "earlier seal" in hold(project, "h", "--seal", keys[0], "--key", keys[1], exit=1).stderr


def test_plain_text_in_git_is_reported(project, keys, monkeypatch):
    project.commit()
    project.git("rm", "-r", "--cached", "cases")
    monkeypatch.setenv("REDBENCH_KEY_FILE", str(keys[1]))
    assert "already in git history" in hold(project, "h", "--seal", keys[0]).stdout
    assert load("h").manifest.seal.plain_text_in_git


def test_retiring_opens_the_seal_once_the_key_is_given(project, keys):
    recipient, key = keys
    hold(project, "h", "--seal", recipient, "--key", key)
    assert project.json("retire", "h", "--reason", "key mislaid")["sealed"] is True
    assert project.json("retire", "h", "--reason", "found", "--key", key)["sealed"] is False
    assert (load("h").state, load("h").manifest.retired.reason) == ("retired", "key mislaid")

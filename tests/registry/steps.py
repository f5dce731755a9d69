"""What the registry's tests do to a project."""

from redbench.registry.frozen import load_frozen
from redbench.registry.layout import find_registry
from redbench.registry.observation import finish_observation, observe

SUBJECTS = {"mine": "identity-1"}
SECRET = "Quorvath Zelling buried the xylophone."
OTHER = "Nine herons waited beside a frozen canal."
THIRD = "Her uncle repairs antique barometers on Mondays."


def texts(**by_id):
    return {case_id: {"text": text, "entities": []} for case_id, text in by_id.items()}


def develop(project, name, *more, exit=0):
    return project.cli("freeze", name, "--partition", "development", *more, exit=exit)


def hold(project, name, *more, exit=0):
    arguments = ("--partition", "held-out", "--target-version", "1.0", *more)
    return project.cli("freeze", name, *arguments, exit=exit)


def load(name, key=None):
    return load_frozen(find_registry(), name, key=key)


def begin(name, run="run-1", key=None):
    suite = load(name, key)
    observe(find_registry(), suite, run_digest=run, subjects=SUBJECTS)
    return suite


def finish(suite, passed=True):
    finish_observation(find_registry(), suite, files={"run.json": "d"}, passed={"mine": passed})


def snapshot(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def outcomes(hold):
    """Whether each subject identity that saw a held suite passed. An unfinished attempt has not."""
    passed = {finish.run_digest: finish.passed for finish in hold.finishes}
    found = {}
    for seen in hold.observations:
        for name, identity in seen.subjects.items():
            this_time = passed.get(seen.run_digest, {}).get(name, False)
            found[identity] = found.get(identity, True) and this_time
    return found

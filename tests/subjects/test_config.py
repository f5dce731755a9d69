import pytest

from redbench.records.convert import parse
from redbench.records.errors import InputError
from redbench.subjects.builtin import check_params
from redbench.subjects.config import Subject

ENDPOINT = {"url": "http://127.0.0.1/v1", "model": "m", "api_key_env": "KEY"}


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({}, "give exactly one of python, command, answers, builtin"),
        ({"python": "a:b", "builtin": "rules"}, "not python and builtin"),
        ({"python": "pipeline.extract"}, 'python: write "module:function"'),
        ({"python": "pipeline.py:extract"}, 'python: write "module:function"'),
        ({"command": []}, "command: name a program"),
        ({"command": "./x --json"}, "command: expected a list"),
        ({"command": ["x"], "requires": ["y"]}, "requires: has no meaning beside command"),
        ({"command": ["x"], "cache": "COLD_UNIQUE"}, "cache_env: missing"),
        ({"command": ["x"], "cache_env": "C"}, "cache: missing"),
        ({"python": "a:b", "cache": "COLD_UNIQUE"}, "cache: has no meaning beside python"),
        ({"python": "a:b", "answers_format": "trec"}, "answers_format: has no meaning"),
        ({"python": "a:b", "timeout_s": 0}, "timeout_s: expected more than 0"),
        ({"python": "a:b", "requires": ["-r x"]}, "requires: takes no options"),
        ({"python": "a:b", "files": [" "]}, "files: an entry is blank"),
        ({"python": "a:b", "env": ["sk-123"]}, "only letters, digits and _"),
        ({"python": "a:b", "env": ["KEY"], "endpoint": ENDPOINT}, "KEY holds the endpoint's key"),
    ],
)
def test_refusals(fields, words):
    with pytest.raises(InputError) as caught:
        parse(Subject, {"task": "extraction", **fields}, "redbench.toml")
    assert words in str(caught.value)


def test_a_builtins_parameters_are_checked():
    llm, rules = (Subject(task="extraction", builtin=name) for name in ("llm", "rules"))
    check_params(llm, {"chunk_size": 3000}, "here")
    check_params(Subject(task="extraction", python="a:b"), {"anything": 1}, "here")
    with pytest.raises(InputError, match="did you mean 'chunk_size'"):
        check_params(llm, {"chunksize": 3000}, "here")
    with pytest.raises(InputError, match="here: rules takes no parameters; remove x"):
        check_params(rules, {"x": 1}, "here")

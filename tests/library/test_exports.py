import inspect

import pytest

import redbench
from redbench.cli.main import main

FUNCTIONS = {
    "import": ["import_suite"],
    "list": ["list_suites"],
    "run": ["run", "estimate", "resume"],
    "folds": ["freeze_folds", "declare", "cross_fit"],
}


@pytest.mark.parametrize("verb", main.list_commands(None))
def test_every_verb_has_a_typed_function(verb):
    for name in FUNCTIONS.get(verb, [verb]):
        signature = inspect.signature(getattr(redbench, name))
        hints = [
            signature.return_annotation,
            *(p.annotation for p in signature.parameters.values()),
        ]
        assert inspect.Signature.empty not in hints


def test_every_exported_name_loads_and_is_no_module():
    assert [name for name in redbench.__all__ if inspect.ismodule(getattr(redbench, name))] == []

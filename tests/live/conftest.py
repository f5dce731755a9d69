import os

import pytest


@pytest.fixture(scope="session")
def live_endpoint():
    """The URL that tools/serve_tiny_model.py printed."""
    if url := os.environ.get("REDBENCH_TEST_ENDPOINT"):
        return url
    if os.environ.get("CI"):
        pytest.fail("REDBENCH_TEST_ENDPOINT is not set")
    pytest.skip("REDBENCH_TEST_ENDPOINT is not set")


@pytest.fixture(autouse=True)
def one_cache(live_endpoint, tmp_path_factory, monkeypatch):
    """Every test here waits for the endpoint, and redstring's environment is built once."""
    if "REDBENCH_CACHE" not in os.environ:
        monkeypatch.setenv("REDBENCH_CACHE", str(tmp_path_factory.getbasetemp() / "live-cache"))

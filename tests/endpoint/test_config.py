import subprocess
import sys
from datetime import date

import pytest

from redbench.endpoint.config import Endpoint
from redbench.endpoint.prices import Rate, load_prices
from redbench.records.convert import parse
from redbench.records.errors import InputError

HOSTED = Endpoint(url="https://api.openai.com/v1", model="gpt-4.1-mini")
LOCAL = Endpoint(url="http://localhost:8080/v1", model="gpt-4.1-mini")
PRICE = '[[prices]]\nmodel = "gpt-4.1-mini"\ninput = 1\noutput = 2\ndated = 2027-01-02\n'


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"url": "localhost:8080"}, "url: expected a base URL"),
        ({"url": "http://localhost:port/v1"}, "url: expected a base URL"),
        ({"url": "http://me:hunter2@localhost/v1"}, "url: holds a password or a query"),
        ({"url": "http://localhost/v1?key=hunter2"}, "url: holds a password or a query"),
        ({"url": "http://localhost/v1/chat/completions"}, "remove /chat/completions"),
        ({"model": None}, "give a model, an embedding_model or both"),
        ({"dimensions": 4}, "needs an embedding_model"),
        ({"dimensions": 0, "embedding_model": "e"}, "dimensions: expected 1 or more"),
        ({"timeout_s": 0}, "timeout_s: expected more than 0"),
        ({"retries": 11}, "retries: expected 0 to 10"),
        ({"api_key_env": "gsk_hunter2"}, "never the key itself"),
    ],
)
def test_a_bad_endpoint_is_refused_without_repeating_secrets(fields, said):
    with pytest.raises(InputError, match=said) as refused:
        parse(Endpoint, {"url": LOCAL.url, "model": "m", **fields}, "redbench.toml")
    assert "hunter2" not in str(refused.value)


def test_the_key_comes_from_the_environment(monkeypatch):
    endpoint = Endpoint(url=LOCAL.url, model="m", api_key_env="TEST_KEY")
    with pytest.raises(InputError, match="TEST_KEY is not set"):
        endpoint.secret()
    monkeypatch.setenv("TEST_KEY", "two\nlines")
    with pytest.raises(InputError, match="characters that no key has"):
        endpoint.secret()
    monkeypatch.setenv("TEST_KEY", "sk-1\r\n")
    assert (endpoint.secret(), LOCAL.secret()) == ("sk-1", None)


def test_local_means_this_machine_or_a_private_network():
    hosts = ["127.0.0.1", "[::1]", "192.168.1.4", "gpu-box", "mac.local", "8.8.8.8", "localhost.io"]
    found = [Endpoint(url=f"http://{host}/v1", model="m").is_local for host in hosts]
    assert found == [True] * 5 + [False] * 2
    assert not Endpoint(url=LOCAL.url, model="m", local=False).is_local


def test_a_description_holds_no_address():
    described = LOCAL.described()
    assert described == Endpoint(url=LOCAL.url + "/", model=LOCAL.model).described()
    assert described.pop("url_digest") != HOSTED.described()["url_digest"]
    assert described == {"model": "gpt-4.1-mini", "local": True}


def test_a_price_holds_for_its_host_and_local_models_are_free():
    prices = load_prices(None)
    assert prices.rate(HOSTED, "gpt-4.1-mini").usd(10**6, 10**6, None) == pytest.approx(2.0)
    assert prices.rate(LOCAL, "gpt-4.1-mini").usd(10**6, 10**6, 0) == 0
    assert prices.rate(HOSTED, "unheard-of") is None
    assert prices.rate(Endpoint(url="https://example.com/v1", model="m"), "gpt-4.1-mini") is None


@pytest.mark.parametrize("price", [PRICE, PRICE.replace("gpt", "GPT")])
def test_the_users_price_wins(tmp_path, price):
    (path := tmp_path / "prices.toml").write_text(price + "cached_input = 0.25\n")
    rate = Rate(input=1, output=2, cached_input=0.25, dated=date(2027, 1, 2))
    assert [load_prices(path).rate(at, at.model) for at in (HOSTED, LOCAL)] == [rate, rate]
    assert rate.usd(1000, 500, 400) == pytest.approx(0.0017)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (PRICE.replace("= 1\n", "= -1\n"), "expected prices of 0 or more"),
        (PRICE.replace("dated = 2027-01-02", ""), r"prices\[0\].dated: missing"),
        ("", "holds no price"),
        (PRICE + 'host = "https://example.com"', "not a URL"),
    ],
)
def test_a_bad_price_is_refused(tmp_path, text, said):
    (path := tmp_path / "prices.toml").write_text(text)
    with pytest.raises(InputError, match=said):
        load_prices(path)


def test_plain_data_needs_no_http_library():
    modules = ", ".join(f"redbench.endpoint.{name}" for name in ("errors", "call", "prices"))
    code = f"import sys, {modules}; print({{'httpx', 'aiohttp'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code]) == b"set()\n"

import gzip
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from attrs import frozen

from redbench.records import reading
from redbench.records.cache import scratch_folder
from redbench.records.digest import canonical, digest, digest_file
from redbench.records.errors import InputError
from redbench.records.profile import parse_record
from redbench.records.text import fold, printable, scrub
from redbench.records.writing import new_folder, write_once
from redbench.scoring.accuracy import Accuracy


def test_canonical_form():
    assert canonical({"b": [1, 1e16], "a": "é"}) == '{"a":"é","b":[1,1e+16]}'.encode()


def test_a_new_optional_field_changes_no_digest():
    @frozen
    class Before:
        a: int

    @frozen
    class After:
        a: int
        b: str | None = None

    # printf '{"a":1}' | sha256sum
    expected = "015abd7f5cc57a2dd94b7590f04ad8084273905ee33ec5cebeae62276a97f862"
    assert digest(Before(1)) == digest(After(1)) == expected


def test_line_ends_change_the_digest_of_binary_files_alone(tmp_path):
    def of(data):
        (tmp_path / "f").write_bytes(data)
        return digest_file(tmp_path / "f")

    long_line = b"x" * (2**20 - 1)  # puts CR and LF into two blocks
    assert of(long_line + b"\r\nb\r\n") == of(long_line + b"\nb\n")
    assert of(b"\0\r\n") != of(b"\0\n")


def test_one_of_many_writers_wins(tmp_path):
    def attempt(number):
        try:
            write_once(tmp_path / "evidence", str(number).encode() * 1000)
        except FileExistsError:
            return None
        return number

    with ThreadPoolExecutor(8) as threads:
        (winner,) = [number for number in threads.map(attempt, range(8)) if number is not None]
    assert (tmp_path / "evidence").read_text() == str(winner) * 1000
    assert os.listdir(tmp_path) == ["evidence"]


def test_a_folder_appears_whole_and_only_once(tmp_path):
    with pytest.raises(ZeroDivisionError), new_folder(tmp_path / "run") as draft:
        (draft / "half").write_text(str(1 / 0))
    assert os.listdir(tmp_path) == []
    with new_folder(tmp_path / "run") as draft:
        (draft / "first").touch()
    with pytest.raises(FileExistsError), new_folder(tmp_path / "run") as draft:
        (draft / "second").touch()
    assert [path.name for path in tmp_path.rglob("*")] == ["run", "first"]


@pytest.mark.parametrize(
    "found", [{"profile": "redbench-accuracy/9", "rows": []}, {"rows": []}, []]
)
def test_an_unknown_profile_is_refused(found):
    with pytest.raises(InputError, match=r"a\.json: profile: expected 'redbench-accuracy/1'"):
        parse_record(Accuracy, found, "a.json")


def test_text_as_users_save_it(tmp_path):
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(b'\xef\xbb\xbf{"a":1}\r\n\r\n[2]'))
    assert list(reading.read_json_lines(tmp_path / "a.jsonl.gz")) == [(1, {"a": 1}), (3, [2])]


@pytest.mark.parametrize(
    ("read", "data", "message"),
    [
        (reading.read_text, b"caf\xe9", "f: not UTF-8 text; save it as UTF-8"),
        (reading.read_toml, b"a = ", "f: not valid TOML"),
        (reading.read_toml, b"a = " + b"[" * 5000, "f: not valid TOML"),
        (reading.read_toml, b"a =\xc2\xa01", "that is a no-break space"),
        (reading.read_toml, "a = \u201cb\u201d".encode(), "that is a curly quote"),
        (reading.read_toml, b"```toml\na = 1\n```", "remove the Markdown code fence"),
        (reading.read_json, b"{\n,", "f:2: not valid JSON"),
        (reading.read_json_lines, b'1\n{"a": NaN}', "f:2: not valid JSON at column 7"),
        (reading.read_lines, b"x" * 9000, "f:1: the line is over 8,000 characters"),
        (reading.read_text, b"x" * 9000, "f: over 8,000 characters"),
        (reading.read_text, None, "f: cannot be read"),
    ],
)
def test_unreadable_files(project, monkeypatch, read, data, message):
    monkeypatch.setattr(reading, "MAX_LINE_CHARS", 8000)
    monkeypatch.setattr(reading, "MAX_DOCUMENT_CHARS", 8000)
    if data is not None:
        Path("f").write_bytes(data)
    with pytest.raises(InputError, match=message):
        list(read(Path("f")))


def test_scratch_folders_of_killed_runs_are_removed(project, tmp_path, monkeypatch):
    monkeypatch.setenv("REDBENCH_CACHE", str(tmp_path / "own"))
    abandoned = tmp_path / "own" / "scratch" / "abandoned"
    abandoned.mkdir(parents=True)
    with scratch_folder() as first, scratch_folder() as second:
        assert set(abandoned.parent.iterdir()) == {first, second}
    assert list(abandoned.parent.iterdir()) == []


def test_text_rules():
    assert fold(" STRASSE\u00a0 Cafe\u0301 ") == fold("Straße café") == "strasse café"
    assert printable("a\x1b[31m\u202e\r\n") == "a\\x1b[31m\\u202e\\r\n"
    message = "/srv/app/p.py, /opt/lib/q.py: http://box.corp/v1 refused sk-12345"
    assert (
        scrub(message, Path("/srv/app"), ["sk-12345"]) == "p.py, .../q.py: <url> refused <secret>"
    )

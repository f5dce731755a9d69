"""Reading only what a comparison uses of a run: no answers, and no text of a case.

Whatever looks out of the ordinary goes to the strict readers, which name the fault.
"""

from contextlib import suppress
from typing import Any, NamedTuple

import orjson

from redbench.records.digest import digest_bytes
from redbench.records.profile import PROFILES, parse_record
from redbench.records.reading import bulk_allocation, read_json_lines
from redbench.scoring.folder import KeptCase, Results
from redbench.scoring.run import RunSuite
from redbench.scoring.trial import Trial

_UNUSED = {"answer", "observed", "structure", "events", "judge_calls", "loaded"}


class Listed(NamedTuple):
    """A case, as far as pairing goes."""

    digest: str
    group: str | None
    commit: str | None


def skim_cases(results: Results, suite: RunSuite) -> dict[str, Listed]:
    """Return the cases that a run used by id, each checked against its digest."""
    listed = {}
    with suppress(TypeError, KeyError, AttributeError), bulk_allocation():
        for _, line in read_json_lines(results.cases_file(suite.name)):
            case, digest = line["case"], line["digest"]
            # These are the canonical bytes, unless the case holds a float with an exponent.
            sound = digest_bytes(orjson.dumps(case, option=orjson.OPT_SORT_KEYS)) == digest
            if not sound or line["profile"] != PROFILES[KeptCase]:
                break
            listed[line["id"]] = Listed(digest, case.get("group"), case.get("commit"))
        else:
            return listed
    return {
        entry.id: Listed(entry.digest, entry.case.group, getattr(entry.case, "commit", None))
        for entry in results.entries(suite)
    }


def skim_trial(line: Any, where: str) -> Trial:
    """Return a journal's line as a trial with its counts and times alone."""
    if type(line) is dict and line.get("profile") == PROFILES[Trial]:
        for name in line.keys() & _UNUSED:
            del line[name]
        if "failure" not in line and "calls" not in line:
            del line["profile"]
            try:
                return _checked(Trial(**line))
            except (TypeError, AttributeError):
                line["profile"] = PROFILES[Trial]
    return parse_record(Trial, line, where)


def _checked(trial: Trial) -> Trial:
    """Raise a TypeError unless the names can be looked up, and the numbers added."""
    hash((trial.arm, trial.suite, trial.case, trial.host))
    total = sum(trial.counts.values(), trial.wall_s or 0) + (trial.max_rss_bytes or 0)
    total += trial.blank
    for counts in trial.slices.values():
        total += sum(counts.values())
    for samples in trial.samples.values():
        total += sum(samples)
    return trial

"""The partition rules against a simple model, in two clones that sometimes merge.

The machine follows the rules' verdicts and records events. The model keeps plain sets.
"""

import itertools
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import date

from attrs import evolve
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from registry.steps import outcomes

from redbench.registry import rules
from redbench.registry.events import Exposed, Finished, Held, Observed, Resumed, Retired
from redbench.registry.manifest import Terms
from redbench.registry.suite import Gate, SuiteSpec
from redbench.release import verdict

SPEC = SuiteSpec(task="t", source="s", retrieved=date(2027, 1, 1), licence="l", labelled_by="model")
GATED = evolve(SPEC, gates={"f1": Gate(min=0.5)})
names = st.sampled_from("abcd")
inputs = st.frozensets(st.sampled_from("0123456789"), min_size=1, max_size=2)
identities = st.sampled_from(["old", "new"])
CLAIMABLE = ("held-out", "1", True)
aims = st.just(CLAIMABLE) | st.sampled_from(
    [("held-out", "1", False), ("held-out", "2", True), ("challenge", "1", True)]
)


@dataclass
class Clone:
    """A ledger, and the model of it. Held suites are known by their frozen digest."""

    events: list = field(default_factory=list)
    drafts: dict = field(default_factory=dict)  # name: inputs
    held: dict = field(default_factory=dict)  # digest: (name, inputs)
    seen: set = field(default_factory=set)  # inputs
    runs: set = field(default_factory=set)  # (digest, run, identity)
    results: dict = field(default_factory=dict)  # run: passed
    ended: set = field(default_factory=set)  # digests
    retired: set = field(default_factory=set)  # digests

    @property
    def history(self):
        return rules.History(self.events)

    @property
    def waiting(self):
        return [self.held[key] for key in self.held.keys() - self.ended]

    @property
    def protected(self):
        return {item for _, items in self.waiting for item in items}


class Partitions(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.here, self.there = Clone(), Clone()
        self.aims = {}  # digest: (partition, version, gated)
        self.serial = map(str, itertools.count())

    def agree(self, expected, *problems):
        allowed = not list(itertools.chain(*problems))
        assert allowed == expected
        return allowed

    def record(self, kind, key, **fields):
        self.here.events.append(kind(suite=self.here.held[key][0], frozen_digest=key, **fields))

    def freeze(self, kind, name, partition, version=None, gated=False):
        key = next(self.serial)
        self.aims[key] = (partition, version, gated)
        terms = Terms(
            suite=name,
            partition=partition,
            target_version=version,
            scorer_version=1,
            case_count=1,
            cases_digest=key,
            spec=GATED if gated else SPEC,
        )
        items = tuple(self.here.drafts[name])
        self.here.events.append(kind(suite=name, frozen_digest=key, terms=terms, inputs=items))
        return key

    @initialize(drafts=st.fixed_dictionaries(dict.fromkeys("abcd", inputs)))
    def write_drafts(self, drafts):
        self.here.drafts, self.there.drafts = drafts, dict(drafts)

    @rule(name=names, items=inputs)
    def edit(self, name, items):
        self.here.drafts[name] = items

    @rule(old=names, new=names)
    def rename(self, old, new):
        drafts = self.here.drafts
        drafts[old], drafts[new] = drafts[new], drafts[old]

    @rule(name=names)
    def freeze_as_development(self, name):
        here, items = self.here, self.here.drafts[name]
        if self.agree(
            name not in dict(here.waiting) and not items & here.protected,
            rules.name_problems(here.history, name, development=True),
            rules.development_problems(here.history, name, {item: item for item in items}),
        ):
            self.freeze(Exposed, name, "development")
            here.seen |= items

    @rule(name=names, aim=aims)
    def freeze_as_held(self, name, aim):
        here, items = self.here, self.here.drafts[name]
        if self.agree(
            name not in dict(here.held.values()) and not items & (here.seen | here.protected),
            rules.name_problems(here.history, name, development=False),
            rules.hold_problems(here.history, name, {item: item for item in items}, {}),
        ):
            here.held[self.freeze(Held, name, *aim)] = (name, items)

    @precondition(lambda self: self.here.held)
    @rule(data=st.data(), identity=identities, passed=st.none() | st.booleans())
    def run(self, data, identity, passed):
        """A run with no verdict is killed before its end."""
        self.observe(data.draw(st.sampled_from(sorted(self.here.held))), identity, passed)

    @rule(aim=aims, identity=identities, passed=st.none() | st.booleans())
    def try_a_fresh_suite(self, aim, identity, passed):
        name = f"fresh-{next(self.serial)}"
        self.here.drafts[name] = frozenset([name])
        key = self.freeze(Held, name, *aim)
        self.here.held[key] = (name, self.here.drafts[name])
        self.observe(key, identity, passed)

    def observe(self, key, identity, passed):
        here = self.here
        name, items = here.held[key]
        if self.agree(not items & here.seen, rules.observation_problems(here.history, name, key)):
            run = next(self.serial)
            self.record(Observed, key, run_digest=run, subjects={"x": identity}, scorer_version=1)
            here.seen |= items
            here.runs.add((key, run, identity))
            self.end(key, run, passed)

    @precondition(lambda self: self.here.runs)
    @rule(data=st.data(), identity=identities, passed=st.none() | st.booleans())
    def resume(self, data, identity, passed):
        here = self.here
        key, run, _ = data.draw(st.sampled_from(sorted(here.runs)))
        attempts = {attempt for attempt in here.runs if attempt[0] == key}
        if self.agree(
            key not in here.ended and attempts == {(key, run, identity)},
            rules.resumption_problems(here.history.holds[key], run, {"x": identity}, 0),
        ):
            self.record(Resumed, key, run_digest=run, trials=0)
            self.end(key, run, passed)

    def end(self, key, run, passed):
        if passed is not None:
            self.record(Finished, key, run_digest=run, files={}, passed={"x": passed})
            self.here.results[run] = passed
            self.here.ended.add(key)

    @precondition(lambda self: self.here.held)
    @rule(data=st.data())
    def retire(self, data):
        key = data.draw(st.sampled_from(sorted(self.here.held)))
        self.record(Retired, key, reason="read", target_version=self.aims[key][1])
        self.here.retired.add(key)
        self.here.seen |= self.here.held[key][1]
        self.here.ended.add(key)

    @rule()
    def switch_clone(self):
        self.here, self.there = self.there, self.here

    @rule()
    def merge(self):
        here, there = self.here, deepcopy(self.there)
        here.events = [event for event in there.events if event not in here.events] + here.events
        for part in ("held", "seen", "runs", "results", "ended", "retired"):
            getattr(here, part).update(getattr(there, part))

    @invariant()
    def exposure_agrees(self):
        history = self.here.history
        assert set(history.exposed()) == self.here.seen
        assert set(history.guarded()) == self.here.protected

    @invariant()
    def only_a_finished_run_has_passed(self):
        expected = {key: {} for key in self.here.held}
        for key, run, identity in self.here.runs:
            passed = self.here.results.get(run, False)
            expected[key][identity] = expected[key].get(identity, True) and passed
        assert {key: outcomes(hold) for key, hold in self.here.history.holds.items()} == expected

    @invariant()
    def a_claim_needs_a_pass_and_no_failure(self):
        here = self.here
        at_one = [one for one in here.runs if self.aims[one[0]][:2] == CLAIMABLE[:2]]
        for identity in ("old", "new"):
            own = [(key, here.results.get(run)) for key, run, who in at_one if who == identity]
            expected = all(passed for _, passed in own) and any(
                self.aims[key] == CLAIMABLE and key not in here.retired for key, _ in own
            )
            attempts = verdict.attempts_at(here.history, "1", {identity})
            assert sorted(one.run_digest for one in attempts) == sorted(one[1] for one in at_one)
            self.agree(expected, verdict.held_out_shortfalls("x", "1", attempts))
        disclosed = {one.suite for one in verdict.disclosures(here.history, "1")}
        assert disclosed == {here.held[key][0] for key in here.retired if self.aims[key][1] == "1"}


TestPartitions = Partitions.TestCase
TestPartitions.settings = settings(max_examples=60, stateful_step_count=40)


def test_events_of_the_same_second_have_one_order():
    about = {"suite": "s", "frozen_digest": "d", "number": 2, "at": "2027-01-02T03:04:05Z"}
    seen = [Observed(**about, run_digest=run, subjects={}, scorer_version=1) for run in "ab"]
    retired = [Retired(**about, reason=reason) for reason in ("lost", "read")]
    for events in (seen, retired):
        assert rules.History(events).events == rules.History(reversed(events)).events == events

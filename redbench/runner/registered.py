"""A registered suite runs alone, and only on its registered terms."""

from collections.abc import Mapping

import attrs

from redbench.records.errors import InputError, Refusal
from redbench.registry.frozen import FrozenSuite
from redbench.runner.config import Plan
from redbench.runner.request import Request
from redbench.scoring.rows import group_numbers
from redbench.tasks.registration import Registration, registration_of


def on_registered_terms(
    request: Request, plan: Plan, suites: Mapping[str, FrozenSuite]
) -> tuple[Request, dict[str, FrozenSuite], Registration | None]:
    """Return the request with the registered arms, the suites to run, and the registration."""
    found = {name: t for name, suite in suites.items() if (t := registration_of(suite.task))}
    if not found:
        return request, dict(suites), None
    if len(suites) > 1:
        alone = [
            f"suite {name} is a paired trial; run it alone with --suite {name}" for name in found
        ]
        if request.suites or len(found) == len(suites):
            raise InputError(*alone)
        for text in alone:
            request.listener.note(f"left out: {text}")
        return request, {name: suite for name, suite in suites.items() if name not in found}, None
    ((name, terms),) = found.items()
    arms = (terms.control, terms.treatment)
    faults = []
    if request.subjects and set(request.subjects) != set(arms):
        faults.append(f"the arms {' and '.join(arms)}; name exactly those, or no subject")
    if (request.repeats or plan.repeats or terms.repeats) != terms.repeats:
        faults.append(f"repeats = {terms.repeats}; ask for no other number")
    if plan.sweep or plan.ablations or plan.extractors:
        faults.append("two arms; use no plan with a sweep, ablations or stages")
    if request.fold is not None:
        faults.append("all its cases; drop --fold")
    if request.partition != "development":
        faults += _too_few(suites[name])
    if faults:
        raise Refusal(*(f"suite {name} is registered with {fault}" for fault in faults))
    given = request.subjects
    subjects = {arm: given[arm] for arm in arms} if isinstance(given, Mapping) else arms
    return attrs.evolve(request, subjects=subjects), dict(suites), terms


def _too_few(suite: FrozenSuite) -> list[str]:
    from redbench.stats.resampling import error_rate, fewest_groups

    groups = len(set(group_numbers({entry.id: entry.case for entry in suite.entries}).values()))
    if groups >= (fewest := fewest_groups(error_rate(1))):
        return []
    return [f"too few groups for an interval ({groups}); retire it, and freeze {fewest} or more"]

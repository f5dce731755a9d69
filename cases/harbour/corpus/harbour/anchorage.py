"""Ships that wait in the roads until a berth comes free."""

from .berths import NoBerthFree, assign_berth

RANKS = {"distress": 0, "ferry": 1, "perishable": 2}


def queue_order(waiting):
    """Urgent calls go ahead. Among equals, whoever dropped anchor first."""
    return sorted(waiting, key=lambda call: (RANKS.get(call.kind, 3), call.anchored_at))


def call_in_next(waiting, berths, now):
    for call in queue_order(waiting):
        try:
            return call, assign_berth(call.vessel, berths, now, now + call.stay_minutes)
        except NoBerthFree:
            continue
    return None


def swing_radius(vessel, depth_m):
    """The circle that an anchored ship sweeps: her length and five depths of chain."""
    return vessel.length_m + 5 * depth_m

"""Who guides a ship in, and when they must sleep."""

from .draught import may_enter

COMPULSORY_FROM_M = 70
REST_MINUTES = 600


def needs_pilot(vessel, master_is_exempt):
    if vessel.hazardous:
        return True
    return vessel.length_m >= COMPULSORY_FROM_M and not master_is_exempt


def is_rested(pilot, now):
    return pilot.last_job_ended is None or now - pilot.last_job_ended >= REST_MINUTES


def dispatch_pilot(vessel, roster, now, tide_m):
    """Send the rested pilot with the fewest jobs this month."""
    if not may_enter(vessel, tide_m, speed_knots=6):
        return None
    able = [p for p in roster if is_rested(p, now) and p.licensed_to_m >= vessel.length_m]
    return min(able, key=lambda pilot: pilot.jobs_this_month, default=None)

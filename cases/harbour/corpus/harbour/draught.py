"""Whether a hull clears the bottom of the approach channel."""

from .tides import CHART_DATUM_OFFSET_M

CHANNEL_DEPTH_M = 9.2


def squat(speed_knots, block_coefficient):
    """A moving ship sits deeper, by the square of her speed."""
    return block_coefficient * speed_knots**2 / 100


def under_keel_clearance(vessel, tide_m, speed_knots):
    water = CHANNEL_DEPTH_M + tide_m - CHART_DATUM_OFFSET_M
    return water - vessel.draught_m - squat(speed_knots, vessel.block_coefficient)


def may_enter(vessel, tide_m, speed_knots):
    margin = max(0.5, 0.1 * vessel.draught_m)
    return under_keel_clearance(vessel, tide_m, speed_knots) >= margin

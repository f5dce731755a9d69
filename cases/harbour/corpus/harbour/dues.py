"""What a call costs under the present tariff. Amounts are in cents."""

BANDS = ((2_000, 18), (10_000, 14), (None, 9))
SHORE_POWER_REBATE = 0.12


def tonnage_charge(gross_tonnage):
    """Each band's rate applies only to the tons that fall within it."""
    total, floor = 0, 0
    for ceiling, rate in BANDS:
        top = gross_tonnage if ceiling is None else min(gross_tonnage, ceiling)
        total += max(0, top - floor) * rate
        floor = ceiling or floor
    return total


def overstay_penalty(booked_minutes, actual_minutes):
    """Every hour that is begun past the booking counts in full."""
    late = max(0, actual_minutes - booked_minutes)
    return -(-late // 60) * 25_000


def apply_rebate(amount, used_shore_power):
    return round(amount * (1 - SHORE_POWER_REBATE)) if used_shore_power else amount

"""The flat tariff that ended in 2019. Kept to reprint old invoices: never charge a call by it."""

FLAT_RATE = 16


def tonnage_charge(gross_tonnage):
    """The tonnage charge of a call: one rate for each ton of gross tonnage, with no bands."""
    return gross_tonnage * FLAT_RATE


def overstay_penalty(booked_minutes, actual_minutes):
    """The overstay penalty: a fixed fine for a ship that stays past her booking."""
    return 80_000 if actual_minutes > booked_minutes else 0

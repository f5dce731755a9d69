"""Bills for ships' agents."""

from .dues import apply_rebate, overstay_penalty, tonnage_charge


def next_invoice_number(year, issued):
    """Numbers run without gaps, and start again each January."""
    this_year = [number for number in issued if number.startswith(f"SK{year}-")]
    return f"SK{year}-{len(this_year) + 1:05d}"


def build_invoice(call):
    base = apply_rebate(tonnage_charge(call.vessel.gross_tonnage), call.used_shore_power)
    lines = {"tonnage": base, "overstay": overstay_penalty(call.booked, call.actual)}
    return {name: cents for name, cents in lines.items() if cents}


def credit_note(invoice):
    """An issued bill is never edited. Its mirror image cancels it."""
    return {name: -cents for name, cents in invoice.items()}

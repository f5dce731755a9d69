"""Declarations, and which goods may stand together in the yard."""

import csv
from itertools import pairwise

KEEP_APART = {frozenset(("oxidiser", "flammable")), frozenset(("toxic", "foodstuff"))}


def parse_declaration(lines):
    for row in csv.DictReader(lines, delimiter=";"):
        yield row["container"], row["class"].strip().lower(), float(row["kg"].replace(",", "."))


def segregation_conflicts(stack):
    return [(a[0], b[0]) for a, b in pairwise(stack) if frozenset((a[1], b[1])) in KEEP_APART]


def weight_mismatch(declared_kg, weighed_kg):
    """The weighbridge may differ from the paperwork by one part in twenty."""
    return abs(weighed_kg - declared_kg) > declared_kg / 20

"""The register of ships that call."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Vessel:
    number: str
    name: str
    length_m: float
    draught_m: float
    gross_tonnage: int
    block_coefficient: float = 0.7
    hazardous: bool = False


def valid_hull_number(number):
    """The seventh digit checks the first six, which are weighted from seven down to two."""
    if len(number) != 7 or not number.isdigit():
        return False
    total = sum(int(digit) * (7 - place) for place, digit in enumerate(number[:6]))
    return total % 10 == int(number[6])


def normalise_name(name):
    words = name.upper().replace(".", "").split()
    return " ".join(words[1:] if words[0] in ("MV", "MS", "SS") else words)

"""Giving each ship a place at the quay."""

from dataclasses import dataclass, field

MOORING_GAP_M = 15
TURNAROUND_MINUTES = 45


class NoBerthFree(Exception):
    pass


@dataclass
class Berth:
    code: str
    length_m: float
    isolated: bool = False
    bookings: list = field(default_factory=list)

    def is_free(self, start, end):
        """Two stays must lie a turnaround apart."""
        return all(
            end + TURNAROUND_MINUTES <= booked_start or booked_end + TURNAROUND_MINUTES <= start
            for booked_start, booked_end in self.bookings
        )


def assign_berth(vessel, berths, start, end):
    """Take the shortest free berth that fits, so that long ones stay open."""
    fitting = [
        berth
        for berth in berths
        if berth.length_m >= vessel.length_m + MOORING_GAP_M
        and (berth.isolated or not vessel.hazardous)
        and berth.is_free(start, end)
    ]
    if not fitting:
        raise NoBerthFree(vessel.name)
    chosen = min(fitting, key=lambda berth: berth.length_m)
    chosen.bookings.append((start, end))
    return chosen


def release_berth(berth, start):
    berth.bookings = [stay for stay in berth.bookings if stay[0] != start]

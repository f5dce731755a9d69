"""Water levels at the Skelvik gauge."""

from math import cos, pi

CYCLE_MINUTES = 745
CHART_DATUM_OFFSET_M = 0.35


def predicted_height(minute, high_water_minute, high_m, low_m):
    """Follow a cosine from one high water to the next."""
    phase = 2 * pi * (minute - high_water_minute) / CYCLE_MINUTES
    return (high_m + low_m) / 2 + (high_m - low_m) / 2 * cos(phase)


def surge_correction(pressure_hpa):
    """Low air pressure lifts the sea by about a centimetre a hectopascal."""
    return (1013 - pressure_hpa) / 100


def tidal_window(heights, needed_m):
    """Return the first and last minute of the longest stretch with enough water."""
    best, start = None, None
    for minute, height in enumerate([*heights, float("-inf")]):
        if height >= needed_m and start is None:
            start = minute
        elif height < needed_m and start is not None:
            if best is None or minute - start > best[1] - best[0] + 1:
                best = (start, minute - 1)
            start = None
    return best

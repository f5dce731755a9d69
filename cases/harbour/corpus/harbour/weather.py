"""When wind and fog close parts of the port."""

CRANE_GUST_LIMIT_MS = 20
MIN_VISIBILITY_M = 500


def cranes_must_stop(gusts_ms):
    """One gust over the limit in the last ten readings parks every crane."""
    return any(gust > CRANE_GUST_LIMIT_MS for gust in gusts_ms[-10:])


def channel_closed(visibility_m, was_closed):
    """Reopening takes twice the visibility that closes it, so that it does not flicker."""
    return visibility_m < (2 * MIN_VISIBILITY_M if was_closed else MIN_VISIBILITY_M)


def tugs_required(vessel, wind_ms):
    return int(vessel.length_m // 100) + (1 if wind_ms > 12 else 0)

from ..harbour.tides import surge_correction, tidal_window


def test_longest_stretch_is_chosen():
    assert tidal_window([3, 1, 3, 3, 3, 1], needed_m=2) == (2, 4)


def test_deep_low_lifts_the_sea():
    assert surge_correction(973) == 0.4

from ..harbour.dues import apply_rebate, overstay_penalty, tonnage_charge


def test_second_band_starts_above_two_thousand():
    assert tonnage_charge(3_000) == 2_000 * 18 + 1_000 * 14


def test_one_minute_late_costs_an_hour():
    assert overstay_penalty(600, 601) == 25_000


def test_plugging_in_is_cheaper():
    assert apply_rebate(10_000, used_shore_power=True) == 8_800

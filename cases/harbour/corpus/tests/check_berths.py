from ..harbour.berths import Berth, assign_berth
from ..harbour.vessels import Vessel


def test_shortest_fitting_berth_wins():
    quay = [Berth("N1", 220), Berth("N2", 130), Berth("N3", 90)]
    assert assign_berth(Vessel("", "Tern", 100, 5, 3000), quay, 0, 60).code == "N2"


def test_tanker_goes_to_the_isolated_jetty():
    quay = [Berth("N2", 130), Berth("J1", 200, isolated=True)]
    tanker = Vessel("", "Skua", 100, 6, 4000, hazardous=True)
    assert assign_berth(tanker, quay, 0, 60).code == "J1"


def test_back_to_back_stays_clash():
    assert not Berth("N1", 220, bookings=[(0, 60)]).is_free(70, 120)

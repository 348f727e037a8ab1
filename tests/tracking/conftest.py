"""A rendered tray, a viewer that has confirmed its parts, and a detector that misses none."""

import pytest
from tray_pictures import PARTS, Viewer, pickable, shoot

from boltseye.simulation import ideal


@pytest.fixture
def no_missed_detections(monkeypatch):
    monkeypatch.setattr(ideal, "MISS_RATE", 0)


@pytest.fixture(scope="module")
def tray():
    return shoot()


@pytest.fixture
def viewer(tray):
    viewer = Viewer()
    assert len(pickable(viewer.show(*[tray] * 5)[-1])) == len(PARTS)
    return viewer

"""A rendered tray, and a viewer that has confirmed its parts."""

import pytest
from tray_pictures import PARTS, Viewer, pickable, shoot


@pytest.fixture(scope="module")
def tray():
    return shoot()


@pytest.fixture
def viewer(tray):
    viewer = Viewer()
    assert len(pickable(viewer.show(*[tray] * 5)[-1])) == len(PARTS)
    return viewer

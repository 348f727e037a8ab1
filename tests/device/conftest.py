import pytest
from camera_app import STAND_IN, World, convert

from boltseye.deploy.int8 import write_stand_ins


@pytest.fixture
def world(tmp_path, monkeypatch):
    """Makes the stand-in importable as `maix` in this process."""
    monkeypatch.syspath_prepend(STAND_IN)
    monkeypatch.setenv("MAIX_WORLD", str(tmp_path))
    from maix import _world

    _world.pins.clear()
    _world.light_changes.clear()
    return World(tmp_path)


@pytest.fixture(scope="session")
def int8_models(tmp_path_factory):
    return write_stand_ins(tmp_path_factory.mktemp("int8"))


@pytest.fixture(scope="session")
def converted(tmp_path_factory, int8_models):
    return convert(tmp_path_factory.mktemp("converted"), int8_models)

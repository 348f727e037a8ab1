import io
import zipfile
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
from live_parts import blank_frame, connected_controls
from metrology.board_photos import exact_views, mounted, photo

from boltseye.diagnostics import reference
from boltseye.errors import UserError
from boltseye.link.messages import Bins, Home, Rule, Start
from boltseye.link.wire import State
from boltseye.live import store
from boltseye.live.frames import Frame
from boltseye.live.guide import Guide
from boltseye.live.store import Store
from boltseye.metrology.board import Board
from boltseye.metrology.calibration import Calibration

CORNERS_MM = np.array([(0, 0), (120, 0), (120, 80), (0, 80)])
TOUCHED_MM = np.hstack([CORNERS_MM, CORNERS_MM + np.array([30, 20])])
IMAGE = np.zeros((8, 8, 3), np.uint8)


def test_calibrating_stops_the_machine_starves_it_and_refuses_to_start_it(tmp_path):
    controls = connected_controls(tmp_path)
    loop, sorter = controls.loop, controls.loop.line.port.sorter
    controls.command(Start())
    assert sorter.state == State.HOMING
    controls.begin_calibration(Board(), 0)
    list(loop.run([blank_frame()]))
    with pytest.raises(UserError, match="finish a calibration"):
        controls.command(Start())
    controls.cancel_calibration()
    assert (sorter.state, loop.line.session.counters.scenes_sent) == (State.UNHOMED, 0)
    assert not loop.line.session.scene_waiting


@pytest.mark.parametrize(("number", "state"), [(12, State.HOMING), (13, State.UNHOMED)])
def test_a_machine_that_lacks_a_bin_of_the_table_is_not_started(tmp_path, number, state):
    controls = connected_controls(tmp_path)
    line = controls.loop.line
    line.set_bins(Bins((Rule(number),)))
    assert line.serve_until(lambda: not line.session.commands_waiting, 30)
    with nullcontext() if state == State.HOMING else pytest.raises(UserError, match="refused the bin table"):
        controls.command(Start())
    assert line.port.sorter.state == state


@pytest.mark.parametrize(
    ("calibration", "cause"), [(None, "never moves on pixels"), (Calibration(reference.CAMERA), "teach")]
)
def test_the_machine_is_started_only_in_its_own_frame(tmp_path, calibration, cause):
    controls = connected_controls(tmp_path, calibration)
    with pytest.raises(UserError, match=cause):
        controls.command(Start())
    assert controls.loop.line.port.sorter.state == State.UNHOMED
    controls.command(Home())  # teaching needs it


def test_a_taught_frame_is_only_replaced_by_a_taught_frame(tmp_path):
    controls = connected_controls(tmp_path)
    controls.teach(TOUCHED_MM)
    old = controls.loop.pipeline.calibration
    controls.begin_calibration(Board(), 0)
    controls.guide.views, controls.guide.steady = exact_views(mounted())
    controls.finish_calibration()
    with pytest.raises(UserError, match="teach its own"):
        controls.use_calibration()
    assert controls.loop.pipeline.calibration is old

    controls.teach(TOUCHED_MM)
    new = Calibration.load(controls.store.calibration)
    assert new.to_machine((0, 0)) == pytest.approx((30, 20))
    assert new.camera.position_mm == pytest.approx(mounted().position_mm, abs=1)
    assert controls.loop.pipeline.calibration.to_json() == new.to_json() and not controls.loop.detour
    assert Calibration.load(controls.store.earlier_calibrations[0]).to_json() == old.to_json()


def test_the_guide_keeps_a_board_only_at_rest_and_only_once():
    guide, picture = Guide(Board(), 0), photo(mounted(size=(640, 360)))
    counts = []
    for shift_px in (0, 6, 6, 6):
        guide.see(Frame(np.roll(picture, shift_px, axis=1), 0))
        counts.append(len(guide.views))
    assert counts == [0, 0, 1, 1]
    guide.see(Frame(np.zeros_like(picture), 0))
    with pytest.raises(UserError, match="lay the board flat"):
        guide.finish()


@pytest.mark.parametrize(
    ("name", "value"), [("min_score", 2), ("min_score", "0.5"), ("min_score", np.nan), ("threads", 1)]
)
def test_a_bad_setting_changes_nothing(tmp_path, name, value):
    controls = connected_controls(tmp_path)
    before = controls.loop.pipeline.settings
    with pytest.raises(UserError, match=name):
        controls.change(name, value)
    assert controls.loop.pipeline.settings == before


def test_a_full_store_refuses_rather_than_drop_a_photo(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "MAX_PHOTOS", 3)
    saved = [Store(tmp_path).save_photo(IMAGE) for _ in range(3)]
    with pytest.raises(UserError, match="no room"):
        Store(tmp_path).save_photo(IMAGE)
    assert Store(tmp_path).photos() == saved


def test_the_users_other_files_are_neither_sent_nor_deleted(tmp_path):
    kept = Store(tmp_path)
    saved = kept.save_photo(IMAGE)
    others = tmp_path / "thesis.txt", saved.with_name("photo-of-my-cat.jpg")
    for other in others:
        other.write_bytes(b"mine")
    archive = zipfile.ZipFile(io.BytesIO(b"".join(kept.zipped())))
    assert {name: archive.read(name) for name in archive.namelist()} == {
        f"photos/{saved.name}": saved.read_bytes()
    }
    kept.delete_photos()
    assert not saved.exists() and all(other.exists() for other in others)


def test_earlier_calibrations_are_kept_newest_first_and_bounded(tmp_path):
    kept = Store(tmp_path)
    for number in range(12):
        kept.save_calibration(replace(Calibration(reference.CAMERA), plane_sigma_mm=number))
    files = kept.calibration, *kept.earlier_calibrations
    assert [Calibration.load(file).plane_sigma_mm for file in files] == list(range(11, 1, -1))
    assert len(list(tmp_path.iterdir())) == 10

import io
import os
import zipfile
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
from live_parts import blank_frame, connected_controls, with_picture

from boltseye.diagnostics import reference
from boltseye.errors import UserError
from boltseye.link.messages import Bins, Home, Rule, Start
from boltseye.link.wire import State
from boltseye.live import store
from boltseye.live.store import Store
from boltseye.metrology.board import Board
from boltseye.metrology.calibration import Calibration

IMAGE = np.zeros((8, 8, 3), np.uint8)


def test_calibrating_stops_the_machine_starves_it_and_refuses_to_start_it(tmp_path):
    controls = with_picture(connected_controls(tmp_path))
    loop, sorter = controls.loop, controls.loop.line.port.sorter
    controls.command(Start())
    assert sorter.state == State.HOMING
    controls.setup.begin(Board(), 0)
    list(loop.run([blank_frame()]))
    with pytest.raises(UserError, match="finish a calibration"):
        controls.command(Start())
    controls.setup.cancel()
    assert (sorter.state, loop.line.session.counters.scenes_sent) == (State.UNHOMED, 0)
    assert not loop.line.session.scene_waiting


@pytest.mark.parametrize(("number", "state"), [(12, State.HOMING), (13, State.UNHOMED)])
def test_a_machine_that_lacks_a_bin_of_the_table_is_not_started(tmp_path, number, state):
    controls = with_picture(connected_controls(tmp_path))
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
    controls = with_picture(connected_controls(tmp_path, calibration))
    with pytest.raises(UserError, match=cause):
        controls.command(Start())
    assert controls.loop.line.port.sorter.state == State.UNHOMED
    controls.command(Home())  # teaching needs it


@pytest.mark.parametrize("command", [Start(), Home()])
def test_the_machine_does_not_home_before_the_camera_has_shown_the_tray(tmp_path, command):
    controls = connected_controls(tmp_path)
    with pytest.raises(UserError, match="no picture"):
        controls.command(command)
    assert controls.loop.line.port.sorter.pulses == 0


@pytest.mark.parametrize(
    ("name", "value"), [("min_score", 2), ("min_score", "0.5"), ("min_score", np.nan), ("threads", 1)]
)
def test_a_bad_setting_changes_nothing(tmp_path, name, value):
    controls = connected_controls(tmp_path)
    before = controls.loop.pipeline.settings
    with pytest.raises(UserError, match=r"Minimum score is a number|no setting"):
        controls.change(name, value)
    assert controls.loop.pipeline.settings == before


def test_a_full_store_refuses_rather_than_drop_a_photo(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "MAX_PHOTOS", 3)
    saved = [Store(tmp_path).save_photo(IMAGE) for _ in range(3)]
    with pytest.raises(UserError, match="no room"):
        Store(tmp_path).save_photo(IMAGE)
    assert Store(tmp_path).photos() == saved


def test_saved_names_that_cannot_be_used_are_named_and_never_overwritten(tmp_path):
    (tmp_path / "learned.json").write_text('{"format": "boltseye learned", "version": 9}')
    controls = connected_controls(tmp_path)
    assert "version 9" in controls.names.problems[0]
    controls.names.forget(controls.loop, "any")
    assert "9" in (tmp_path / "learned.unused-1.json").read_text() and not controls.names.problems


def test_photos_are_counted_as_they_lie_on_the_disk(tmp_path):
    kept = Store(tmp_path)
    saved = [kept.save_photo(IMAGE) for _ in range(2)]
    os.utime(saved[0].parent, (0, 0))  # as if that was long ago
    assert kept.photo_count == 2
    saved[0].unlink()
    assert kept.photo_count == 1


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

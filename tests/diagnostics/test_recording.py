import json
import shutil
import time
from dataclasses import replace

import pytest
from live_parts import SorterPort

from boltseye.diagnostics import reference
from boltseye.diagnostics.recording import LOG, Recording, frame_path
from boltseye.diagnostics.replay import replay
from boltseye.errors import UserError
from boltseye.images import read_image, write_image
from boltseye.link.session import Session
from boltseye.live.frames import Frame
from boltseye.live.line import Line
from boltseye.live.loop import Loop
from boltseye.metrology.calibration import Calibration
from boltseye.metrology.camera import Camera
from boltseye.pipeline import Pipeline, Settings

SIZE = (512, 256)


def frames(count):
    picture = read_image(reference.PICTURE)
    for number in range(count):
        yield Frame(picture[30 : 30 + SIZE[1], 80 - 4 * number :][:, : SIZE[0]].copy(), time.perf_counter())


def recording_loop(folder, line=None, **more):
    pipeline = Pipeline(
        Calibration(Camera.from_scale(SIZE, 0.145)), settings=Settings(input_px=256, threads=1)
    )
    recording = Recording(folder, lambda: loop.pipeline, 115200, **more)
    loop = Loop(pipeline, line, recorder=recording)
    return loop, recording


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """With the real firmware answering, a threshold and the calibration changed on the way, and a still."""
    folder = tmp_path_factory.mktemp("录像")
    loop, recording = recording_loop(folder, Line(SorterPort(), Session()))
    for number, _ in enumerate(loop.run(frames(8))):
        loop.wait(0.04)
        if number == 2:
            loop.pipeline.settings = replace(loop.pipeline.settings, min_score=1)
        if number == 3:
            loop.pipeline.settings = replace(loop.pipeline.settings, min_score=0.4)
        if number == 5:
            loop.recalibrate(Calibration(Camera.from_scale(SIZE, 0.2)))
    list(loop.run(replace(frame, still=True) for frame in frames(1)))
    recording.close()
    return folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "copy")


def test_a_run_replays_to_the_same_scenes_and_bytes(boltseye, folder):
    assert b'"received"' in (folder / LOG).read_bytes()
    with (folder / LOG).open("ab") as log:
        log.write(b'{"event": "fra')  # the power failed
    record = json.loads(boltseye("bench", "--replay", folder, "--json").stdout)
    assert record["same"] and record["same_models"] and record["frames"] == 9 and record["records"] >= 8
    assert record["ms"]["capture to STM32"]["worst"] > record["ms"]["whole frame"]["median"]


def test_another_picture_shows_in_both_scenes_and_bytes(folder):
    write_image(frame_path(folder, 1), read_image(frame_path(folder, 1))[::-1])
    again = replay(folder)
    assert not again.same and again.differing_frames[0] == 1 and again.differing_records


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (b'"version": 1', b'"version": 2', "upgrade"),
        (b'"settings": {', b'"x": {', ":.*damaged"),
        (b"}\n", b"\n", "damaged"),
    ],
)
def test_a_newer_or_damaged_recording_is_refused(folder, old, new, words):
    (folder / LOG).write_bytes((folder / LOG).read_bytes().replace(old, new, 1))
    with pytest.raises(UserError, match=words):
        replay(folder)


def test_a_full_recording_ends_and_the_run_goes_on(tmp_path):
    said = []
    loop, _ = recording_loop(tmp_path, on_end=said.append, most_bytes=500_000)
    assert len(list(loop.run(frames(8)))) == 8
    assert len(said) == 1 and "full" in said[0]
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= 500_000
    again = replay(tmp_path)
    assert again.same and 0 < again.frames < 8
    with pytest.raises(UserError, match="never overwrites"):
        recording_loop(tmp_path)


def test_run_records(boltseye, tmp_path):
    options = "--no-dashboard", "--input-size=256", "--mm-per-px=0.145", "--port=loop://", "--link=one-way"
    boltseye("run", "--source", reference.PICTURE, "--record", tmp_path, *options)
    again = replay(tmp_path)
    assert again.same and again.frames == 1


def test_what_was_learnt_during_a_run_is_replayed(tmp_path):
    loop, recording = recording_loop(tmp_path)
    at_ten_a_second = (Frame(frame.image, number / 10) for number, frame in enumerate(frames(12)))
    for sight in loop.run(at_ten_a_second):
        whole = [part for part in sight.scene.parts if part.whole]
        if whole and not loop.pipeline.labels:
            loop.pipeline.learn("mine", sight.frame.image, whole[0])
    recording.close()
    assert "mine" in {part.label for part in sight.scene.parts} and replay(tmp_path).same

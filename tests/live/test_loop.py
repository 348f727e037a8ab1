import threading
import time
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from live_parts import NUT, TAUGHT, blank_frame, connected_controls, nuts, seeing_one_nut, start_sorting
from qemu_board import QemuBoard, receiver_elf

from boltseye.diagnostics import reference
from boltseye.errors import UserError
from boltseye.images import read_image
from boltseye.link import framing, packets
from boltseye.link.messages import Start, Stop
from boltseye.link.modes import Mode
from boltseye.link.port import SerialPort
from boltseye.link.session import Session
from boltseye.link.wire import State
from boltseye.live import frames
from boltseye.live.frames import Frame, Miss
from boltseye.live.line import Line
from boltseye.live.loop import Loop, Sight
from boltseye.live.words import hindrances
from boltseye.metrology.calibration import Calibration
from boltseye.pipeline import Pipeline, Settings
from boltseye.scene import CoordinateFrame, Scene


def test_each_still_arrives_whole_and_unmixed_however_many_parts(tmp_path):
    pictures = [nuts(100), nuts(30, first_x_mm=200)]
    unseen = iter(pictures)
    pipeline = SimpleNamespace(calibration=TAUGHT, detect=lambda _: next(unseen))
    with QemuBoard(receiver_elf(), tmp_path) as board, SerialPort(board.port, 57600) as port:
        loop = Loop(pipeline, Line(port, Session(Mode.ONE_WAY, 57600)))  # too slow for 100 parts in a burst
        for _, parts in zip(loop.run(blank_frame(still=True) for _ in pictures), pictures, strict=True):
            assert [held["x"] for held in board.settled().parts] == [part.x_mm for part in parts]
        reports = board.reports()
    assert not any(held["pickable"] for report in reports for held in report.parts)
    assert all(len({held["x"] >= 200 for held in report.parts}) <= 1 for report in reports)


@pytest.mark.parametrize("calibration", [Calibration(reference.CAMERA), TAUGHT])
def test_a_running_sorter_goes_for_parts_only_in_a_taught_frame(tmp_path, calibration):
    line = connected_controls(tmp_path).loop.line
    start_sorting(line)
    parts = (replace(NUT, track_id=7, pickable=True),)
    pipeline = SimpleNamespace(
        calibration=calibration, step=lambda _, time_s: Scene(time_s, parts, CoordinateFrame.of(calibration))
    )
    loop, targets = Loop(pipeline, line), set()
    for _ in loop.run(blank_frame() for _ in range(10)):
        loop.wait(0.03)
        targets.add(line.session.status.track_id)
    assert (7 in targets) == calibration.taught


def test_no_machine_picks_on_a_video_even_when_its_button_has_started_it(tmp_path):
    line = connected_controls(tmp_path).loop.line
    start_sorting(line)
    loop, targets = Loop(seeing_one_nut(), line), set()
    for _ in loop.run(blank_frame(recorded=True) for _ in range(10)):
        loop.wait(0.03)
        targets.add(line.session.status.track_id)
    assert targets == {None}
    assert "from a file" in hindrances(loop.latest, line.session)[0]
    assert not hindrances(loop.latest, None)
    with pytest.raises(UserError, match="from a file"):
        line.order(Start())


def test_a_miss_sends_no_scene_but_keeps_the_link(tmp_path):
    loop = connected_controls(tmp_path).loop
    list(loop.run([blank_frame()]))
    loop.line.serve_until(lambda: not loop.line.session.scene_waiting, 30)
    replies = loop.line.session.counters.replies
    for _ in loop.run([Miss("no frame")] * 500):
        time.sleep(0.02)
        if loop.line.session.counters.replies > replies + 1:
            break
    assert loop.line.session.counters.scenes_sent == 1
    assert 0 < loop.misses < 500 and loop.miss.reason == "no frame"


def test_a_scenes_age_does_not_rest_on_the_clock_that_is_coarse_on_windows(monkeypatch):
    monkeypatch.setattr(time, "monotonic", lambda fine=time.monotonic: fine() // 64 * 64 - 64)
    said = []
    line = Line(SimpleNamespace(read=bytes, write=said.append), Session(Mode.ONE_WAY))
    line.offer(Scene(blank_frame().time_s - 0.1, (), CoordinateFrame.MACHINE), 0)
    assert 100 <= packets.unpack(framing.unseal(said[0].strip(b"\0"))).body.age_ms < 60_000


def test_an_error_on_one_frame_ends_a_pcs_loop_and_is_one_miss_to_the_cameras():
    pipeline = Pipeline(Calibration(reference.CAMERA), settings=Settings(input_px=64, threads=1))
    stream = Frame(np.zeros((10, 10, 3), np.uint8), 0), blank_frame()
    assert [type(each) for each in Loop(pipeline, survives=True).run(stream)] == [Miss, Sight]
    with pytest.raises(UserError, match="10x10"):
        list(Loop(pipeline).run(stream))


def test_stop_gets_through_while_a_frame_holds_up_the_loop(tmp_path):
    loop = connected_controls(tmp_path).loop
    loop.line.order(Start())
    busy, free = threading.Event(), threading.Event()
    loop.detour = lambda _: (busy.set(), free.wait(60))
    thread = threading.Thread(target=list, args=(loop.run([blank_frame()]),))
    thread.start()
    busy.wait(60)
    assert loop.line.port.sorter.state == State.HOMING
    loop.line.order(Stop())
    assert loop.line.port.sorter.state == State.UNHOMED
    free.set()
    thread.join()


def test_the_recorder_gets_every_frame_and_byte(tmp_path):
    log = SimpleNamespace(frames=[], said=[], heard=[])
    recorder = SimpleNamespace(
        frame=lambda *seen: log.frames.append(seen),
        sent=lambda data, _: log.said.append(data),
        received=lambda data, _: log.heard.append(data),
    )
    connected = connected_controls(tmp_path).loop
    line, frame = connected.line, blank_frame()
    counters, before = line.session.counters, line.session.counters.bytes_sent
    (sight,) = Loop(connected.pipeline, line, recorder=recorder).run([frame])
    assert line.serve_until(lambda: log.heard, 30)
    assert log.frames == [(frame.image, frame.time_s, sight.scene)]
    assert len(b"".join(log.said)) == counters.bytes_sent - before > 0


def test_a_new_calibration_repeats_no_track_id():
    """The sorter's claims outlive it, and would take a new part for one that stayed behind."""
    loop, ids = Loop(Pipeline(settings=Settings(threads=1))), []
    for _ in range(2):
        (sight,) = loop.run([Frame(read_image(reference.PICTURE), time.perf_counter())])
        ids.append({part.track_id for part in sight.scene.parts})
        loop.recalibrate(TAUGHT)
    assert all(ids) and not ids[0] & ids[1]


def test_a_plain_scale_follows_each_picture_size():
    loop = Loop(Pipeline(settings=Settings(input_px=64, threads=1)), mm_per_px=0.5)
    sizes = [(320, 200), (100, 160)]
    stills = (Frame(np.zeros((height, width, 3), np.uint8), 0, still=True) for width, height in sizes)
    for sight, size in zip(loop.run(stills), sizes, strict=True):
        assert not sight.scene.in_pixels and loop.pipeline.calibration.camera.image_size == size


@pytest.fixture
def clip(tmp_path):
    """Twenty frames at 50 a second, each as bright as ten times its number."""
    writer = cv2.VideoWriter(str(tmp_path / "clip.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 50, (64, 48))
    for number in range(20):
        writer.write(np.full((48, 64, 3), 10 * number, np.uint8))
    writer.release()
    return (tmp_path / "clip.avi").rename(tmp_path / "传送带 1.avi")


def test_a_slow_reader_skips_frames_of_a_video_and_the_rest_keep_their_times(clip):
    taken = []
    for frame in frames.video(clip):
        taken.append((round(frame.image.mean() / 10), frame.time_s))
        assert frame.recorded and frame.time_s <= time.perf_counter() + 0.02
        time.sleep(0.07)
    numbers, times_s = np.transpose(taken)
    assert len(taken) < 10 and (numbers[0], numbers[-1]) == (0, 19)
    assert times_s - times_s[0] == pytest.approx(numbers / 50, abs=1e-3)


def test_a_truncated_video_is_named(clip):
    clip.write_bytes(clip.read_bytes()[: -clip.stat().st_size // 4])
    assert "cut short" in list(frames.video(clip))[-1].reason


def test_a_webcam_gives_its_newest_frame_and_outlives_being_unplugged(monkeypatch):
    world = SimpleNamespace(count=0, plugged=True, asked={})

    class Capture(SimpleNamespace):
        def __init__(self, _):
            self.alive = world.plugged
            self.isOpened, self.set, self.release = lambda: self.alive, world.asked.__setitem__, lambda: None

        def read(self):
            time.sleep(0.005)
            self.alive &= world.plugged
            world.count += 1
            return self.alive, np.full((1, 1, 3), world.count)

    monkeypatch.setattr(cv2, "VideoCapture", Capture)
    monkeypatch.setattr(frames, "REOPEN_S", 0.01)
    stream = frames.webcam(0)
    first = next(stream).image.max()
    frame = next(stream)
    assert frame.delay_is_guessed and frame.time_s <= time.perf_counter() - frames.GUESSED_DELAY_MS / 1000
    assert world.asked[cv2.CAP_PROP_FOURCC].to_bytes(4, "little") == b"MJPG"
    while world.count < first + 10:
        time.sleep(0.01)
    assert next(stream).image.max() >= first + 9

    monkeypatch.setattr(frames, "SILENCE_S", 0.1)
    world.plugged = False
    assert any(isinstance(next(stream), Miss) for _ in range(5))
    monkeypatch.setattr(frames, "sys", SimpleNamespace(platform="darwin"))
    with pytest.raises(UserError, match=r"cannot open camera 0.*Privacy & Security > Camera"):
        next(frames.webcam(0))
    world.plugged = True
    assert any(isinstance(next(stream), Frame) for _ in range(100))
    stream.close()


def test_a_webcam_that_repeats_a_picture_gives_no_frame_until_it_changes(monkeypatch):
    pictures = [np.full((4, 4, 3), level, np.uint8) for level in (1, 2)]

    class Capture:
        __init__ = set = release = lambda *_: None

        def isOpened(self):
            return True

        def read(self):
            time.sleep(0.005)
            return True, pictures[0].copy()

    monkeypatch.setattr(cv2, "VideoCapture", Capture)
    monkeypatch.setattr(frames, "FROZEN_S", 0.05)
    stream = frames.webcam(0)
    assert isinstance(next(stream), Frame)
    assert ["repeats" in next(stream).reason for _ in range(3)] == [True] * 3
    pictures.pop(0)
    assert next(frame for frame in stream if isinstance(frame, Frame)).image.max() == 2
    stream.close()


@pytest.mark.parametrize("buffers", [2, 4, 8])
def test_a_camera_that_goes_round_its_old_buffers_is_frozen_too(buffers):
    watch = frames.RepeatWatch()
    pictures = [np.full((48, 64, 3), number % buffers, np.uint8) for number in range(40)]
    given = [one for number, image in enumerate(pictures) for one in watch.passed(Frame(image, number / 30))]
    assert sum(isinstance(one, Frame) for one in given) == buffers and "repeats" in given[-1].reason


@pytest.mark.parametrize(("detecting_ms", "sent"), [(20, 31), (500, 3)])
def test_a_slow_camera_keeps_its_pace_while_its_tray_is_at_rest(detecting_ms, sent):
    offered = []
    line = Line(SimpleNamespace(read=bytes, write=len), Session(Mode.ONE_WAY))
    line.session.offer = offered.append
    for frame in range(31):
        line.offer(Scene(frame / 30, (), CoordinateFrame.MACHINE, {"detector": 0 if frame else detecting_ms}))
    assert len(offered) == sent

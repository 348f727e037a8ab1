from types import SimpleNamespace

import numpy as np
import pytest
import sheet_photos
from camera_app import SLOTS
from live_parts import blank_frame, connected_controls, with_picture
from metrology.board_photos import exact_view, exact_views, mounted

from boltseye.device import screen
from boltseye.device.menu import METHODS, Menu
from boltseye.lettering import chinese_font
from boltseye.link.wire import State
from boltseye.live.frames import Frame
from boltseye.metrology.calibration import Calibration
from boltseye.simulation.controller import Switch


def spot(label):
    return 53 + 107 * SLOTS[label], 440


@pytest.mark.parametrize(
    ("rounds", "moves"),
    [
        ([[("Start", "Start")]], True),
        ([[("Start", "Photo")]], False),  # a finger that slid off
        ([[("Start", "Start"), ("Stop", "Stop"), ("Start", "Start")]], False),  # piled up behind a slow frame
        ([[("Calibrate", "Calibrate")], [("Start", "Start")]], False),
        ([[("Browser", "Browser")], [("Start", "Start")]], False),
        ([[("Calibrate", "Calibrate")], [("Back", "Back")], [("Start", "Start")]], True),
    ],
)
def test_only_a_clean_tap_on_a_visible_start_moves_the_machine(tmp_path, rounds, moves):
    controls, waiting = (
        connected_controls(tmp_path),
        [(spot("Start"), spot("Start"))],
    )  # made before it was up
    panel = SimpleNamespace(taps=lambda: [waiting.pop(0) for _ in waiting[:]], show=lambda _: None)
    menu = Menu(
        panel,
        controls,
        urls=lambda: ["http://127.0.0.1:8765/token/"],
        doctor=list,
        bench=list,
        thickness_mm=float,
    )
    for taps, _ in zip(rounds, controls.loop.run(blank_frame() for _ in rounds), strict=True):
        waiting += [(spot(began), spot(ended)) for began, ended in taps]
        menu.update()
    assert controls.loop.line.port.sorter.state == (State.HOMING if moves else State.UNHOMED)


class Finger:
    def __init__(self, controls, language="en"):
        self.waiting = []
        self.screens = []
        panel = SimpleNamespace(
            taps=lambda: [self.waiting.pop(0) for _ in self.waiting[:]], show=self.screens.append
        )
        self.menu = Menu(panel, controls, list, list, list, thickness_mm=float, language=language)

    def tap(self, *labels):
        for label in labels:
            self.waiting.append((spot(label), spot(label)))
            self.menu.update()


def quarter_turn(points_mm):
    return points_mm[:, [1, 0, 2]] * (-1, 1, 1) + (100, -20, 0)


def test_calibrating_by_touch_asks_for_the_boards_thickness_and_allows_for_it(tmp_path):
    controls = connected_controls(tmp_path, calibration=None)
    finger = Finger(controls)
    finger.tap("Calibrate", "Board", "Begin")
    assert not controls.setup.under_way
    finger.tap(*["+0.5"] * 6, "-0.1", "Begin")
    controls.setup.guide.views, controls.setup.guide.steady = exact_views(mounted())
    controls.loop.publish(blank_frame(still=True), None)
    finger.tap("Finish", "Use")
    assert controls.setup.under_way  # one view does not show that the board lay flat
    controls.setup.guide.steady = exact_view(mounted(), np.random.default_rng(0), fault=quarter_turn)
    finger.tap("Finish", "Use")
    height_mm = Calibration.load(controls.store.calibration).camera.position_mm[2]
    assert height_mm == pytest.approx(mounted().position_mm[2] + 2.9, abs=0.5)
    assert controls.loop.pipeline.calibration and not controls.setup.under_way


def test_one_tap_on_the_sheet_gives_millimetres_and_a_second_starts_nothing(tmp_path):
    controls = connected_controls(tmp_path, calibration=None)
    camera = sheet_photos.mounted()
    controls.loop.publish(Frame(sheet_photos.sheet_photo(camera), 0, still=True), None)
    Finger(controls).tap("Sheet", "Sheet")
    seen_mm = Calibration.load(controls.store.calibration).camera.to_plane(camera.project((80, -50, 0)))
    assert seen_mm == pytest.approx((80, -50), abs=0.2)
    assert controls.loop.line.port.sorter.state == State.UNHOMED


def test_a_fault_is_cleared_from_the_screen_after_a_question(tmp_path):
    controls = with_picture(connected_controls(tmp_path))
    line = controls.loop.line
    line.port.sorter.hold(Switch.EMERGENCY_STOP)
    assert line.serve_until(lambda: line.session.status.fault, 30)
    line.port.sorter.hold()
    finger = Finger(controls)
    finger.tap("Home", "Home")
    assert line.port.sorter.state == State.FAULT
    finger.tap("Yes")
    assert line.port.sorter.state == State.HOMING


@pytest.mark.skipif(not chinese_font(16), reason="needs a Chinese font")
def test_the_screen_writes_chinese_and_wraps_it(tmp_path):
    finger = Finger(connected_controls(tmp_path), "zh")
    finger.tap("Calibrate")
    body = finger.screens[-1][screen.BAR_PX : -screen.BUTTON_PX]
    assert (body == screen.text_page(METHODS, "zh")).all() and (body != screen.text_page(METHODS)).any()
    assert screen.text_page(["第一行\n第二行"]).max() > 200
    inked_rows = np.flatnonzero(body.max(axis=(1, 2)) > 200)
    assert (np.diff(inked_rows) > 1).sum() + 1 == 4 and body[:, -4:].max() < 50

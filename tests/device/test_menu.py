from types import SimpleNamespace

import pytest
from camera_app import SLOTS
from live_parts import blank_frame, connected_controls
from metrology.board_photos import exact_views, mounted

from boltseye.device.menu import Menu
from boltseye.link.wire import State
from boltseye.metrology.calibration import Calibration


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
        ([[("Calibrate", "Calibrate")], [("Cancel", "Cancel")], [("Start", "Start")]], True),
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


def test_calibrating_by_touch_allows_for_the_boards_thickness(tmp_path):
    controls, waiting = connected_controls(tmp_path, calibration=None), []
    panel = SimpleNamespace(taps=lambda: [waiting.pop(0) for _ in waiting[:]], show=lambda _: None)
    menu = Menu(panel, controls, urls=list, doctor=list, bench=list, thickness_mm=lambda: 3)
    controls.loop.publish(blank_frame(), None)
    for label in ("Calibrate", "Finish", "Use"):
        if label == "Finish":
            controls.guide.views, controls.guide.steady = exact_views(mounted())
        waiting.append((spot(label), spot(label)))
        menu.update()
    height_mm = Calibration.load(controls.store.calibration).camera.position_mm[2]
    assert height_mm == pytest.approx(mounted().position_mm[2] + 3, abs=0.5)
    assert controls.loop.pipeline.calibration and not controls.guide

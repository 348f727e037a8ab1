"""Pictures in at one end, with `boltseye run`; parts out of a running STM32 at the other."""

import json
import math

import numpy as np
import pytest
from qemu_board import QemuBoard, receiver_elf

from boltseye.datasets.rendering.renderer import Placement, render
from boltseye.datasets.rendering.sensor import Sensor, develop
from boltseye.datasets.rendering.shading import Lighting
from boltseye.images import write_image
from boltseye.metrology.calibration import Calibration
from boltseye.metrology.camera import Camera
from boltseye.parts.catalogue import Catalogue
from boltseye.parts.kinds import KIND_BY_NAME, heading_difference_deg

CAMERA = Camera.looking_at((640, 480), focal_px=1000, distance_mm=160, target_mm=(30, 20), tilt_deg=5)
PICTURES = (  # of parts, each with its x, y and heading
    ((("hex_bolt", "M6", 25), 5, 35, 30), (("hex_nut", "M6"), 50, 35, 10), (("flat_washer", "M6"), 30, 0)),
    ((("socket_cap_screw", "M5", 20), 45, 10, 210), (("square_nut", "M5"), -5, 30, 70)),
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, catalogue = tmp_path_factory.mktemp("pictures"), Catalogue.standard()
    for number, parts in enumerate(PICTURES):
        placements = [Placement(catalogue.find(*spec), *pose) for spec, *pose in parts]
        light, _ = render(
            CAMERA, placements, np.full((480, 640, 3), (150, 110, 70), np.uint8), Lighting.soft()
        )
        write_image(folder / f"{number}.png", develop(light, Sensor(), np.random.default_rng(number)))
    Calibration(CAMERA).save(folder / "camera.json")
    return folder


def is_same(held, found, unit):
    if unit == "mm":
        position, heading_deg, step = (found["x_mm"], found["y_mm"]), found["heading_deg"], 0.01
    else:
        position, heading_deg, step = found["outline"][:2], found["image_heading_deg"], 0.1
    if heading_deg is None or "heading" not in held:
        turned = heading_deg is not None or "heading" in held
    else:
        period_deg = KIND_BY_NAME[found["kind"]].period_deg
        turned = abs(heading_difference_deg(held["heading"], heading_deg, period_deg)) > 0.011
    identity = (held["kind"], held.get("size"), held.get("length"))
    return (
        identity == (found["kind"], found["size"], found["length_mm"])
        and math.dist((held["x"], held["y"]), position) <= step
        and not turned
    )


@pytest.mark.parametrize(("unit", "link"), [("mm", "turns"), ("px", "one-way")])
def test_the_stm32_holds_what_the_camera_found(boltseye, folder, tmp_path, unit, link):
    options = ("--calibration", folder / "camera.json") if unit == "mm" else ()
    records = boltseye("detect", folder, "--json", *options).stdout.splitlines()
    with QemuBoard(receiver_elf(), tmp_path) as board:
        boltseye("run", "--source", folder, "--port", board.port, "--link", link, *options)
        last = board.settled()
        reports = board.reports()

    assert (last.scene["unit"], last.scene["damaged"], last.scene["lost"]) == (unit, 0, 0)
    for record, truth in zip(records, PICTURES, strict=True):
        found = json.loads(record)["parts"]
        assert len(found) >= len(truth)
        assert any(
            len(report.parts) == len(found)
            and all(is_same(held, part, unit) for held, part in zip(report.parts, found, strict=True))
            for report in reports
        )

from dataclasses import replace

import numpy as np

from boltseye.datasets.rendering.renderer import Placement
from boltseye.datasets.rendering.shading import Finish
from boltseye.parts.catalogue import Catalogue
from boltseye.simulation.filming import Film
from boltseye.simulation.optics import CAMERA, Shot

find = Catalogue.standard().find


def test_the_lower_part_of_a_stack_does_not_show_through_the_upper():
    washer = Placement(find("flat_washer", "M10"), 90, 50)
    nut = Placement(find("hex_nut", "M8"), 90, 50, lift_mm=washer.spec.height_mm)
    x_px, y_px = CAMERA.project([(96.3, 50, nut.lift_mm + nut.spec.height_mm)])[0].astype(int)
    levels = []
    for finish in ("zinc", "black"):
        shot = Shot([replace(washer, finish=Finish.named(finish)), nut])
        image = Film(CAMERA, np.random.default_rng(0)).expose(shot)
        levels.append(image[y_px - 1 : y_px + 2, x_px - 1 : x_px + 2].mean())
    assert abs(levels[0] - levels[1]) < 10

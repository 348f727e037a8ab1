"""A rendered tray with known parts, and a pipeline that watches it."""

from itertools import groupby

import cv2
import numpy as np

from boltseye.datasets.rendering.renderer import Placement
from boltseye.live.frames import Frame
from boltseye.live.loop import Loop
from boltseye.metrology.calibration import Calibration
from boltseye.parts.catalogue import Catalogue
from boltseye.pipeline import Pipeline, Settings
from boltseye.simulation.filming import Film
from boltseye.simulation.optics import CAMERA, Shot

find = Catalogue.standard().find
TAUGHT = Calibration(CAMERA).with_machine_frame(np.eye(2, 3))
PARTS = [
    Placement(find("socket_cap_screw", "M4", 16), 30, 15, 20),
    Placement(find("hex_nut", "M6"), 55, 55, 10),
    Placement(find("flat_washer", "M5"), 30, 85),
    Placement(find("hex_bolt", "M6", 30), 110, 80, 200),
    Placement(find("hex_nut", "M8"), 150, 25, 40),
    Placement(find("pan_head_screw", "M5", 20), 100, 25, 100),
    Placement(find("socket_cap_screw", "M3", 12), 160, 70, 290),
]


def shoot(placements=PARTS, **more):
    return Film(CAMERA, np.random.default_rng(0)).expose(Shot(placements, **more))


def warped(image, right_px=0, down_px=0, zoom=1, turn_deg=0):
    matrix = cv2.getRotationMatrix2D((640, 360), turn_deg, zoom)
    matrix[:, 2] += right_px, down_px
    return cv2.warpAffine(image, matrix, (1280, 720), borderMode=cv2.BORDER_REFLECT)


def with_glove(image, grey, middle_px=(330, 400)):
    return cv2.ellipse(image.copy(), middle_px, (230, 340), 0, 0, 360, (grey,) * 3, cv2.FILLED)


def lit(image, gain, rows=np.s_[:], columns=np.s_[:], blur_px=1):
    gains = np.ones(image.shape[:2], np.float32)
    gains[rows, columns] = gain
    return (image * cv2.blur(gains, (blur_px, blur_px))[..., None]).clip(0, 255).astype(np.uint8)


def with_gantry(image, head):
    image = image.copy()
    Shot([], head).draw_the_rest(image)
    return image


class Viewer:
    """Five frames a second."""

    def __init__(self, calibration=None):
        self.pipeline = Pipeline(calibration or Calibration(CAMERA), settings=Settings(threads=1))
        self.time_s = 0

    def show(self, *images, frame_s=0.2):
        scenes = []
        for image in images:
            self.time_s += frame_s
            scenes.append(self.pipeline.step(image, self.time_s))
        return scenes


def run(folder, images, calibration=TAUGHT, frame_s=0.2):
    """One life of the program."""
    pipeline = Pipeline(calibration, settings=Settings(threads=1))
    loop = Loop(pipeline, landmarks_file=folder / "landmarks.json")
    frames = [Frame(image, frame_s * number) for number, image in enumerate(images)]
    return [sight.scene for sight in loop.run(frames)]


def pauses_in_turn(scenes):
    return [pause for pause, _ in groupby(scene.pause for scene in scenes)]


def pickable(scene):
    return [part for part in scene.parts if part.pickable]

"""Known truth, with noise and occlusion, streamed through the tracker."""

from dataclasses import replace

import numpy as np

from boltseye.datasets.rendering.renderer import Placement
from boltseye.metrology.calibration import Calibration
from boltseye.parts.catalogue import Catalogue
from boltseye.parts.kinds import heading_difference_deg
from boltseye.pipeline import Settings
from boltseye.simulation import ideal
from boltseye.simulation.optics import CAMERA, Shot

find = Catalogue.standard().find
SCREW = Placement(find("socket_cap_screw", "M5", 25), 50, 50, 90)
NUT = Placement(find("hex_nut", "M6"), 90, 30, 59.9)
WASHER = Placement(find("flat_washer", "M4"), 100, 75)
BOLT = Placement(find("hex_bolt", "M8", 20), 20, 85, 200)
TRAY = [SCREW, NUT, WASHER, BOLT]


class Stream:
    def __init__(self, frames_per_s=15, calibrated=True, **settings):
        self.measurer = ideal.IdealMeasurer(
            Calibration(CAMERA) if calibrated else None, np.random.default_rng(0)
        )
        self.pipeline = ideal.IdealPipeline(self.measurer, Settings(**settings))
        self.time_s, self.interval_s, self.travel_mm = 0.0, 1 / frames_per_s, 0.0

    def show(self, placements, frames=1, head=None, belt=0.0, readout_ms=0.0):
        """The parts after so many frames. Placements ride on the belt."""
        for _ in range(frames):
            self.time_s += self.interval_s
            self.travel_mm += belt * self.interval_s
            moved = [replace(one, x_mm=one.x_mm + self.travel_mm) for one in placements]
            scene = self.pipeline.step(Shot(moved, head, belt, readout_ms), self.time_s)[1]
            self.parts, self.pause = scene.parts, scene.pause
        return self.parts

    def miss_mm(self, part, placement):
        return np.hypot(part.x_mm - self.travel_mm - placement.x_mm, part.y_mm - placement.y_mm)

    def at(self, placement):
        (part,) = [part for part in self.parts if self.miss_mm(part, placement) < 1]
        return part

    def assert_found(self, placements, within_mm=0.15):
        assert len(self.parts) == len(placements)
        for placement in placements:
            part, spec = self.at(placement), placement.spec
            assert (part.kind, part.size, part.length_mm) == (spec.kind, spec.size, spec.length_mm)
            assert part.pickable and self.miss_mm(part, placement) < within_mm
            if period_deg := spec.kind.period_deg:
                assert abs(heading_difference_deg(part.heading_deg, placement.heading_deg, period_deg)) < 1


def ids(parts):
    return {part.track_id for part in parts}

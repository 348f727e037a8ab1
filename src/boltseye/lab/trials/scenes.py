"""A rendered scene with exact truth, seen through a known camera. A seed is a scene."""

import math
from dataclasses import dataclass, fields, replace
from functools import lru_cache

import numpy as np

from boltseye.datasets.rendering.renderer import Placement, render
from boltseye.datasets.rendering.scenes import RenderedScene
from boltseye.datasets.rendering.sensor import Sensor, develop
from boltseye.datasets.rendering.shading import Finish, Lighting
from boltseye.datasets.rendering.surfaces import random_surface
from boltseye.datasets.samples import Label
from boltseye.errors import UserError
from boltseye.lab.matching import PictureOutcome
from boltseye.lab.metrics import Outcomes
from boltseye.lab.trials.base import Trial, require_within
from boltseye.lab.trials.seeing import TIMED_METRICS, Seeing, revive
from boltseye.metrology.calibration import Calibration
from boltseye.metrology.camera import Camera
from boltseye.simulation.world import FINISHES, choose_stock, footprint_mm
from boltseye.tracking.clearance import near_pairs

SIZE = (1280, 720)
STOCK = 20  # different parts in a scene: two of each kind
TRIES = 400  # to find room for a part
LIMITS = {
    "parts": (0, 300),
    "gap_mm": (0, 100),
    "camera_height_mm": (50, 2000),
    "tilt_deg": (0, 50),
    "focal_px": (800, 10_000),
    "k1": (-0.25, 0.25),
    "light": (0.001, 100),
    "blur_px": (0, 20),
    "noise": (0, 100),
}


@dataclass(frozen=True, kw_only=True)
class Stage:
    """All that the rendering depends on."""

    parts: int = 20
    gap_mm: float = 1.0  # between parts, at least
    camera_height_mm: float = 160.0
    tilt_deg: float = 5.0
    focal_px: float = 1100.0
    k1: float = -0.12  # barrel distortion

    def camera(self) -> Camera:
        distance_mm = self.camera_height_mm / math.cos(math.radians(self.tilt_deg))
        return Camera.looking_at(
            SIZE, self.focal_px, distance_mm, (0, 0), self.tilt_deg, 90, distortion=(self.k1, 0.03, 0, 0, 0)
        )


@dataclass(frozen=True, kw_only=True)
class ScenesSetup(Stage, Seeing):
    light: float = 1.0  # the exposure stays as it is, so less is darker and more burns out
    blur_px: float = Sensor.blur_px
    noise: float = Sensor.noise

    def __post_init__(self) -> None:
        require_within(self, LIMITS)


def run(setup: ScenesSetup, seed: int) -> list[PictureOutcome]:
    stage = Stage(**{field.name: getattr(setup, field.name) for field in fields(Stage)})
    light, labels = render_stage(stage, seed)
    rng = np.random.default_rng([seed, 1])
    image = develop(light, Sensor(setup.light, setup.blur_px, noise=setup.noise), rng)
    truth = PictureOutcome(f"scene {seed}", labels, (), 0)
    return [setup.look(setup.pipeline(Calibration(stage.camera())), image, truth, rng)]


@lru_cache(maxsize=4)
def render_stage(stage: Stage, seed: int) -> tuple[np.ndarray, tuple[Label, ...]]:
    """Linear light, and the truth. A seed has the same surface, lamps and parts on every stage."""
    camera, (room_rng, parts_rng, places_rng) = stage.camera(), np.random.default_rng([seed, 0]).spawn(3)
    ground, lighting = random_surface(SIZE, (), room_rng, marks=0), Lighting.random(room_rng)
    stock = [(spec, Finish.named(parts_rng.choice(FINISHES))) for spec in choose_stock(STOCK, parts_rng)]
    loose = [Placement(spec, 0, 0, 0, finish) for spec, finish in (stock * stage.parts)[: stage.parts]]
    light, drawn = render(camera, _scatter(loose, camera, stage.gap_mm, places_rng), ground, lighting)
    labels = RenderedScene(ground, camera, drawn, []).labels()
    return light, tuple(map(_measured, labels, (part.placement for part in drawn)))


def _scatter(
    loose: list[Placement], camera: Camera, gap_mm: float, rng: np.random.Generator
) -> list[Placement]:
    """Wholly in view, the largest first."""
    sides_mm = np.reshape([footprint_mm(one.spec) for one in loose if one.spec], (-1, 2))
    order = np.argsort(-sides_mm.prod(axis=1), kind="stable")
    middles, headings_deg, sides_mm = np.zeros(len(loose), complex), np.zeros(len(loose)), sides_mm[order]
    for count, (length_mm, width_mm) in enumerate(sides_mm, 1):
        points_mm = camera.to_plane(rng.uniform(0, SIZE, (TRIES, 2))) @ (1, 1j)
        turns_deg = rng.uniform(0, 360, TRIES)
        reach_mm = (length_mm + 2 + (width_mm + 2) * np.array([1j, -1j])) / 2
        corners = points_mm[:, None] + np.exp(1j * np.radians(turns_deg))[:, None] * [*reach_mm, *-reach_mm]
        pixels = camera.project(
            np.stack([corners.real, corners.imag, np.full(corners.shape, width_mm / 2)], -1)
        )
        for at in np.flatnonzero(((pixels > 0) & (pixels < SIZE)).all(axis=(1, 2))):
            middles[count - 1], headings_deg[count - 1] = points_mm[at], turns_deg[at]
            if not len(near_pairs(middles[:count], sides_mm[:count], headings_deg[:count], gap_mm)[0]):
                break
        else:
            raise UserError(f"only {count - 1} of {len(loose)} parts fit in view; raise the camera")
    poses = zip(order, middles.tolist(), headings_deg.tolist(), strict=True)
    return [replace(loose[at], x_mm=z.real, y_mm=z.imag, heading_deg=turn_deg) for at, z, turn_deg in poses]


def _measured(label: Label, placement: Placement) -> Label:
    assert placement.spec
    period_deg = label.kind.period_deg
    return replace(
        label,
        x_mm=placement.x_mm,
        y_mm=placement.y_mm,
        plane_heading_deg=placement.heading_deg % period_deg if period_deg else None,
        size=placement.spec.size,
        length_mm=placement.spec.length_mm,
    )


TRIAL = Trial(
    ScenesSetup,
    run,
    revive,
    Outcomes,
    TIMED_METRICS,
    ("f1", "right_size", "position_p95_mm", "screw_p95_deg"),
    "Rendered scenes of 1280x720, one for each seed, with an exact calibration. The models were trained on "
    "this renderer's pictures, so trust the trends more than the levels.",
)

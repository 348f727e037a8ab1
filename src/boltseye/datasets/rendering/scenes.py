"""Random scenes for training: which parts, where, on what, under which light, through which camera."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import cv2
import numpy as np

from boltseye.datasets.rendering.bodies import make_body, make_clutter
from boltseye.datasets.rendering.renderer import Drawn, Placement, render
from boltseye.datasets.rendering.sensor import Sensor, develop
from boltseye.datasets.rendering.shading import Finish, Lighting
from boltseye.datasets.rendering.surfaces import random_surface
from boltseye.datasets.samples import Label
from boltseye.detection.outlines import outline_of
from boltseye.metrology.camera import Camera
from boltseye.parts.catalogue import Catalogue, Spec

MIN_VISIBLE = 0.3  # a part showing less counts neither way
MIN_SALIENCE = 32  # nor does one so faint: taught to find it, a network would see parts in every texture
SKIN = (0.2, 0.3, 0.55)


@dataclass(frozen=True)
class RenderedScene:
    image: np.ndarray
    camera: Camera
    parts: list[Drawn]
    clutter: list[Drawn]

    def labels(self) -> tuple[Label, ...]:
        return tuple(_label(part, self.camera) for part in self.parts)


@dataclass(frozen=True)
class SceneMaker:
    """The defaults give scenes for the detector: anything that a bench might show."""

    size: tuple[int, int] = (320, 320)
    catalogue: Catalogue = field(default_factory=Catalogue.standard)
    surfaces: Sequence[np.ndarray] = ()  # photos of empty surfaces
    camera: Camera | None = None  # a user's own, instead of a random one; it then sets the size
    shank_px: tuple[float, float] = (5.5, 21.0)  # the range of a scene's typical thread diameter
    variety: float = 1.0  # 0: standard parts, apart from each other, on a clean surface; 1: anything
    most_parts: int = 20
    empty_share: float = 0.1
    heaped_share: float = 0.25
    favourites: tuple[str, ...] = (
        "wood_screw",
        "wood_screw",
        "hex_bolt",
        "hex_nut",
        "flat_washer",
    )  # drawn more often

    def scene(self, rng: np.random.Generator) -> RenderedScene:
        thread_mm = math.exp(rng.uniform(math.log(3), math.log(8)))
        camera = self.camera or self._random_camera(thread_mm, rng)
        placements = self._scatter(camera, thread_mm, rng)
        # Tiny parts in a busy texture or a poor picture cannot be seen, and would only teach false alarms.
        thread_px = thread_mm * camera.matrix[0, 0] / camera.translation_mm[2]
        clarity = min(thread_px / 11, 1) if placements else 1
        ground = random_surface(camera.image_size, self.surfaces, rng, self.variety, clarity**1.3)
        light, drawn = render(
            camera, placements, ground, Lighting.random(rng, (-camera.rotation[2]).tolist())
        )
        image = develop(light, sensor := Sensor.random(rng, self.variety * clarity), rng)
        drawn = [thing for thing in drawn if len(thing.hull_px) > 2]
        parts = [
            thing if _salience(thing, light, ground, sensor) > MIN_SALIENCE else replace(thing, visible=0.0)
            for thing in drawn
            if thing.placement.spec
        ]
        return RenderedScene(image, camera, parts, [thing for thing in drawn if not thing.placement.spec])

    def _random_camera(self, thread_mm: float, rng: np.random.Generator) -> Camera:
        px_per_mm = math.exp(rng.uniform(*np.log(self.shank_px))) / thread_mm
        focal_px = max(max(self.size) * rng.uniform(2, 5), 110 * px_per_mm)
        # The edge of a wide picture is seen as obliquely as the middle of a tilted one.
        tilt_deg = math.sqrt(rng.random()) * (42 if rng.random() > 0.3 * self.variety**2 else 68)
        return Camera.looking_at(
            self.size, focal_px, focal_px / px_per_mm, (0, 0), tilt_deg, rng.uniform(0, 360)
        )

    @cached_property
    def _shelves(self) -> list[tuple[list[Spec], np.ndarray, np.ndarray]]:
        """For each kind: its parts, their threads, and their lengths in threads."""
        kinds = dict.fromkeys(spec.kind for spec in self.catalogue.specs)
        shelves = [[spec for spec in self.catalogue.specs if spec.kind == kind] for kind in kinds]
        shelves += [specs for specs in shelves for name in self.favourites if specs[0].kind.name == name]
        threads = [np.array([spec.thread_mm for spec in specs]) for specs in shelves]
        return [
            (specs, np.log(mm), np.log([spec.length_mm or 1 for spec in specs] / mm))
            for specs, mm in zip(shelves, threads, strict=True)
        ]

    def _random_spec(self, shelf: int, thread_mm: float, rng: np.random.Generator) -> Spec:
        specs, log_threads, log_lengths = self._shelves[shelf]
        slender = 9.0 if specs[0].kind.pointed else 3.5
        misfit = ((log_threads - math.log(thread_mm)) / 0.3) ** 2 + (
            (log_lengths - math.log(slender)) / 0.6
        ) ** 2
        spec = specs[np.argmax(rng.gumbel(size=len(specs)) - misfit / 2)]
        # Off-nominal parts, so that the networks measure and do not merely recall the catalogue.
        width, height, diameter, length = rng.lognormal(
            0, self.variety * np.array([0.045, 0.1, 0.03, 0.08])
        ).tolist()
        if spec.kind.pointed:  # they follow no one standard
            length *= rng.lognormal(0.15 * self.variety, 0.15 * self.variety)
            width *= rng.lognormal(0, 0.12 * self.variety)
        return replace(
            spec,
            width_mm=max(spec.width_mm * width, 1.3 * spec.diameter_mm * diameter),
            height_mm=spec.height_mm * height,
            diameter_mm=spec.diameter_mm * diameter,
            length_mm=spec.length_mm and spec.length_mm * length,
        )

    def _scatter(self, camera: Camera, thread_mm: float, rng: np.random.Generator) -> list[Placement]:
        count = (
            0
            if rng.random() < self.empty_share
            else int(rng.integers(self.most_parts // 4, self.most_parts) + 1)
        )
        heaped, crowded = rng.random() < self.heaped_share * self.variety, rng.random() < 0.45 * self.variety
        shelves = rng.integers(len(self._shelves), size=2 if rng.random() < 0.2 else 30)
        finishes = [Finish.random(rng, self.variety) for _ in range(rng.integers(1, 6))]
        size = np.array(camera.image_size)
        spots_mm = camera.to_plane(rng.uniform(0.02, 0.98, (8 * count + 8, 2)) * size)
        floor = _Floor()
        while rng.random() < 0.22 * self.variety:
            floor.put(_clutter(spots_mm[rng.integers(len(spots_mm))], thread_mm, rng), may_stack=False)
        specs = [self._random_spec(shelf, thread_mm, rng) for shelf in rng.choice(shelves, count)]
        if not heaped:
            specs.sort(key=lambda spec: spec.length_mm is None)  # screws first, while there is room
        for spec, tries in zip(specs, spots_mm[8:].reshape(count, 8, 2), strict=True):
            body, finish = make_body(spec, rng, self.variety), finishes[rng.integers(len(finishes))]
            can_stand = spec.kind.family == "nut" or (
                spec.kind.family == "screw" and spec.axis_mm < 2.5 * spec.width_mm
            )
            upended = can_stand and rng.random() < 0.06 * self.variety
            for x_mm, y_mm in tries:
                heading_deg = rng.uniform(0, 360)
                if floor.placements and (heaped or crowded) and rng.random() < 0.6:
                    other = floor.placements[rng.integers(len(floor.placements))]
                    turn, reach_mm = (
                        rng.uniform(0, 7),
                        (spec.width_mm + 2 * thread_mm) * rng.uniform(0.4, 1.1),
                    )
                    x_mm, y_mm = (
                        other.x_mm + reach_mm * math.cos(turn),
                        other.y_mm + reach_mm * math.sin(turn),
                    )
                    if rng.random() < 0.3:
                        heading_deg = other.heading_deg + rng.normal(0, 8) + 180 * rng.integers(2)
                if floor.put(
                    Placement(spec, x_mm, y_mm, heading_deg % 360, finish, body, upended), heaped, rng
                ):
                    break
        return floor.placements


class _Floor:
    """Keeps parts from lying inside each other."""

    def __init__(self) -> None:
        self.placements: list[Placement] = []
        self._discs = np.zeros((0, 4))  # x, y, radius, top

    def put(self, placement: Placement, may_stack: bool, rng: np.random.Generator | None = None) -> bool:
        discs = _discs(placement)
        apart_mm = np.hypot(discs[:, :1] - self._discs[:, 0], discs[:, 1:2] - self._discs[:, 1])
        hits = apart_mm < discs[:, 2:3] + self._discs[:, 2]
        if hits.any():
            buries = (apart_mm < 0.45 * (discs[:, 2:3] + self._discs[:, 2])).any(axis=1).mean() > 0.5
            if not may_stack or buries or rng is None:
                return False
            lift_mm = 0.7 * self._discs[hits.any(axis=0), 3].max()
            lean_deg = rng.normal(0, 5 if placement.lying else 16)
            placement = replace(placement, lift_mm=lift_mm, lean_deg=lean_deg)
            discs[:, 3] += lift_mm
        self.placements.append(placement)
        self._discs = np.vstack([self._discs, discs])
        return True


def _discs(placement: Placement) -> np.ndarray:
    """The part from above, as a row of discs."""
    body, turn = placement.solid, math.radians(placement.heading_deg)
    along_mm, radii_mm = np.array(body.profile).T
    if not placement.lying:
        return np.array([[placement.x_mm, placement.y_mm, 1.06 * radii_mm.max(), body.axis_mm]])
    at_mm = (np.arange(12) + 0.8) / 12.6 * body.axis_mm
    radii_mm = np.interp(at_mm, along_mm, radii_mm)
    at_mm -= body.axis_mm / 2
    x_mm, y_mm = placement.x_mm + at_mm * math.cos(turn), placement.y_mm + at_mm * math.sin(turn)
    return np.column_stack([x_mm, y_mm, radii_mm, 2 * radii_mm])


def _salience(part: Drawn, light: np.ndarray, ground: np.ndarray, sensor: Sensor) -> float:
    """The part's signal over the noise of the surface and the sensor."""
    x, y, width, height = (int(value) for value in part.box)
    window = np.s_[max(y - 3, 0) : y + height + 4, max(x - 3, 0) : x + width + 4]
    gain = sensor.exposure**0.5
    bare = cv2.convertScaleAbs(ground[window], alpha=gain)
    shown = cv2.convertScaleAbs(cv2.sqrt(np.maximum(light[window], 0)), alpha=255 * gain)
    noise = math.hypot(cv2.meanStdDev(bare)[1].mean(), sensor.noise, 4)
    return cv2.norm(shown, bare) / math.sqrt(3) / noise / max(sensor.blur_px, 1)


def _clutter(spot_mm: np.ndarray, thread_mm: float, rng: np.random.Generator) -> Placement:
    body, lying = make_clutter(thread_mm, rng)
    colour = np.multiply(SKIN, rng.uniform(0.3, 1.4)) if rng.random() < 0.25 else rng.random(3) ** 2
    finish = Finish.random(rng) if rng.random() < 0.15 else Finish(tuple(colour), rng.uniform(0.1, 0.6), 0.0)
    return Placement(None, spot_mm[0], spot_mm[1], rng.uniform(0, 360), finish, body, lying)


def image_heading_deg(part: Drawn, camera: Camera) -> float | None:
    placement = part.placement
    if not placement.spec or not placement.spec.kind.period_deg or placement.upended:
        return None
    if not placement.lying:
        turn, middle_mm = math.radians(placement.heading_deg), part.ends_mm.mean(axis=0)
        return face_on_heading_deg(camera, middle_mm, turn)
    right_px, down_px = np.diff(camera.project(part.ends_mm), axis=0)[0]
    return math.degrees(math.atan2(-down_px, right_px)) % 360


def face_on_heading_deg(camera: Camera, point_mm: np.ndarray, turn_rad: float) -> float:
    """The direction in the picture of a flat part's corner, were the part tipped to face the camera.

    Foreshortening moves each corner of a nut differently; this one angle is the same for all of them.
    """
    eye = camera.position_mm - point_mm
    eye /= np.linalg.norm(eye)
    corner = np.array([math.cos(turn_rad), math.sin(turn_rad), 0])
    corner -= corner @ eye / (1 + eye[2]) * (eye + np.array([0, 0, 1]))
    right_px, down_px = np.diff(camera.project([point_mm, point_mm + corner]), axis=0)[0]
    return math.degrees(math.atan2(-down_px, right_px))


def _label(part: Drawn, camera: Camera) -> Label:
    assert part.placement.spec
    kind, heading_deg = part.placement.spec.kind, image_heading_deg(part, camera)
    outline = outline_of(
        part.hull_px, heading_deg if kind.family == "screw" and heading_deg is not None else 0.0
    )
    heading_deg = heading_deg and heading_deg % (kind.period_deg or 360)
    return Label(
        kind.name,
        kind,
        part.box,
        outline,
        heading_deg,
        ignore=part.visible < MIN_VISIBLE or min(outline[2:4]) < 3 or max(outline[2:4]) < 6,
    )

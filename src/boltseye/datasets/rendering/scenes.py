"""Random scenes for training: which parts, where, on what, under which light, through which camera."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import cv2
import numpy as np

from boltseye.datasets.rendering.drawer import Drawer
from boltseye.datasets.rendering.renderer import Drawn, render
from boltseye.datasets.rendering.sensor import Sensor, develop
from boltseye.datasets.rendering.shading import Lighting
from boltseye.datasets.rendering.surfaces import as_bright_as, light_box, overshadowed, paper, random_surface
from boltseye.datasets.samples import Label
from boltseye.detection.outlines import outline_of
from boltseye.metrology.camera import Camera
from boltseye.parts.catalogue import Catalogue

MIN_VISIBLE = 0.4  # a part showing less counts neither way
MIN_SALIENCE = 18  # nor does one so faint: taught to find it, a network would see parts in every texture
CLEAR_SHANK_PX = 11  # smaller parts get plainer surfaces and sharper pictures, or they could not be seen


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
    surfaces: Sequence[np.ndarray] = ()  # photos with no parts in them
    rooms: Sequence[np.ndarray] = ()  # light probes
    camera: Camera | None = None  # a user's own, instead of a random one; it then sets the size
    shank_px: tuple[float, float] = (4.5, 26.0)  # the range of a scene's typical thread diameter
    variety: float = 1.0  # 0: standard parts, apart from each other, on a clean surface; 1: anything
    most_parts: int = 20
    most_finishes: int = 5
    empty_share: float = 0.08
    heaped_share: float = 0.2
    mixed_share: float = 0.3  # of scenes, in which large parts lie among small ones
    most_tilt_deg: float = 42  # the edge of a wide picture is seen as obliquely as a tilted one's middle
    oblique_share: float = 0.22  # of views from far to one side, as from a phone at the table's edge
    light_box_share: float = 0.08
    camouflaged_share: float = 0.25  # of surfaces, which are then about as bright as the parts
    on_paper: bool = False  # as a phone sees the printed sheet indoors: pale, soft and noisy
    traced: bool = False  # with light that bounces: truer, and some thirty times slower
    disorder: float = 1.0  # how many times as often as usual parts stand on end
    stacking: float = 1.0  # and likewise, lie flat on each other
    shares: dict[str, float] = field(default_factory=dict)  # of kinds, where not as in a drawer

    def scene(self, rng: np.random.Generator) -> RenderedScene:
        thread_mm = math.exp(rng.uniform(math.log(3), math.log(8)))
        camera = self.camera or self._random_camera(thread_mm, rng)
        thread_px = thread_mm * camera.matrix[0, 0] / camera.translation_mm[2]
        count = self._count(math.prod(camera.image_size) / thread_px**2, rng)
        heaped = rng.random() < self.heaped_share * self.variety
        placements = self._drawer.tip_out(count, thread_mm, heaped, camera, rng)

        clarity = min(thread_px / CLEAR_SHANK_PX, 1) if count else 1
        lighting = Lighting.random(rng, (-camera.rotation[2]).tolist(), self.rooms)
        if self.on_paper:
            ground = paper(camera.image_size, rng)
            lighting = replace(lighting, bounce=rng.uniform(0, 0.8), shadow=rng.uniform(0.6, 1))
        elif rng.random() < self.light_box_share * self.variety:
            ground = light_box(camera.image_size, rng)
            lighting = replace(lighting, glow=1 - rng.uniform(0.1, 0.75) ** 2)
        else:
            ground = random_surface(camera.image_size, self.surfaces, rng, self.variety, clarity**1.3)
            if placements and rng.random() < self.camouflaged_share * math.sqrt(self.variety):
                ground = as_bright_as(ground, placements[-1].finish.colour, rng)
        light, drawn = render(camera, placements, ground, lighting)
        if self.traced:
            from boltseye.datasets.rendering.tracing import trace  # Mitsuba is optional

            drawn = [thing for thing in drawn if thing.whole]  # rays are dear, and cut parts teach little
            light = trace(camera, drawn, ground, lighting, int(rng.integers(2**31)))
        sensor = Sensor.random(rng, self.variety * math.sqrt(clarity))
        if self.on_paper:
            exposure = rng.lognormal(-0.05, 0.15)
            sensor = replace(
                sensor, exposure=exposure, blur_px=rng.uniform(0.6, 1.5), noise=rng.uniform(2, 8)
            )
        if rng.random() < 0.3 * self.variety:  # automatic exposure: on a dark table, parts burn out
            wanted = 0.25 / (np.mean(cv2.mean(light)[:3]) + 0.01)
            sensor = replace(sensor, exposure=sensor.exposure * max(wanted, 1) ** rng.uniform(0.3, 1))
        is_overshadowed = rng.random() < 0.12 * self.variety
        image = develop(overshadowed(light, rng) if is_overshadowed else light, sensor, rng)

        drawn = [thing for thing in drawn if len(thing.hull_px) > 2]
        parts = [
            thing if _salience(thing, light, ground, sensor) > MIN_SALIENCE else replace(thing, visible=0.0)
            for thing in drawn
            if thing.placement.spec
        ]
        return RenderedScene(image, camera, parts, [thing for thing in drawn if not thing.placement.spec])

    @cached_property
    def _drawer(self) -> Drawer:
        return Drawer(
            self.catalogue,
            self.variety,
            self.shares,
            self.disorder,
            self.stacking,
            self.mixed_share,
            self.most_finishes,
        )

    def _count(self, area_threads: float, rng: np.random.Generator) -> int:
        """How many parts to try in a picture of this many square thread diameters."""
        if rng.random() < self.empty_share:
            return 0
        if rng.random() < 0.15 * self.variety:
            return int(rng.integers(1, 4))
        most = self.most_parts * (3 if rng.random() < 0.08 * self.variety else 1)
        most = min(most, int(area_threads / 9) + 2)
        return int(rng.integers(most // 4, most) + 1)

    def _random_camera(self, thread_mm: float, rng: np.random.Generator) -> Camera:
        px_per_mm = math.exp(rng.uniform(*np.log(self.shank_px))) / thread_mm
        focal_px = max(max(self.size) * rng.uniform(2, 5), 110 * px_per_mm)
        tilt_deg = self.most_tilt_deg * rng.random() ** 0.6
        if rng.random() < self.oblique_share * self.variety**2:
            tilt_deg = rng.uniform(42, 68)
        return Camera.looking_at(
            self.size, focal_px, focal_px / px_per_mm, (0, 0), tilt_deg, rng.uniform(0, 360)
        )


def _salience(part: Drawn, light: np.ndarray, ground: np.ndarray, sensor: Sensor) -> float:
    """The part's signal over the noise of the surface and the sensor."""
    x, y, width, height = (int(value) for value in part.box)
    window = np.s_[max(y - 3, 0) : y + height + 4, max(x - 3, 0) : x + width + 4]
    gain = sensor.exposure**0.5
    bare = cv2.convertScaleAbs(ground[window], alpha=gain)
    shown = cv2.convertScaleAbs(cv2.sqrt(np.maximum(light[window], 0)), alpha=255 * gain)
    noise = math.hypot(cv2.meanStdDev(bare)[1].mean(), sensor.noise, 2.5)
    return cv2.norm(shown, bare) / math.sqrt(3) / noise / max(sensor.blur_px, 1)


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

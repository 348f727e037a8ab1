r"""Whether there is bare surface all round a part, by its pixels. What the detector missed takes up room too.

 \ | | | | | /        Rays leave the part's outline and end at the gripper's radius. On bare surface
-- (##|======> --     a ray can only climb out of the part's own shadow. A step down, a bright spot
 / | | | | | \        or another colour is something else.
"""

from typing import NamedTuple

import numpy as np

from boltseye.metrology.calibration import Calibration
from boltseye.scene import Part
from boltseye.tracking.clearance import Footprints
from boltseye.tracking.projection import Projection, as_points
from boltseye.tracking.surface import Surface, grey, texture_of, tint_between

RAYS = 80
SIDE_RAYS = 23  # of a rectangle; each corner has three more
END_RAYS = 11
STEPS = 6  # along each ray
MARGIN_MM = 0.6  # round a footprint, for the error of its measurement
MARGIN_GRAINS = 2  # and for the blur of its edge
MARGIN_SHARE = 0.03  # and this much of its width
SHORTEST_RAY_MM = 1.2
NEIGHBOUR_SHADOW_MM = 1.0  # round a known neighbour, whose gap is measured instead
FOREIGN_SAMPLES = 4  # fewer are a speck of dirt
# Shares of the surface's brightness, beyond its own texture.
STEP_DOWN = 0.12
BRIGHTER = 0.18
TINT = 0.15
DEEPEST_SHADOW = 0.45
DARK = 0.7
LONGEST_SHADOW = 2  # in heights of its part: from a lamp 27 degrees up
ISLAND = 0.15
FAR_MM = 8  # beyond the rays' ends
ISLAND_SHARE = 0.8  # of the points out there
LOCAL_TEXTURE = 1.5  # a margin on the texture that one part's rays show
BATCH = 128  # parts at a time, to bound the memory


class Silhouettes(NamedTuple):
    """Footprints as the camera sees them against the plane: larger, further out, and leaning."""

    middles: np.ndarray  # (N,) complex
    axes: np.ndarray  # (N,) complex, of length one
    halves: np.ndarray  # (N, 2) half the length and width, with the margin
    leans: np.ndarray  # (N,) complex, in its own axes: from its middle to its top
    round: np.ndarray  # (N,)


def _round_rays() -> tuple[np.ndarray, np.ndarray]:
    """Where each ray starts, in shares of half the length and width, and its direction."""
    directions = np.exp(2j * np.pi * np.arange(RAYS) / RAYS)
    return directions, directions


def _oblong_rays() -> tuple[np.ndarray, np.ndarray]:
    """The same for a rectangle: along a side, round a corner, across an end, round a corner, and mirrored."""
    fan = np.exp(0.5j * np.pi * np.array([0.25, 0.5, 0.75]))
    side = np.linspace(1, -1, SIDE_RAYS) + 1j
    end = np.linspace(1j, -1j, END_RAYS) - 1
    half_starts = np.hstack([side, np.full(len(fan), -1 + 1j), end, np.full(len(fan), -1 - 1j)])
    half_directions = np.hstack([np.full(SIDE_RAYS, 1j), 1j * fan, np.full(END_RAYS, -1), -fan])
    return np.append(half_starts, -half_starts), np.append(half_directions, -half_directions)


_STARTS, _DIRECTIONS = np.stack([_oblong_rays(), _round_rays()], axis=1)


def with_clearance(
    parts: list[Part], image: np.ndarray, calibration: Calibration, radius_mm: float
) -> list[Part]:
    """The parts of a still picture, each measured one with `clear` set."""
    measured = [part for part in parts if part.footprint_mm]
    if not measured:
        return parts
    footprints = Footprints.of(measured)
    clear = np.array([part.whole for part in measured])
    clear[footprints.near_pairs(radius_mm)[0]] = False
    projection = Projection(calibration, (image.shape[1], image.shape[0]))
    rows = np.flatnonzero(clear)
    clear[rows] = is_bare_around(Surface(image), projection, footprints, rows, radius_mm)
    answers = iter(clear.tolist())
    return [part.changed(clear=next(answers)) if part.footprint_mm else part for part in parts]


def is_bare_around(
    surface: Surface, projection: Projection, footprints: Footprints, rows: np.ndarray, radius_mm: float
) -> np.ndarray:
    """For each of these rows of `footprints`. The other footprints are known, and do not count as foreign."""
    if not len(rows) or not radius_mm:
        return np.ones(len(rows), bool)
    silhouettes = _silhouettes(footprints, projection)
    reach_mm = radius_mm + NEIGHBOUR_SHADOW_MM + 2 * (np.abs(silhouettes.leans).max(initial=0) + MARGIN_MM)
    pairs, _ = footprints.near_pairs(reach_mm)
    pairs = np.vstack([pairs, pairs[:, ::-1]])
    bare = np.ones(len(rows), bool)
    for start in range(0, len(rows), BATCH):
        some = rows[start : start + BATCH]
        points = _ray_points(footprints, silhouettes, some, radius_mm)
        points_px = _to_pixels(points, silhouettes.middles[some], projection)
        on_neighbours = _on_neighbours(points, some, pairs, silhouettes)
        colours = surface.colours_at(points_px)
        local = np.sort(colours[:, :, -1], axis=1)[:, RAYS // 2]
        far = surface.colours_at(_beyond(points_px, FAR_MM / projection.pixel))
        on_surface = surface.may_be(local) & ~_is_island(local, far, surface)

        shadows_mm = LONGEST_SHADOW * 2 * footprints.heights[some, None]
        past_shadow = surface.colours_at(_beyond(points_px, shadows_mm / projection.pixel))
        stays_dark = _stays_dark(colours, np.stack([far, past_shadow], 2), local, ~on_neighbours, surface)

        in_picture = surface.holds(points_px)
        # A ray that starts beyond the picture's edge goes by the edge's own pixels.
        judged = (in_picture | ~in_picture[..., :1]) & ~on_neighbours
        bare[start : start + BATCH] = on_surface & ~stays_dark & _looks_bare(colours, local, judged, surface)
    return bare


def _silhouettes(footprints: Footprints, projection: Projection) -> Silhouettes:
    middles = projection.add_parallax(footprints.middles, footprints.heights)
    axes = np.exp(1j * np.radians(footprints.headings_deg))
    zooms = 1 / (1 - 2 * footprints.heights / projection.altitude)  # its top is nearer to the camera
    margins = MARGIN_MM + MARGIN_GRAINS * projection.grain + MARGIN_SHARE * footprints.sides[:, 1]
    halves = footprints.sides / 2 * zooms[:, None] + margins[:, None]
    return Silhouettes(middles, axes, halves, (middles - footprints.middles) / axes, footprints.round)


def _ray_points(
    footprints: Footprints, silhouettes: Silhouettes, rows: np.ndarray, radius_mm: float
) -> np.ndarray:
    """(N, RAYS, STEPS) points of the plane."""
    shapes = silhouettes.round[rows].astype(int)
    shares = _STARTS[shapes]
    directions = _DIRECTIONS[shapes]
    halves = silhouettes.halves[rows]
    leans = np.abs((silhouettes.leans[rows, None] / directions).real)
    starts = shares.real * halves[:, :1] + 1j * shares.imag * halves[:, 1:] + leans * directions

    margins = halves[:, 1:] - footprints.sides[rows, 1:] / 2
    lengths = np.maximum(radius_mm - margins, min(SHORTEST_RAY_MM, radius_mm))
    own = starts[..., None] + (lengths * directions)[..., None] * np.linspace(0, 1, STEPS)
    return silhouettes.middles[rows, None, None] + own * silhouettes.axes[rows, None, None]


def _to_pixels(points: np.ndarray, middles: np.ndarray, projection: Projection) -> np.ndarray:
    """Near one part, the camera's projection is close to linear."""
    probes = (middles[:, None] + np.array([0, 1, 1j])).ravel()
    probes_px = as_points(projection.to_pixels(probes, np.zeros(len(probes))))
    middle_px, right_px, up_px = probes_px.reshape(-1, 3).T[..., None, None]
    offsets = points - middles[:, None, None]
    return middle_px + offsets.real * (right_px - middle_px) + offsets.imag * (up_px - middle_px)


def _beyond(rays_px: np.ndarray, distance_px: np.ndarray | float) -> np.ndarray:
    """A point beyond the end of each ray."""
    ends_px = rays_px[..., -1]
    outwards = ends_px - rays_px[..., 0]
    return ends_px + outwards / np.abs(outwards) * distance_px


def _on_neighbours(
    points: np.ndarray, rows: np.ndarray, pairs: np.ndarray, silhouettes: Silhouettes
) -> np.ndarray:
    covered = np.zeros(points.shape, bool)
    places = {row: place for place, row in enumerate(rows.tolist())}
    for row, other in pairs[np.isin(pairs[:, 0], rows)].tolist():
        own = (points[places[row]] - silhouettes.middles[other]) / silhouettes.axes[other]
        lean = silhouettes.leans[other]
        half_length, half_width = silhouettes.halves[other] + NEIGHBOUR_SHADOW_MM
        if silhouettes.round[other]:
            covered[places[row]] |= np.abs(own) < half_width + abs(lean)
        else:
            along = np.abs(own.real) < half_length + abs(lean.real)
            covered[places[row]] |= along & (np.abs(own.imag) < half_width + abs(lean.imag))
    return covered


def _is_island(local: np.ndarray, far: np.ndarray, surface: Surface) -> np.ndarray:
    """Whether the colour round each part ends a little further out, as a washer does under a nut."""
    far_greys = grey(far)
    other = np.abs(grey(local)[:, None] - far_greys) > ISLAND * far_greys + surface.texture / 2
    return other.mean(axis=1) > ISLAND_SHARE


def _stays_dark(
    colours: np.ndarray, further: np.ndarray, local: np.ndarray, judged: np.ndarray, surface: Surface
) -> np.ndarray:
    """Whether a ray is dark from its start to further out than a shadow reaches, or to the picture's edge."""
    dark_grey = grey(local)[:, None] * DARK - surface.texture / 2
    brightest = np.maximum(grey(colours).max(axis=2), grey(further).max(axis=2))
    return np.any((brightest < dark_grey) & judged.all(axis=2), axis=1)


def _looks_bare(colours: np.ndarray, local: np.ndarray, judged: np.ndarray, surface: Surface) -> np.ndarray:
    """`colours` are (N, RAYS, STEPS, 3). They are judged against `local`, the usual one at the rays' ends."""
    level = grey(local)[:, None, None]
    greys = grey(colours)
    # In a tray full of parts, the picture as a whole has more texture than its surface has.
    sideways = (greys[:, 1:, -2:] - greys[:, :-1, -2:]).reshape(len(greys), -1)
    noise = np.minimum(surface.texture, LOCAL_TEXTURE * texture_of(sideways))[:, None, None]

    foreign = greys > level * (1 + BRIGHTER) + noise
    foreign |= tint_between(colours, local[:, None, None]) > level * TINT + noise
    foreign[..., 1:] |= greys[..., :-1] - greys[..., 1:] > level * STEP_DOWN + noise
    foreign[..., -1:] |= greys[..., -1:] < level * DEEPEST_SHADOW - noise
    return (foreign & judged).sum(axis=(1, 2)) < FOREIGN_SAMPLES

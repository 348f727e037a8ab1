"""A machine must know of an obstacle for as long as anything may hide it."""

from collections.abc import Sequence

import numpy as np

from boltseye.detection.outlines import corners_of
from boltseye.scene import CoordinateFrame, Part
from boltseye.tracking.evidence import Evidence, Look
from boltseye.tracking.looking import PAUSE_S, copy_verdicts
from boltseye.tracking.observation import Observation
from boltseye.tracking.outlook import Obstacle
from boltseye.tracking.projection import Projection
from boltseye.tracking.tracks import SURE_LOOKS, Tracks

SAME_LIGHT = 1.3  # a factor on the brightness round an obstacle
SMOOTHING = 0.2  # the weight of one frame in the usual brightness


def obstacles_among(tracks: Tracks, outlines: np.ndarray) -> tuple[Obstacle, ...]:
    """`outlines` are where the tracks are now."""
    rows = np.flatnonzero(tracks.sure_obstacle & ~tracks.duplicate)
    parts = [evidence.part for evidence in tracks.evidence[rows]]
    lights = np.nan_to_num(tracks.light_round[rows], nan=1).tolist()
    return tuple(
        Obstacle(part.kind, part.score, tuple(outline), light)
        for part, outline, light in zip(parts, outlines[rows].tolist(), lights, strict=True)
    )


def tracks_of(obstacles: Sequence[Obstacle], projection: Projection, time_s: float) -> Tracks:
    """For a belt that has not travelled yet. Each gets a look as soon as it is in sight."""
    tracks = Tracks.new(len(obstacles))
    if not obstacles:
        return tracks
    outlines = np.array([obstacle.outline for obstacle in obstacles])
    places = projection.from_pixels(outlines[:, :2])
    frame = CoordinateFrame.of(projection.calibration)
    for row, (obstacle, place) in enumerate(zip(obstacles, places.tolist(), strict=True)):
        part = _as_part(obstacle, place, projection.pixel)
        tracks.evidence[row] = Evidence(Look(part, place, time_s), frame)
    copy_verdicts(tracks, np.arange(len(tracks)), on_belt=False)
    tracks.obstacle_looks[:] = SURE_LOOKS
    tracks.light_round[:] = [obstacle.light_round for obstacle in obstacles]
    tracks.outline[:] = outlines
    tracks.looked_outline[:] = outlines
    tracks.rough_place[:] = places
    tracks.seen_s[:] = time_s
    tracks.looked_s[:] = time_s - 2 * PAUSE_S
    tracks.on_surface[:] = True
    tracks.moving[:] = False
    return tracks


def count_looks(tracks: Tracks, rows: np.ndarray, observation: Observation, is_decisive: bool) -> None:
    """A look that finds a false alarm speaks against an obstacle, and one that finds a height settles it."""
    votes_for = SURE_LOOKS if is_decisive else 1
    votes = np.where(observation.is_real(tracks)[rows], votes_for, -1)
    totals = np.maximum(tracks.obstacle_looks[rows] + votes, 0)
    tracks.obstacle_looks[rows] = np.where(tracks.obstacle[rows], totals, 0)


def mark_covered(tracks: Tracks, outlines: np.ndarray, observation: Observation) -> None:
    """A bridge may pass for a shadow or a fixture. So an obstacle is occluded if all round it has changed."""
    rows = np.flatnonzero(tracks.sure_obstacle & ~tracks.occluded)
    if not len(rows):
        return
    surface = observation.surface
    colours = surface.colour_round(outlines[rows])
    lights = surface.light_on(colours)
    usual = np.where(np.isnan(tracks.light_round[rows]), lights, tracks.light_round[rows])
    in_other_light = _differ(lights, usual) & _differ(lights, 1.0)
    seen = tracks.seen[rows]
    shows_nothing = surface.is_dark or surface.is_burnt_out
    tracks.occluded[rows] = ~seen & (in_other_light | ~surface.may_be(colours) | shows_nothing)
    tracks.light_round[rows[seen]] = (usual + SMOOTHING * (lights - usual))[seen]


def _differ(lights: np.ndarray, others: np.ndarray | float) -> np.ndarray:
    return np.abs(np.log(lights / others)) > np.log(SAME_LIGHT)


def _as_part(obstacle: Obstacle, place_mm: complex, pixel_mm: float) -> Part:
    x, y, length, width, angle_deg = obstacle.outline
    (corners,) = corners_of(np.array([obstacle.outline]))
    left, top = corners.min(axis=0).tolist()
    right, bottom = corners.max(axis=0).tolist()
    return Part(
        obstacle.kind,
        obstacle.score,
        box=(left, top, right - left, bottom - top),
        outline=(x, y, length, width, angle_deg),
        x_mm=place_mm.real,
        y_mm=place_mm.imag,
        footprint_mm=(length * pixel_mm, width * pixel_mm),
    )

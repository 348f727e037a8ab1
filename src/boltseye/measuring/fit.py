"""Step 2, fit: from the gauge's readings to solids on the plane, sharpened against the picture's edges."""

from dataclasses import dataclass, replace

import numpy as np

from boltseye.measuring.edge_fit import fit_edges
from boltseye.measuring.edges import HEX_HEAD_CORNERS, Edges, flat_edges, screw_edges
from boltseye.measuring.gauge import CORNER_SIDES, Readings
from boltseye.measuring.pitch import Pitch, measure_pitches
from boltseye.measuring.sightlines import Sightlines
from boltseye.measuring.silhouette import Silhouette, may_be_backlit, measure_silhouette
from boltseye.measuring.solids import AXIS, DIAMETER, TINY_MM, WIDTH, Solids
from boltseye.measuring.walls import rim_heights_mm
from boltseye.metrology.camera import Camera
from boltseye.parts.kinds import Kind

MIN_IS_PART = 0.1  # anything less likely to be a part keeps the gauge's answer
SPACING = 0.3  # of the edge fit's samples, in crop pixels
# The edge fit's prior, in the gauge's sigmas. Highlights and shadows mislead it about dimensions.
PRIOR = np.array([0.55, 0.55, 1.2, 0.5, 0.3, 0.12])
# The share of the gauge's sigmas that outlasts the fit: a real part is not quite the solid that was fitted.
KEPT_UNCERTAINTY = np.array([0.55, 0.55, 0.25, 0.55, 0.55, 0.55])
HARMLESS_BLUR_MM = 0.25
BLUR_SIGMA = 2.0  # of each dimension, for each millimetre of blur beyond that
# Relative sigmas of where a nut's flats end, which differs from maker to maker.
RIM_SIGMA = 0.04
COLLAR_RIM_SIGMA = 0.12
WALL_PRIOR = 1.3  # widens the belief about a nut's height, so that a clear wall can move it
# A plain scale is seldom exact, and leaves out that a part is nearer to the lens than the table is.
PLAIN_SCALE_SIGMA = 0.008
USUAL_LENS_HEIGHT_MM = 250
# Relative sigmas of a silhouette's dimensions. Its length is the least sure, as its tilt is only estimated.
OUTLINE_SIGMA = 0.005
OUTLINE_LENGTH_SIGMA = 0.025  # of the head's width
OUTLINE_HEIGHT_SIGMA = 0.1


@dataclass(frozen=True)
class Fits:
    """N parts in millimetres, each in the shape of the kind that was guessed for it."""

    solids: Solids
    lying: np.ndarray  # (N,) screws on their side
    sigmas: np.ndarray  # (N, 6) of X, Y, TURN, WIDTH, DIAMETER and AXIS, in mm and radians
    height_sigmas: np.ndarray  # (N,) of the head's or the nut's height, relative
    steps_mm: np.ndarray  # (N,) a crop pixel
    corners_rad: np.ndarray  # (N, 2) the gauge's corner for each of CORNER_SIDES, in case the guess is wrong
    pitches: list[Pitch | None]
    silhouettes: list[Silhouette | None]  # of backlit parts, whose dimensions then come from these
    scale_sigmas: np.ndarray  # (N,) relative, of an error that all dimensions share

    @property
    def dimensions_mm(self) -> np.ndarray:
        """(N, 4) width, diameter, height, and a screw's overall length."""
        return np.column_stack([self.solids.sizes_mm, self.solids.axes_mm])

    @property
    def dimension_sigmas_mm(self) -> np.ndarray:
        heights = self.solids.sizes_mm[:, 2] * self.height_sigmas
        return np.column_stack(
            [self.sigmas[:, WIDTH], self.sigmas[:, DIAMETER], heights, self.sigmas[:, AXIS]]
        )

    def width_gain(self, row: int, kind: Kind) -> float:
        """How much wider the part is if it is of this kind: a hexagonal head shows its corners."""
        if not self.lying[row]:
            return 1.0
        fitted_shows, other_shows = (
            HEX_HEAD_CORNERS if one.sides else 1 for one in (self.solids.kinds[row], kind)
        )
        return fitted_shows / other_shows


def fit_solids(
    image: np.ndarray,
    camera: Camera,
    readings: Readings,
    kinds: tuple[Kind, ...],
    lying: np.ndarray,
    whole: np.ndarray,
) -> Fits:
    """`kinds` give the solids their shapes."""
    fits = _as_gauged(camera, readings, kinds, lying)
    regular = np.array([not kind.pointed for kind in kinds])  # wood screws follow no one standard
    wanted = regular & whole & ~readings.upended & (readings.is_part > MIN_IS_PART)
    families = np.array([kind.family for kind in kinds])
    fits = _fit_outlines(image, camera, fits, wanted)
    if camera.is_scale:  # it sees no walls
        backlit = whole & ~readings.upended & may_be_backlit(image, camera, fits.solids)
        fits = _fit_silhouettes(image, camera, fits, np.flatnonzero(backlit))
    else:
        fits = _fit_walls(image, camera, fits, np.flatnonzero(wanted & (families == "nut")))
    return replace(fits, pitches=measure_pitches(image, camera, fits.solids, lying & whole))


def corner_columns(kinds: tuple[Kind, ...]) -> list[int]:
    """For each kind, which of the gauge's corners has its symmetry. A round part takes any."""
    return [CORNER_SIDES.index(kind.sides) if kind.sides in CORNER_SIDES else 0 for kind in kinds]


def _as_gauged(camera: Camera, readings: Readings, kinds: tuple[Kind, ...], lying: np.ndarray) -> Fits:
    sightlines = Sightlines.through(camera, readings, lying)
    heights_mm, head_steps_mm, steps_mm = sightlines.scale(readings.rests, lying)
    sizes_mm = readings.sizes * np.column_stack([head_steps_mm, steps_mm, head_steps_mm])

    # The gauge points at a flat part's top face. Its rim lies straight under that, or level with it.
    flat = ~lying & ~readings.upended
    tops_mm = np.where([kind.split for kind in kinds], 2 * heights_mm[:, 0], sizes_mm[:, 2])
    rims_mm = sizes_mm[:, 2] * [kind.rim_share for kind in kinds]
    ends_mm = sightlines.ends_mm(np.where(flat[:, None], tops_mm[:, None], heights_mm))
    ends_mm[flat, :, 2] = rims_mm[flat, None]

    columns = corner_columns(kinds)
    corners_rad = np.arctan2(sightlines.corners[..., 1], sightlines.corners[..., 0])
    axes_mm = ends_mm[:, 1] - ends_mm[:, 0]
    screw_turns_rad = np.arctan2(axes_mm[:, 1], axes_mm[:, 0])
    turns_rad = np.where(lying, screw_turns_rad, corners_rad[np.arange(len(kinds)), columns])
    solids = Solids(kinds, ends_mm, turns_rad, sizes_mm)

    # The rest are sigmas.
    middle_mm = readings.middle_sigmas * steps_mm
    along_mm, across_mm = 2 * readings.reach_sigmas.T * steps_mm
    width_mm, diameter_mm, height_mm = (readings.size_sigmas * sizes_mm).T
    corner_rad = readings.corner_sigmas / np.take(CORNER_SIDES, columns)
    turn_rad = np.where(lying, across_mm / np.maximum(solids.axes_mm, TINY_MM), corner_rad)
    axis_mm = np.where(lying, along_mm, height_mm)
    scale = np.hypot(PLAIN_SCALE_SIGMA, ends_mm[..., 2].mean(axis=1) / USUAL_LENS_HEIGHT_MM)
    return Fits(
        solids=solids,
        lying=lying,
        sigmas=np.column_stack([middle_mm, middle_mm, turn_rad, width_mm, diameter_mm, axis_mm]),
        height_sigmas=readings.size_sigmas[:, 2],
        steps_mm=steps_mm,
        corners_rad=corners_rad,
        pitches=[None] * len(kinds),
        silhouettes=[None] * len(kinds),
        scale_sigmas=scale * camera.is_scale,
    )


def _fit_outlines(image: np.ndarray, camera: Camera, fits: Fits, wanted: np.ndarray) -> Fits:
    if not wanted.any():
        return fits
    screws = np.flatnonzero(wanted & fits.lying)
    flats = np.flatnonzero(wanted & ~fits.lying)
    edges = []
    if len(screws):
        edges.append(screw_edges(fits.solids[screws], camera.position_mm))
    if len(flats):
        edges.append(flat_edges(fits.solids[flats], camera.position_mm))
    rows = np.concatenate([screws, flats])

    before = fits.sigmas[rows]
    found, after, blurs_mm = fit_edges(
        image, camera, Edges.joined(edges), PRIOR * before, SPACING * fits.steps_mm[rows]
    )
    changes = np.zeros_like(fits.sigmas)
    changes[rows] = found
    sigmas = fits.sigmas.copy()
    sigmas[rows] = np.hypot(np.minimum(after, before), KEPT_UNCERTAINTY * before)
    # Blur makes parts seem larger, and the gauge does not know by how much.
    softness_mm = max(np.sort(blurs_mm)[len(rows) // 2] - HARMLESS_BLUR_MM, 0)
    sigmas[:, WIDTH:] = np.hypot(sigmas[:, WIDTH:], BLUR_SIGMA * softness_mm)
    return replace(fits, solids=fits.solids.changed(changes, fits.lying), sigmas=sigmas)


def _fit_silhouettes(image: np.ndarray, camera: Camera, fits: Fits, rows: np.ndarray) -> Fits:
    if not len(rows):
        return fits
    silhouettes = list(fits.silhouettes)
    changes = np.zeros_like(fits.sigmas)
    sizes_mm = fits.solids.sizes_mm.copy()
    sigmas = fits.sigmas.copy()
    height_sigmas = fits.height_sigmas.copy()
    for row in rows.tolist():
        solid = fits.solids[np.array([row])]
        found = measure_silhouette(image, camera, solid, fits.lying[row])
        if not found:
            continue
        silhouettes[row] = found
        sizes_mm[row, :2] = found.width_mm, found.diameter_mm
        sigmas[row, [WIDTH, DIAMETER]] = OUTLINE_SIGMA * sizes_mm[row, :2]
        if fits.lying[row]:
            sizes_mm[row, 0] /= HEX_HEAD_CORNERS if solid.kinds[0].sides else 1
            sizes_mm[row, 2] = found.height_mm
            height_sigmas[row] = OUTLINE_HEIGHT_SIGMA
            changes[row, AXIS] = found.axis_mm - solid.axes_mm[0]
            sigmas[row, AXIS] = OUTLINE_LENGTH_SIGMA * found.width_mm
    solids = replace(fits.solids.changed(changes, fits.lying), sizes_mm=sizes_mm)
    return replace(fits, solids=solids, sigmas=sigmas, height_sigmas=height_sigmas, silhouettes=silhouettes)


def _fit_walls(image: np.ndarray, camera: Camera, fits: Fits, rows: np.ndarray) -> Fits:
    if not len(rows):
        return fits
    nuts = fits.solids[rows]
    rim_sigmas = [COLLAR_RIM_SIGMA if kind.collar else RIM_SIGMA for kind in nuts.kinds]
    rims_mm = rim_heights_mm(image, camera, nuts, WALL_PRIOR * np.hypot(fits.height_sigmas[rows], rim_sigmas))
    return replace(fits, solids=fits.solids.with_rims_at(rows, rims_mm, camera.position_mm))

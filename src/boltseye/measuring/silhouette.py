"""Measuring a backlit part by its outline, as a profile projector does.

The gauge sees every part 35 pixels wide, so a large, sharp silhouette holds far more than it can read. This
is for a camera that looks straight down. Anything that is not a clean silhouette keeps the gauge's answer.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from boltseye.measuring.sampling import as_complex, sample
from boltseye.measuring.solids import Solids
from boltseye.metrology.camera import Camera
from boltseye.parts.kinds import CORNERS_PER_FLATS, Head, Kind
from boltseye.parts.shape import head_profile, lying_heights_mm, tip_profile

MIN_WIDTH_PX = 60  # in the picture
PATCH_WIDTH_PX = 160  # of the part, in the patch that is cut out
SAMPLE_PX = 8  # between the pixels that the background is fitted to
MARGIN = 0.45  # round the part, in widths
# Grey levels, over the background's. A shiny part's sides mirror the light box, and are nearly as bright.
MAX_CORE = 0.7
MAX_SIDE = 0.92
MAX_GLINT = 1.15
DARKEST_BOX = 110  # in the picture's own grey levels: automatic exposure makes a light box at least mid-grey
GRID = (np.linspace(-1, 1, 20) + 1j * np.linspace(-1, 1, 14)[:, None]).ravel()  # over a patch
MAX_HALO = 0.12  # the darkness just outside the outline, over that just inside: more is a shadow's soft edge
RING_PX = (5, 9)  # those two places lie between dilations, and erosions, of these sizes
EDGE_WINDOW_PX = 9  # wider than a blurred edge
EDGE_LEVEL = 0.62  # from the part to the background: half the light is more than half the grey level
BOX_LEVEL = 230
# For the darkest level near a pixel, the level under which that pixel is of the part.
EDGE_LEVELS = np.ceil(np.interp(range(256), (0, BOX_LEVEL), (EDGE_LEVEL * BOX_LEVEL, BOX_LEVEL)))
EDGE_LEVELS = np.minimum(EDGE_LEVELS, round(MAX_SIDE * BOX_LEVEL)).astype(np.uint8)
MAX_OFFSET = 0.025  # of its width, from where the gauge sees the part: a hard shadow would shift the outline
MAX_DISAGREEMENT = 1.3  # with the gauge's width; beyond it, the outline holds something else

CREST_PERCENTILE = 97
RIM = 0.88  # of a head's radius: near enough to the rim that its tilt hardly shows, but clear of the chamfer
NECK = 0.3  # of the way from the shank out to the head's rim
CLEARANCE = 0.1  # of the head's width: the shank is measured this far from its ends
MAX_TILT_RAD = math.radians(30)
MAX_DOME_TILT_RAD = math.radians(15)  # beyond this, the rim hides a dome
FLAT_TOP = 0.85  # the radius of a head's flat top, over the head's
DOME_TOP = 0.4
CONE_HEIGHT = 0.62  # of a countersunk head, over how much wider it is than the shank
TIP_FACE = 0.42  # the radius of a screw's flat end, in diameters
MAX_POINT = 0.62  # the shank's width a third of a diameter from a pointed tip, in diameters
MIN_CONE_SLOPE = 0.4  # of a countersunk head's underside
DOME_RANGE = (0.1, 0.22)  # of its height: a top that drops less is flat, and one that drops more is a dome
MAX_HEX_HEIGHT = 0.46  # of its width over the corners


class Silhouette(NamedTuple):
    width_mm: float  # of a head as it is seen; across the flats of a nut
    diameter_mm: float
    height_mm: float = 0.0  # of a head; a silhouette does not show a nut's
    axis_mm: float = 0.0
    heads: tuple[Head, ...] = ()  # those that the outline allows
    pointed: bool = False

    def contradicts(self, kind: Kind) -> bool:
        if not self.heads:
            return False
        return self.pointed != kind.pointed or not (kind.pointed or kind.head in self.heads)


def may_be_backlit(image: np.ndarray, camera: Camera, solids: Solids) -> np.ndarray:
    """(N,) a quick look, which spares most parts the rest. Little is brighter than a light box."""
    widths_mm = solids.sizes_mm[:, 0] * [kind.corners_per_flats for kind in solids.kinds]
    reaches_mm = np.maximum(solids.axes_mm, widths_mm) / 2 + MARGIN * widths_mm
    middles_px = as_complex(camera.project(solids.ends_mm.mean(axis=1)))
    px_per_mm = camera.matrix[0, 0] / camera.position_mm[2]
    own_mm = GRID.real * reaches_mm[:, None] + 1j * GRID.imag * (0.5 + MARGIN) * widths_mm[:, None]
    points_px = middles_px[:, None] + own_mm * np.exp(-1j * solids.turns_rad[:, None]) * px_per_mm
    greys = np.sort(cv2.cvtColor(sample(image, points_px), cv2.COLOR_BGR2GRAY), axis=1)
    darkest, box, brightest = greys[:, [len(GRID) * percent // 100 for percent in (3, 75, 98)]].T
    return (box > DARKEST_BOX) & (darkest < MAX_SIDE * box) & (brightest < MAX_GLINT * box)


def measure_silhouette(image: np.ndarray, camera: Camera, solid: Solids, lying: bool) -> Silhouette | None:
    """Of one solid. None unless it is large in the picture, dark, alone, and casts no shadow."""
    width_mm = solid.sizes_mm[0, 0] * solid.kinds[0].corners_per_flats
    if width_mm * camera.matrix[0, 0] / camera.position_mm[2] < MIN_WIDTH_PX:
        return None
    mm_per_px = width_mm / PATCH_WIDTH_PX
    masks = _masks(_patch(image, camera, solid, mm_per_px))
    if masks is None:
        return None
    filled, holes = masks
    left, top, length_px, width_px = cv2.boundingRect(filled)
    across_px = top + (width_px - 1 - filled.shape[0]) / 2
    along_px = 0 if lying else left + (length_px - 1 - filled.shape[1]) / 2
    if math.hypot(across_px, along_px) > MAX_OFFSET * PATCH_WIDTH_PX:
        return None
    found = _screw(filled, solid.sizes_mm[0, 1], mm_per_px) if lying else _flat_part(filled, holes, mm_per_px)
    gauged_mm = width_mm if lying else solid.sizes_mm[0, 0]
    if found and 1 / MAX_DISAGREEMENT < found.width_mm / gauged_mm < MAX_DISAGREEMENT:
        return found
    return None


def _patch(image: np.ndarray, camera: Camera, solid: Solids, mm_per_px: float) -> np.ndarray:
    """In grey. The part is in the middle, with a screw's head on the left."""
    height_px = round(PATCH_WIDTH_PX * (1 + 2 * MARGIN))
    width_px = round(max(solid.axes_mm[0] / mm_per_px, PATCH_WIDTH_PX) + 2 * MARGIN * PATCH_WIDTH_PX)
    cos = math.cos(solid.turns_rad[0])
    sin = math.sin(solid.turns_rad[0])
    steps_mm = mm_per_px * np.array([(0, 0, 0), (cos, sin, 0), (sin, -cos, 0)])
    middle_px, right_px, down_px = camera.project(solid.ends_mm[0].mean(axis=0) + steps_mm)
    axes_px = np.column_stack([right_px - middle_px, down_px - middle_px])
    corner_px = middle_px - axes_px @ (width_px / 2, height_px / 2)
    image_from_patch = np.column_stack([axes_px, corner_px])
    size = width_px, height_px
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    patch = cv2.warpAffine(image, image_from_patch, size, None, flags, cv2.BORDER_REPLICATE)
    return cv2.cvtColor(patch, cv2.COLOR_BGR2GRAY)


def _masks(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The largest dark thing with its holes filled, and those holes."""
    levels = cv2.GaussianBlur(_levels(grey), (3, 3), 0)
    if _percentile(levels[::2, ::2], 5) > MAX_CORE * BOX_LEVEL:
        return None
    darkest = cv2.erode(levels, np.ones((EDGE_WINDOW_PX, EDGE_WINDOW_PX), np.uint8))
    dark = (levels < cv2.LUT(darkest, EDGE_LEVELS)).view(np.uint8)
    contours, _ = cv2.findContours(dark, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    filled = cv2.drawContours(np.zeros_like(dark), [max(contours, key=cv2.contourArea)], 0, (1,), cv2.FILLED)
    if filled[[0, -1]].any() or filled[:, [0, -1]].any():
        return None
    kernels = [np.ones((size, size), np.uint8) for size in RING_PX]
    outside = cv2.dilate(filled, kernels[1]) > cv2.dilate(filled, kernels[0])
    inside = cv2.erode(filled, kernels[0]) > cv2.erode(filled, kernels[1])
    if not inside.any():
        return None
    halo, rim = (BOX_LEVEL - _percentile(levels[ring], 50) for ring in (outside, inside))
    if halo > MAX_HALO * rim:
        return None
    return filled, (filled > dark).astype(np.uint8)


def _levels(grey: np.ndarray) -> np.ndarray:
    """With the background at BOX_LEVEL. That is a plane through the bright pixels, as a box is not even."""
    samples = grey[::SAMPLE_PX, ::SAMPLE_PX]
    rows, columns = np.nonzero(samples >= MAX_SIDE * _percentile(samples, 75))
    terms = np.column_stack([np.ones(len(rows)), rows * SAMPLE_PX, columns * SAMPLE_PX])
    level, per_row, per_column = np.linalg.lstsq(terms, samples[rows, columns], rcond=None)[0].tolist()
    down = np.arange(grey.shape[0], dtype=np.float32) * per_row + level
    across = np.arange(grey.shape[1], dtype=np.float32) * per_column
    return cv2.divide(grey, down[:, None] + across, scale=BOX_LEVEL, dtype=cv2.CV_8U)


def _percentile(values: np.ndarray, percent: float) -> float:
    """Without interpolation, which costs numpy more than the rest."""
    rank = int(values.size * percent / 100)
    return float(np.partition(values, rank, axis=None)[rank])


def _flat_part(filled: np.ndarray, holes: np.ndarray, mm_per_px: float) -> Silhouette | None:
    """Seen a little from the side, a part looks wider and its bore narrower, but only in one direction."""
    bores, _ = cv2.findContours(holes, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not bores:
        return None
    outline = cv2.findContours(filled, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0][0]
    bore = max(bores, key=cv2.contourArea)
    widths_px = _calipers_px(outline)
    bores_px = _calipers_px(bore)
    if cv2.contourArea(bore) < 0.6 * bores_px.max() ** 2:  # a circle fills 0.79 of its square
        return None
    return Silhouette(widths_px.min() * mm_per_px, bores_px.max() * mm_per_px)


def _calipers_px(contour: np.ndarray) -> np.ndarray:
    """Its width in every direction."""
    angles_rad = np.radians(np.arange(0, 180, 0.5))
    return np.ptp(contour[:, 0] @ np.array([np.cos(angles_rad), np.sin(angles_rad)]), axis=0) + 0.5


def _screw(filled: np.ndarray, rough_diameter_mm: float, mm_per_px: float) -> Silhouette | None:
    columns = filled[:, filled.any(axis=0)]
    uppers_mm = columns.argmax(axis=0) * mm_per_px
    lowers_mm = (len(columns) - columns[::-1].argmax(axis=0)) * mm_per_px
    widths_mm = lowers_mm - uppers_mm
    along_mm = (np.arange(len(widths_mm)) + 0.5) * mm_per_px
    width_mm = float(widths_mm.max())
    length_mm = len(widths_mm) * mm_per_px

    # The head's neck and rim: where it is a little wider than the shank, and where nearly at its widest.
    neck_width_mm = rough_diameter_mm + NECK * (width_mm - rough_diameter_mm)
    neck_mm = along_mm[widths_mm >= neck_width_mm].max(initial=length_mm * (width_mm < neck_width_mm))
    on_rim_mm = along_mm[widths_mm >= RIM * width_mm]
    on_shank = (along_mm > neck_mm + CLEARANCE * width_mm) & (along_mm < length_mm - CLEARANCE * width_mm)
    if on_shank.sum() * mm_per_px < CLEARANCE * width_mm or RIM * width_mm <= neck_width_mm:
        return None
    diameter_mm = _over_crests_mm(uppers_mm[on_shank], lowers_mm[on_shank])
    outline = ScrewOutline(
        width_mm, diameter_mm, length_mm, on_rim_mm[0], on_rim_mm[-1], neck_mm, neck_width_mm
    )
    pointed = bool(np.interp(length_mm - diameter_mm / 3, along_mm, widths_mm) < MAX_POINT * diameter_mm)

    # A screw rests on its head and its tip. The tilt follows from its shape, and the shape from the tilt.
    # A short one may also balance level on its head, so start from the tilt that the top's bulge suggests.
    bulge = outline.rim_start_mm / (width_mm / 2 * (1 - math.sqrt(1 - RIM**2)))
    found = outline.untilted(min(bulge, MAX_DOME_TILT_RAD), hexagonal=False)
    for _ in range(2):
        if not 0 < found.height_mm < found.axis_mm - CLEARANCE * width_mm:
            return None
        hexagonal = found.heads[0] == "hex"
        resting_width_mm = width_mm / CORNERS_PER_FLATS[6 * hexagonal]
        head = head_profile(found.heads[0], resting_width_mm, found.height_mm, diameter_mm)
        head_mm, tip_mm = lying_heights_mm(head + tip_profile(found.axis_mm, diameter_mm, pointed))
        tilt_rad = math.asin(abs(head_mm - tip_mm) / found.axis_mm)
        if tilt_rad > MAX_TILT_RAD:
            return None
        found = outline.untilted(tilt_rad, hexagonal)
    return found._replace(pointed=pointed)


def _over_crests_mm(uppers_mm: np.ndarray, lowers_mm: np.ndarray) -> float:
    """The crests on the two sides are half a turn apart, so each side is measured from the axis."""
    places = np.arange(len(uppers_mm))
    axis_mm = np.polyval(np.polyfit(places, (uppers_mm + lowers_mm) / 2, 1), places)
    return float(np.percentile([axis_mm - uppers_mm, lowers_mm - axis_mm], CREST_PERCENTILE, axis=1).sum())


class ScrewOutline(NamedTuple):
    """As seen from above. Places count along the screw, from the outline's end at the head."""

    width_mm: float
    diameter_mm: float
    length_mm: float
    rim_start_mm: float
    rim_end_mm: float
    neck_mm: float
    neck_width_mm: float

    def untilted(self, tilt_rad: float, hexagonal: bool) -> Silhouette:
        """A tilt opens each of the screw's circles into an ellipse, which spreads the outline lengthwise."""
        spread_mm = math.sin(tilt_rad) * self.width_mm / 2  # at the middle of the head's widest circle
        rim_spread_mm = spread_mm * (math.sqrt(3) * (1 - RIM) if hexagonal else math.sqrt(1 - RIM**2))
        rim_start_mm = self.rim_start_mm + rim_spread_mm
        rim_end_mm = self.rim_end_mm - rim_spread_mm
        neck_mm = self.neck_mm - spread_mm * math.sqrt(1 - (self.neck_width_mm / self.width_mm) ** 2)

        heads: tuple[Head, ...]
        underside_slope = (neck_mm - rim_end_mm) / ((RIM * self.width_mm - self.neck_width_mm) / 2)
        if underside_slope > MIN_CONE_SLOPE:
            top_mm = rim_start_mm
            height_mm = CONE_HEIGHT * (self.width_mm - self.diameter_mm)
            heads = ("countersunk",)
        else:
            drop = (rim_start_mm - spread_mm) / self.rim_end_mm
            top_mm = min(rim_start_mm, spread_mm * (FLAT_TOP if drop < DOME_RANGE[0] else DOME_TOP))
            height_mm = (rim_end_mm - top_mm) / math.cos(tilt_rad)
            heads = _allowed_heads(drop, height_mm / self.width_mm, tilt_rad)
        tip_mm = self.length_mm - TIP_FACE * self.diameter_mm * math.sin(tilt_rad)
        axis_mm = (tip_mm - top_mm) / math.cos(tilt_rad)
        return Silhouette(self.width_mm, self.diameter_mm, height_mm, axis_mm, heads)


def _allowed_heads(drop: float, height_per_width: float, tilt_rad: float) -> tuple[Head, ...]:
    """`drop` is how far the rim lies under the top. A low cap head has the outline of a hexagonal one."""
    heads: tuple[Head, ...] = ()
    if drop < DOME_RANGE[1]:
        heads += ("hex", "cap") if height_per_width < MAX_HEX_HEIGHT else ("cap",)
    if drop > DOME_RANGE[0] or tilt_rad > MAX_DOME_TILT_RAD:
        heads += ("pan",)
    return heads

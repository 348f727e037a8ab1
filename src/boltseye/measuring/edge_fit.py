"""The last tenth of a millimetre: moving each solid until its edges lie on the picture's.

The gauge says what is there and about where, whatever the shadows and neighbours. That is the prior. The fit
searches only a few pixels around it, and where it finds no clear edges, the prior stands.
"""

import cv2
import numpy as np

from boltseye.measuring.solids import POINTS, Edges
from boltseye.metrology.camera import Camera

SAMPLES = 24  # across each edge
REACHES = (3.0, 2.3, 1.7, 1.3, 1.2)  # how far each round looks for an edge, in samples
POINT_SIGMA = 1.2  # of one edge point, in samples; generous, as neighbours err together
CLUTTER = 0.02  # an edge this faint, against the clearest, is as likely to be something else
NOISE = 0.0002  # squared gradient that a sensor's noise makes, on a scale of 0 to 1
CLEAR = 0.1  # an edge this strong, against the strongest across its point, counts as one
GUARD, SHIELD = (
    3,
    0.45,
)  # an outline with such an edge this many samples beyond it loses this much, as a logarithm
BATCH = 400  # OpenCV remaps under 32,768 rows

PLACES = np.arange(SAMPLES - 2, dtype=np.float32) - (SAMPLES - 3) / 2


def fit_edges(
    image: np.ndarray, camera: Camera, edges: Edges, sigmas: np.ndarray, spacings_mm: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The (N, 6) changes that fit best, given prior `sigmas` of them; and their sigmas afterwards."""
    strengths = _strengths(image, camera, edges, spacings_mm)
    # In samples and prior sigmas, so that every number is near one.
    slopes = (edges.slopes * sigmas[:, None] / spacings_mm[:, None, None]).astype(np.float32)
    changes = np.zeros((len(sigmas), 6, 1), np.float32)
    for reach in REACHES:
        expected = slopes @ changes
        pulls = strengths * np.exp((PLACES - expected) ** 2 * np.float32(-0.5 / reach**2))
        totals = pulls.sum(axis=-1) + np.float32(1e-9)
        found = pulls @ PLACES / totals
        weights = edges.shown * totals / (totals + CLUTTER * reach * 5) / POINT_SIGMA**2
        weighted = (slopes * weights[..., None]).transpose(0, 2, 1)
        covariances = np.linalg.inv(weighted @ slopes + np.eye(6))
        changes = (covariances @ weighted @ found[..., None]).astype(np.float32)
    return changes[..., 0] * sigmas, np.sqrt(covariances.diagonal(axis1=1, axis2=2)) * sigmas


def _strengths(image: np.ndarray, camera: Camera, edges: Edges, spacings_mm: np.ndarray) -> np.ndarray:
    """(N, POINTS, places) from 0 to 1: how much like an edge each place across each expected edge looks."""
    ends_mm = edges.points_mm, edges.points_mm + edges.normals * spacings_mm[:, None, None]
    middles_px, next_px = camera.project(np.stack(ends_mm)).astype(np.float32).reshape(2, -1, 1, 2)
    offsets = np.arange(SAMPLES, dtype=np.float32)[:, None] - (SAMPLES - 1) / 2
    maps = middles_px + (next_px - middles_px) * offsets
    batches = np.split(maps, range(BATCH * POINTS, len(maps), BATCH * POINTS))
    profiles = np.vstack([sample(image, batch) for batch in batches]).astype(np.float32) / 255
    steps = profiles[:, 2:] - profiles[:, :-2]
    energy = np.einsum("psc,psc->ps", steps, steps).reshape(len(spacings_mm), POINTS, -1)
    peaks = energy.max(axis=-1, keepdims=True)
    # Highlights and threads make stronger edges than the outline does, but they all lie inside it.
    clear = energy / (energy + CLEAR * peaks + NOISE)
    beyond = np.zeros_like(clear)
    beyond[..., :-GUARD] = np.cumsum((clear * clear)[..., : GUARD - 1 : -1], axis=-1)[..., ::-1]
    energy *= np.exp(-SHIELD * beyond * edges.outermost[..., None])
    peaks = energy.max(axis=-1, keepdims=True)
    return (energy / (0.8 * peaks + 0.2 * peaks.mean(axis=1, keepdims=True) + NOISE)) ** 2


def sample(image: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """The colours at (A, B, 2) pixels."""
    x, y = np.moveaxis(pixels, -1, 0).astype(np.float32, order="C")
    return cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

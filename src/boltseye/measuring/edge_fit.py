"""The last tenth of a millimetre: moving each solid until its edges lie on the picture's.

The gauge says what is there and about where, whatever the shadows and neighbours. That is the prior. The fit
searches only a few pixels around it, and where it finds no clear edges, the prior stands.
"""

import cv2
import numpy as np

from boltseye.measuring.edges import POINTS, Edges
from boltseye.metrology.camera import Camera

SAMPLES = 24  # across each edge
REACHES = (3.0, 2.3, 1.7, 1.3, 1.2)  # how far each round looks for an edge, in samples
POINT_SIGMA = 1.2  # of one edge point, in samples; generous, as neighbours err together
CLUTTER = 0.1  # the edge strength that chance alone gives, for each sample of reach
NOISE = 0.0002  # squared gradient that a sensor's noise makes, on a scale of 0 to 1
CLEAR = 0.1  # an edge this strong, against the strongest across its point, counts as one
INNER_GAP = 3  # an edge with a clear one this many samples or more beyond it is not the outline,
INNER_PENALTY = 0.45  # and loses this much strength, as a logarithm
OWN_PEAK_SHARE = 0.8  # a strength is relative to the point's own peak, and for the rest to the part's mean
MAX_REMAP_ROWS = 400 * POINTS  # OpenCV remaps under 32,768 rows

OFFSETS = np.arange(SAMPLES, dtype=np.float32) - (SAMPLES - 1) / 2  # of the samples from the expected edge
PLACES = OFFSETS[1:-1]  # where a gradient can be taken


def fit_edges(
    image: np.ndarray, camera: Camera, edges: Edges, sigmas: np.ndarray, spacings_mm: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The (N, 6) changes that fit best, given prior `sigmas` of them; and their sigmas afterwards."""
    strengths = _strengths(image, camera, edges, spacings_mm)
    # In samples and prior sigmas, so that every number is near one.
    slopes = (edges.slopes * sigmas[:, None] / spacings_mm[:, None, None]).astype(np.float32)
    changes = np.zeros((len(sigmas), 6, 1), np.float32)
    for reach in REACHES:
        # Each point finds the edge as the mean of the strong places near where it now expects one.
        expected = slopes @ changes
        pulls = strengths * np.exp((PLACES - expected) ** 2 * np.float32(-0.5 / reach**2))
        totals = pulls.sum(axis=-1) + np.float32(1e-9)
        found = pulls @ PLACES / totals
        # Weighted least squares. The identity matrix is the prior.
        weights = edges.trust * totals / (totals + CLUTTER * reach) / POINT_SIGMA**2
        weighted = (slopes * weights[..., None]).transpose(0, 2, 1)
        covariances = np.linalg.inv(weighted @ slopes + np.eye(6))
        changes = (covariances @ weighted @ found[..., None]).astype(np.float32)
    return changes[..., 0] * sigmas, np.sqrt(covariances.diagonal(axis1=1, axis2=2)) * sigmas


def _strengths(image: np.ndarray, camera: Camera, edges: Edges, spacings_mm: np.ndarray) -> np.ndarray:
    """(N, POINTS, places) from 0 to 1: how much like an edge each place across each expected edge looks."""
    next_mm = edges.points_mm + edges.normals * spacings_mm[:, None, None]
    pixels = camera.project(np.stack([edges.points_mm, next_mm])).astype(np.float32)
    points_px, next_px = pixels.reshape(2, -1, 1, 2)
    profiles = sample(image, points_px + (next_px - points_px) * OFFSETS[:, None]).astype(np.float32) / 255
    gradients = profiles[:, 2:] - profiles[:, :-2]
    energy = np.einsum("psc,psc->ps", gradients, gradients).reshape(len(spacings_mm), POINTS, -1)

    # Highlights and threads make stronger edges than the outline does, but they all lie inside it.
    clear = energy / (energy + CLEAR * energy.max(axis=-1, keepdims=True) + NOISE)
    clear_from_here_out = np.cumsum((clear * clear)[..., ::-1], axis=-1)[..., ::-1]
    clear_beyond = np.zeros_like(clear)
    clear_beyond[..., :-INNER_GAP] = clear_from_here_out[..., INNER_GAP:]
    energy *= np.exp(-INNER_PENALTY * clear_beyond * edges.outermost[..., None])

    peaks = energy.max(axis=-1, keepdims=True)
    usual_peaks = OWN_PEAK_SHARE * peaks + (1 - OWN_PEAK_SHARE) * peaks.mean(axis=1, keepdims=True)
    return (energy / (usual_peaks + NOISE)) ** 2


def sample(image: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """The colours at (A, B, 2) pixels."""
    x, y = np.moveaxis(pixels, -1, 0).astype(np.float32, order="C")
    batches = [slice(start, start + MAX_REMAP_ROWS) for start in range(0, len(x), MAX_REMAP_ROWS)]
    return np.vstack(
        [
            cv2.remap(image, x[rows], y[rows], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            for rows in batches
        ]
    )

"""The last tenth of a millimetre: moving each solid until its edges lie on the picture's.

The gauge says what is there and about where, whatever the shadows and neighbours. That is the prior. The fit
searches only a few pixels around it, and where it finds no clear edges, the prior stands.
"""

from typing import NamedTuple

import cv2
import numpy as np

from boltseye.measuring.edges import Edges
from boltseye.measuring.sampling import sample_lines, squared_slopes
from boltseye.metrology.camera import Camera

SAMPLES = 24  # across each edge
REACHES = (3.0, 2.3, 1.7, 1.3, 1.2)  # how far each round looks for an edge, in samples
POINT_SIGMA = 1.2  # of one edge point, in samples; generous, as neighbours err together
CLUTTER = 0.1  # the edge strength that chance alone gives, for each sample of reach
NOISE = 0.0002  # squared gradient that a sensor's noise makes, on a scale of 0 to 1
CLEAR = 0.1  # an edge this strong, against the strongest across its point, counts as one
INNER_GAP = 3  # an edge with a clear one this many samples or more beyond it is not the outline,
INNER_PENALTY = 0.8  # and loses this much strength, as a logarithm
OWN_PEAK_SHARE = 0.8  # a strength is relative to the point's own peak, and for the rest to the part's mean

PRIOR_PRECISION = np.eye(6, dtype=np.float32)
OFFSETS = np.arange(SAMPLES, dtype=np.float32) - (SAMPLES - 1) / 2  # of the samples from the expected edge
PLACES = OFFSETS[1:-1]  # where a gradient can be taken
IS_BEYOND = (PLACES[:, None] >= PLACES + INNER_GAP).astype(np.float32)  # the row's place, beyond the column's


class EdgeFit(NamedTuple):
    changes: np.ndarray  # (N, 6) that fit best
    sigmas: np.ndarray  # (N, 6) of those
    blurs_mm: np.ndarray  # (N,) how soft each part's edges are, as a Gaussian's standard deviation


def fit_edges(
    image: np.ndarray, camera: Camera, edges: Edges, sigmas: np.ndarray, spacings_mm: np.ndarray
) -> EdgeFit:
    """`sigmas` are the prior ones of the changes."""
    energy = _energy(image, camera, edges, spacings_mm)
    blurs_mm = _blurs(energy) * spacings_mm
    strengths = _strengths(energy, edges).reshape(-1, len(PLACES))
    # In samples and prior sigmas, so that every number is near one.
    slopes = (edges.slopes * sigmas[:, None] / spacings_mm[:, None, None]).astype(np.float32)
    changes = np.zeros((len(sigmas), 6, 1), np.float32)
    trust = (edges.trust / POINT_SIGMA**2).astype(np.float32)
    for reach in REACHES:
        # Each point finds the edge as the mean of the strong places near where it now expects one.
        expected = slopes @ changes
        exponents = (PLACES - expected.reshape(-1, 1)) ** 2 * np.float32(-0.5 / reach**2)
        pulls = strengths * cv2.exp(exponents)  # on the camera, numpy's own takes five times as long
        totals = (pulls @ np.ones_like(PLACES)).reshape(trust.shape) + np.float32(1e-9)
        found = (pulls @ PLACES).reshape(trust.shape) / totals
        # Weighted least squares.
        weights = trust * totals / (totals + CLUTTER * reach)
        weighted = (slopes * weights[..., None]).transpose(0, 2, 1)
        covariances = np.linalg.inv(weighted @ slopes + PRIOR_PRECISION)
        changes = covariances @ (weighted @ found[..., None])
    return EdgeFit(
        changes[..., 0] * sigmas, np.sqrt(covariances.diagonal(axis1=1, axis2=2)) * sigmas, blurs_mm
    )


def _energy(image: np.ndarray, camera: Camera, edges: Edges, spacings_mm: np.ndarray) -> np.ndarray:
    """(N, POINTS, places) the squared slope at each place across each expected edge."""
    next_mm = edges.points_mm + edges.normals * spacings_mm[:, None, None]
    points_px, next_px = camera.project(np.stack([edges.points_mm, next_mm]))
    return squared_slopes(sample_lines(image, points_px, next_px, OFFSETS))


def _blurs(energy: np.ndarray) -> np.ndarray:
    """(N,) in samples, by the sharper of each part's points: the others cross shadows and threads too."""
    widths = (energy @ np.ones_like(PLACES) + len(PLACES) * NOISE) / (energy.max(axis=-1) + NOISE)
    return np.sort(widths, axis=1)[:, energy.shape[1] // 6] / np.sqrt(np.pi)


def _strengths(energy: np.ndarray, edges: Edges) -> np.ndarray:
    """(N, POINTS, places) from 0 to 1: how much like an edge each place looks."""
    # Highlights and threads make stronger edges than the outline does, but they all lie inside it.
    clear = energy / (energy + CLEAR * energy.max(axis=-1, keepdims=True) + NOISE)
    clear_beyond = (clear * clear) @ IS_BEYOND
    energy = energy * np.exp(clear_beyond * (np.float32(-INNER_PENALTY) * edges.outermost[..., None]))

    peaks = energy.max(axis=-1, keepdims=True)
    usual_peaks = OWN_PEAK_SHARE * peaks + (1 - OWN_PEAK_SHARE) * peaks.mean(axis=1, keepdims=True)
    return (energy / (usual_peaks + NOISE)) ** 2

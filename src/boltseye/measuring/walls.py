"""How tall a nut is, from where the side that faces the camera meets the plane.

Standards of one size differ in height, and off the camera's axis every millimetre of it moves the position.
"""

import numpy as np

from boltseye.measuring.edge_fit import NOISE
from boltseye.measuring.edges import BOTTOM, FLAT_PLACES, flat_edges
from boltseye.measuring.sampling import sample_lines, squared_slopes
from boltseye.measuring.solids import UP, Solids
from boltseye.metrology.camera import Camera

SHARES = np.linspace(0.5, 1.6, 34)  # of the height believed so far
SHARPNESS = 6  # how much a clear edge outweighs that belief
MIN_WALL_PX = 3  # the two edges of a lower wall blur into one
FEET = np.flatnonzero(FLAT_PLACES == BOTTOM)[::2]  # every other point of the bottom edge


def rim_heights_mm(image: np.ndarray, camera: Camera, nuts: Solids, sigmas: np.ndarray) -> np.ndarray:
    """(N,) how high each nut's rim is, given the relative `sigmas` of the heights that it has now."""
    edges = flat_edges(nuts, camera.position_mm)
    rims_mm = nuts.ends_mm[:, 0, 2]

    # Look down the wall, from the rim to beyond the expected foot.
    feet_mm = edges.points_mm[:, FEET]
    feet_px, rims_px = camera.project([feet_mm, feet_mm + rims_mm[:, None, None] * UP])
    gradients = np.sqrt(squared_slopes(sample_lines(image, rims_px, feet_px, SHARES)))

    facing = np.abs(edges.normals[:, FEET, 2]) * edges.trust[:, FEET]
    weights = facing**2
    evidence = np.einsum("np,nps->ns", weights, gradients) / (weights.sum(axis=1, keepdims=True) + 1e-9)
    walls_px = facing.max(axis=1) * rims_mm * camera.matrix[0, 0] / camera.position_mm[2]
    likelihoods = np.where(walls_px[:, None] > MIN_WALL_PX, (evidence + NOISE**0.5) ** SHARPNESS, 1)
    priors = np.exp(-0.5 * (np.log(SHARES[1:-1]) / sigmas[:, None]) ** 2)
    beliefs = priors * likelihoods
    return rims_mm * (beliefs @ SHARES[1:-1]) / beliefs.sum(axis=1)

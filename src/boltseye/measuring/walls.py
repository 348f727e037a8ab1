"""How tall a nut is, from where the side that faces the camera meets the plane.

Standards of one size differ in height, and off the camera's axis every millimetre of it moves the position.
"""

import numpy as np

from boltseye.measuring.edge_fit import NOISE, sample
from boltseye.measuring.solids import UP, Solids, flat_edges
from boltseye.metrology.camera import Camera

SHARES = np.linspace(0.5, 1.6, 34)  # of the height believed so far
SHARPNESS = 6  # how much a clear edge outweighs that belief
MIN_WALL_PX = 5  # the two edges of a lower wall blur into one
FEET = np.s_[:, 24:48:2]  # of `flat_edges`


def rim_heights_mm(image: np.ndarray, camera: Camera, nuts: Solids, sigmas: np.ndarray) -> np.ndarray:
    """(N,) how high each nut's rim is, given the relative `sigmas` of the heights that it has now."""
    edges, rims_mm = flat_edges(nuts, camera.position_mm), nuts.ends_mm[:, 0, 2]
    feet_mm = edges.points_mm[FEET]
    feet_px, rims_px = camera.project([feet_mm, feet_mm + rims_mm[:, None, None] * UP])[..., None, :]
    pixels = rims_px + (feet_px - rims_px) * SHARES[:, None]
    colours = sample(image, pixels.reshape(-1, len(SHARES), 2)).reshape(*pixels.shape[:3], 3) / np.float32(
        255
    )
    steps = colours[:, :, 2:] - colours[:, :, :-2]
    gradients = np.sqrt(np.einsum("npsc,npsc->nps", steps, steps))

    facing = np.abs(edges.normals[FEET][..., 2]) * edges.shown[FEET]
    evidence = np.einsum("np,nps->ns", facing**2, gradients) / ((facing**2).sum(axis=1, keepdims=True) + 1e-9)
    walls_px = facing.max(axis=1) * rims_mm * camera.matrix[0, 0] / camera.position_mm[2]
    beliefs = np.exp(-0.5 * (np.log(SHARES[1:-1]) / sigmas[:, None]) ** 2)
    beliefs *= np.where(walls_px[:, None] > MIN_WALL_PX, (evidence + NOISE**0.5) ** SHARPNESS, 1)
    return rims_mm * (beliefs @ SHARES[1:-1]) / beliefs.sum(axis=1)

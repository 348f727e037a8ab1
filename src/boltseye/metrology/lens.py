"""Fitting the lens, the board's bow and its poses to the corners seen, with the fit's own uncertainty.

cv2.calibrateCamera takes the board for flat, and lets the distortion polynomial go anywhere in parts of the
frame that no photo covered. Here weak priors hold it to what lenses do, and outliers get little weight.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from boltseye.metrology.camera import Camera
from boltseye.metrology.views import View

# The parameters that all views share. Each view adds a pose of six: rotation vector, then translation.
SHARED = 11
DISTORTION = slice(4, 9)  # k1, k2, p1, p2, k3; before it come fx, fy, cx, cy
BOW = slice(9, 11)  # millimetres by which the board's middle stands above its edges, along X and along Y
VIEWS_FOR_BOW = 6  # with fewer, bow trades against focal length: the board is taken for flat
MIN_NOISE_PX = 0.005
ROUNDS = 4  # of fitting, and weighing the corners again
MAX_STEPS = 60  # in each round
OUTLIER_SIGMAS = 4  # a corner that misses by more loses most of its weight
MISS_QUANTILE = 0.8
MIN_FREEDOM = 0.1  # the share of the noise that a fit leaves in its residuals, at least
START_DAMPING = 1e-4
SETTLED_COST = 1e-4  # a step that changes the cost by less ends the fit

# The priors, as standard deviations.
FOCAL_PRIOR = 10  # in picture sides: as good as none
CENTRE_PRIOR = 0.1  # in picture sides
K1_PRIOR = 0.3  # the share by which each radial term moves the picture's corner
K2_PRIOR = 0.1
K3_PRIOR = 0.02
TANGENTIAL_PRIOR = 0.003
BOW_PRIOR = 0.002  # of the board's side
FLAT_PRIOR = 1e-7  # likewise, for a board that is taken for flat


@dataclass(frozen=True, eq=False)
class LensFit:
    shared: np.ndarray  # (SHARED,)
    poses: np.ndarray  # (views, 6), camera from board
    residuals_px: list[np.ndarray]  # for each view (n, 2), seen minus predicted
    covariance: np.ndarray  # of the shared parameters and the first view's pose

    @property
    def view_miss_px(self) -> np.ndarray:
        """For each view, the miss that four corners in five stay within."""
        return np.array(
            [np.quantile(np.linalg.norm(each, axis=1), MISS_QUANTILE) for each in self.residuals_px]
        )

    @property
    def normals(self) -> np.ndarray:
        """(views, 3) directions in which the board faced, in the camera's frame."""
        return np.array([cv2.Rodrigues(pose[:3])[0][:, 2] for pose in self.poses])


def as_camera(image_size: tuple[int, int], shared: np.ndarray, pose: np.ndarray) -> Camera:
    return Camera(image_size, _matrix(shared), shared[DISTORTION], cv2.Rodrigues(pose[:3])[0], pose[3:])


def fit_lens(views: Sequence[View]) -> LensFit:
    width, height = views[0].image_size
    start = np.array([max(width, height)] * 2 + [(width - 1) / 2, (height - 1) / 2] + [0.0] * (SHARED - 4))
    shared = start
    noise_px = 1.0
    weights = [np.ones(len(view.pixels)) for view in views]
    # Each round starts the poses afresh: under a poor lens a small view can settle tilted the wrong way.
    for _ in range(ROUNDS):
        sigma = _prior_sigma(views, shared)
        problem = _Problem(views, [weight / noise_px for weight in weights], start, sigma)
        shared, poses = problem.minimise(shared, np.array([_pose(view, shared) for view in views]))
        residuals_px = [_project(view, shared, pose)[0] for view, pose in zip(views, poses, strict=True)]
        misses_px = [np.linalg.norm(residuals, axis=1) for residuals in residuals_px]
        noise_px = _noise_px(np.concatenate(misses_px), SHARED + poses.size)
        weights = [1 / np.sqrt(1 + (miss_px / (OUTLIER_SIGMAS * noise_px)) ** 4) for miss_px in misses_px]
    return LensFit(shared, poses, residuals_px, problem.covariance(shared, poses))


def _prior_sigma(views: Sequence[View], shared: np.ndarray) -> np.ndarray:
    """How far each parameter may plausibly lie from that of a centred, perfect lens and a flat board."""
    size = np.array(views[0].image_size)
    corner = np.hypot(*size / shared[:2]) / 2  # the radial terms are judged by what they do out here
    distortion = [
        K1_PRIOR / corner**2,
        K2_PRIOR / corner**4,
        TANGENTIAL_PRIOR,
        TANGENTIAL_PRIOR,
        K3_PRIOR / corner**6,
    ]
    bow_mm = views[0].board.size_mm * (BOW_PRIOR if len(views) >= VIEWS_FOR_BOW else FLAT_PRIOR)
    return np.concatenate([FOCAL_PRIOR * size, CENTRE_PRIOR * size, distortion, bow_mm])


def _noise_px(misses_px: np.ndarray, unknowns: int) -> float:
    """Each coordinate's standard deviation, from the median miss and the share that the fit left."""
    left = max(1 - unknowns / (2 * len(misses_px)), MIN_FREEDOM)
    return max(float(np.median(misses_px) / np.sqrt(2 * np.log(2) * left)), MIN_NOISE_PX)


@dataclass(frozen=True, eq=False)
class _Problem:
    views: Sequence[View]
    weights: list[np.ndarray]  # of each corner: one over its standard deviation
    prior_mean: np.ndarray
    prior_sigma: np.ndarray

    def minimise(self, shared: np.ndarray, poses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Levenberg-Marquardt."""
        cost, normal = self._linearise(shared, poses)
        damping = START_DAMPING
        for _ in range(MAX_STEPS):
            reduced, by_pose = self._eliminate_poses(normal, shared, damping)
            step = np.linalg.solve(reduced[:, :-1], reduced[:, -1])
            trial = shared + step, poses + by_pose[..., -1] - by_pose[..., :-1] @ step
            trial_cost, trial_normal = self._linearise(*trial)
            if abs(cost - trial_cost) < SETTLED_COST and damping < START_DAMPING:
                break
            if trial_cost < cost and trial[0][:2].min() > 0:
                shared, poses = trial
                cost = trial_cost
                normal = trial_normal
                damping /= 10
            else:
                damping *= 10
        return shared, poses

    def covariance(self, shared: np.ndarray, poses: np.ndarray) -> np.ndarray:
        normal = self._linearise(shared, poses)[1]
        reduced, by_pose = self._eliminate_poses(normal, shared, 0.0)
        follows = np.vstack([np.eye(SHARED), -by_pose[0, :, :-1]])
        covariance = follows @ np.linalg.inv(reduced[:, :-1]) @ follows.T
        covariance[SHARED:, SHARED:] += np.linalg.inv(normal[0, :6, :6])
        return covariance

    def _linearise(self, shared: np.ndarray, poses: np.ndarray) -> tuple[float, np.ndarray]:
        """The cost, and each view's normal equations in the order pose, shared, residual."""
        normals = []
        for view, pose, weight in zip(self.views, poses, self.weights, strict=True):
            residuals_px, jacobian = _project(view, shared, pose)
            rows = np.column_stack([jacobian, residuals_px.ravel()]) * weight.repeat(2)[:, None]
            normals.append(rows.T @ rows)
        normal = np.array(normals)
        return normal[:, -1, -1].sum() + (((shared - self.prior_mean) / self.prior_sigma) ** 2).sum(), normal

    def _eliminate_poses(
        self, normal: np.ndarray, shared: np.ndarray, damping: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The Schur complement: equations for the shared parameters alone, and how each pose follows them."""
        normal = normal * (1 + damping * np.eye(normal.shape[1]))
        by_pose = np.linalg.solve(normal[:, :6, :6], normal[:, :6, 6:])
        reduced = (normal[:, 6:-1, 6:] - normal[:, 6:-1, :6] @ by_pose).sum(axis=0)
        prior = np.column_stack([np.eye(SHARED), self.prior_mean - shared]) / self.prior_sigma[:, None] ** 2
        return reduced + prior, by_pose


def _matrix(shared: np.ndarray) -> np.ndarray:
    fx, fy, cx, cy = shared[:4]
    return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])


def _pose(view: View, shared: np.ndarray) -> np.ndarray:
    _, rotation, translation_mm = cv2.solvePnP(
        view.points_mm, view.pixels, _matrix(shared), shared[DISTORTION]
    )
    return np.concatenate([rotation.ravel(), translation_mm.ravel()])


def _project(view: View, shared: np.ndarray, pose: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(n, 2) residuals, and the predicted pixels' derivatives by the pose and the shared parameters."""
    arches = 1 - (2 * view.points_mm[:, :2] / view.board.size_mm - 1) ** 2
    points_mm = np.column_stack([view.points_mm[:, :2], arches @ shared[BOW]])
    pixels, jacobian = cv2.projectPoints(points_mm, pose[:3], pose[3:], _matrix(shared), shared[DISTORTION])
    by_height = jacobian[:, 3:6] @ cv2.Rodrigues(pose[:3])[0][:, 2:]
    return view.pixels - pixels.reshape(-1, 2), np.hstack([jacobian, by_height * arches.repeat(2, axis=0)])

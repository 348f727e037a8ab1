"""Fitting the lens and the board's poses to the corners seen, with the fit's own uncertainty.

cv2.calibrateCamera solves the same problem, but lets the distortion polynomial go anywhere in parts of the
frame that no photo covered. Here weak priors hold it to what lenses do, and stray corners lose their say.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from boltseye.metrology.camera import Camera
from boltseye.metrology.views import View

LENS = 9  # parameters: fx, fy, cx, cy, k1, k2, p1, p2, k3. A pose has six: rotation vector, translation.
MIN_NOISE_PX = 0.005


@dataclass(frozen=True, eq=False)
class LensFit:
    lens: np.ndarray  # (9,)
    poses: np.ndarray  # (views, 6), camera from board
    residuals_px: list[np.ndarray]  # for each view (n, 2), seen minus predicted
    covariance: np.ndarray  # (15, 15), of the lens and the first view's pose

    @property
    def view_miss_px(self) -> np.ndarray:
        """For each view, the miss that four corners in five stay within."""
        return np.array([np.quantile(np.linalg.norm(each, axis=1), 0.8) for each in self.residuals_px])

    @property
    def normals(self) -> np.ndarray:
        """(views, 3) directions in which the board faced, in the camera's frame."""
        return np.array([cv2.Rodrigues(pose[:3])[0][:, 2] for pose in self.poses])


def as_camera(image_size: tuple[int, int], lens: np.ndarray, pose: np.ndarray) -> Camera:
    return Camera(image_size, _matrix(lens), lens[4:].copy(), cv2.Rodrigues(pose[:3])[0], pose[3:].copy())


def fit_lens(views: Sequence[View]) -> LensFit:
    width, height = views[0].image_size
    lens = np.array([max(width, height)] * 2 + [(width - 1) / 2, (height - 1) / 2] + [0.0] * 5)
    weights = [np.ones(len(view.pixels)) for view in views]
    noise_px = 1.0
    # Each round starts the poses afresh: under a poor lens a small view can settle tilted the wrong way.
    for _ in range(4):
        problem = _Problem(views, [weight / noise_px for weight in weights], *_prior(lens, width, height))
        lens, poses = problem.minimise(lens, np.array([_pose(view, lens) for view in views]))
        residuals_px = [_project(view, lens, pose)[0] for view, pose in zip(views, poses, strict=True)]
        misses_px = [np.linalg.norm(residuals, axis=1) for residuals in residuals_px]
        corners = sum(map(len, misses_px))
        spare = max(1 - (LENS + 6 * len(views)) / (2 * corners), 0.1)  # the fit absorbs the rest of the noise
        noise_px = max(np.median(np.concatenate(misses_px)) / np.sqrt(2 * np.log(2) * spare), MIN_NOISE_PX)
        weights = [1 / np.sqrt(1 + (miss_px / (4 * noise_px)) ** 4) for miss_px in misses_px]
    return LensFit(lens, poses, residuals_px, problem.covariance(lens, poses))


def _prior(lens: np.ndarray, width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
    """Mean and standard deviation of each parameter before any photo is seen."""
    side = max(width, height)
    corner = (
        np.hypot(width / lens[0], height / lens[1]) / 2
    )  # the radial terms are judged by their effect here
    mean = np.array([side, side, (width - 1) / 2, (height - 1) / 2, 0, 0, 0, 0, 0])
    sigma = [10 * side, 10 * side, 0.1 * width, 0.1 * height, 0.3 / corner**2, 0.1 / corner**4, 0.003, 0.003]
    return mean, np.array([*sigma, 0.02 / corner**6])


@dataclass(frozen=True, eq=False)
class _Problem:
    views: Sequence[View]
    weights: list[np.ndarray]  # of each corner: one over its standard deviation
    prior_mean: np.ndarray
    prior_sigma: np.ndarray

    def minimise(self, lens: np.ndarray, poses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Levenberg-Marquardt."""
        cost, normal = self._linearise(lens, poses)
        damping = 1e-4
        for _ in range(60):
            reduced, by_pose = self._eliminate_poses(normal, lens, damping)
            lens_step = np.linalg.solve(reduced[:, :LENS], reduced[:, LENS])
            trial = lens + lens_step, poses + by_pose[..., LENS] - by_pose[..., :LENS] @ lens_step
            trial_cost, trial_normal = self._linearise(*trial)
            if abs(cost - trial_cost) < 1e-4 and damping < 1e-4:
                break
            if trial_cost < cost and trial[0][:2].min() > 0:
                (lens, poses), cost, normal, damping = trial, trial_cost, trial_normal, damping / 10
            else:
                damping *= 10
        return lens, poses

    def covariance(self, lens: np.ndarray, poses: np.ndarray) -> np.ndarray:
        normal = self._linearise(lens, poses)[1]
        reduced, by_pose = self._eliminate_poses(normal, lens, 0.0)
        follows_lens = np.vstack([np.eye(LENS), -by_pose[0, :, :LENS]])
        covariance = follows_lens @ np.linalg.inv(reduced[:, :LENS]) @ follows_lens.T
        covariance[LENS:, LENS:] += np.linalg.inv(normal[0, :6, :6])
        return covariance

    def _linearise(self, lens: np.ndarray, poses: np.ndarray) -> tuple[float, np.ndarray]:
        """The cost, and each view's (16, 16) normal equations in the order pose, lens, residual."""
        normal = np.empty((len(poses), 16, 16))
        for index, (view, pose, weight) in enumerate(zip(self.views, poses, self.weights, strict=True)):
            residuals_px, jacobian = _project(view, lens, pose)
            rows = np.column_stack([jacobian, residuals_px.ravel()]) * weight.repeat(2)[:, None]
            normal[index] = rows.T @ rows
        return normal[:, -1, -1].sum() + (((lens - self.prior_mean) / self.prior_sigma) ** 2).sum(), normal

    def _eliminate_poses(
        self, normal: np.ndarray, lens: np.ndarray, damping: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The Schur complement: (9, 10) equations for the lens alone, and how each pose follows from it."""
        normal = normal * (1 + damping * np.eye(16))
        by_pose = np.linalg.solve(normal[:, :6, :6], normal[:, :6, 6:])
        reduced = (normal[:, 6:-1, 6:] - normal[:, 6:-1, :6] @ by_pose).sum(axis=0)
        prior = np.column_stack([np.eye(LENS), self.prior_mean - lens]) / self.prior_sigma[:, None] ** 2
        return reduced + prior, by_pose


def _matrix(lens: np.ndarray) -> np.ndarray:
    return np.array([[lens[0], 0, lens[2]], [0, lens[1], lens[3]], [0, 0, 1]])


def _pose(view: View, lens: np.ndarray) -> np.ndarray:
    _, rotation, translation_mm = cv2.solvePnP(view.points_mm, view.pixels, _matrix(lens), lens[4:])
    return np.concatenate([rotation.ravel(), translation_mm.ravel()])


def _project(view: View, lens: np.ndarray, pose: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(n, 2) residuals, and the (2n, 15) derivatives of the predicted pixels by pose and lens."""
    pixels, jacobian = cv2.projectPoints(view.points_mm, pose[:3], pose[3:], _matrix(lens), lens[4:])
    return view.pixels - pixels.reshape(-1, 2), jacobian[:, : 6 + LENS]

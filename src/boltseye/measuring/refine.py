"""From the gauge's readings to solids on the plane, sharpened against the picture's own edges."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from boltseye.measuring.edge_fit import fit_edges
from boltseye.measuring.gauge import Readings
from boltseye.measuring.poses import Sightlines
from boltseye.measuring.solids import RIM_HEIGHTS, Edges, Solids, flat_edges, screw_edges
from boltseye.measuring.walls import rim_heights_mm
from boltseye.metrology.camera import Camera

SPACING = 0.3  # of the fit's samples, in crop pixels
# The fit's prior, in the gauge's sigmas. Highlights mislead it about a shank, and shadows about a height.
PRIOR = np.array([1, 1, 1.3, 1, 0.6, 0.12])
# The share of the gauge's sigmas that outlasts the fit: a real part is not quite the solid that was fitted.
KEPT_DOUBT = np.array([0.55, 0.55, 0.25, 0.55, 0.55, 0.55])


@dataclass(frozen=True)
class Estimate:
    solids: Solids
    lying: np.ndarray  # (N,)
    sigmas: np.ndarray  # (N, 6) of what a fit may change, in mm and radians
    height_sigmas: np.ndarray  # (N,) of the head's or the nut's height, relative
    steps_mm: np.ndarray  # (N,) a crop pixel

    @classmethod
    def as_gauged(cls, camera: Camera, readings: Readings, names: np.ndarray, lying: np.ndarray) -> Self:
        sightlines = Sightlines.through(camera, readings, lying)
        heights_mm, steps_mm = sightlines.scale(readings.rests, lying)
        sizes_mm, step_mm = readings.sizes * steps_mm[:, [0, 1, 0]], steps_mm[:, 1]
        flat, square = ~lying & ~readings.upended, names == "square_nut"
        tops_mm = np.where(names == "spring_washer", 2 * heights_mm[:, 0], sizes_mm[:, 2])
        rims_mm = sizes_mm[:, 2] * [RIM_HEIGHTS.get(name, 1) for name in names]
        ends_mm = sightlines.ends_mm(np.where(flat[:, None], tops_mm[:, None], heights_mm))
        ends_mm[flat, :, 2] = rims_mm[flat, None]
        corners = np.where(square[:, None], sightlines.corners[:, 1], sightlines.corners[:, 0])
        along_x, along_y, _ = np.where(lying[:, None], ends_mm[:, 1] - ends_mm[:, 0], corners).T
        solids = Solids(names, ends_mm, np.arctan2(along_y, along_x), sizes_mm)

        middle, reach_x, reach_y = (readings.sigmas[:, :3] * step_mm[:, None]).T
        width, diameter, height = (readings.sigmas[:, 4:] * sizes_mm).T
        corner = readings.sigmas[:, 3] / np.where(square, 4, 6)
        turn = np.where(lying, 2 * reach_y / np.maximum(solids.axes_mm, 1e-9), corner)
        axis = np.where(lying, 2 * reach_x, height)
        sigmas = np.column_stack([middle, middle, turn, width, diameter, axis])
        return cls(solids, lying, sigmas, readings.sigmas[:, 6], step_mm)

    def refined(self, image: np.ndarray, camera: Camera, wanted: np.ndarray) -> Self:
        if not wanted.any():
            return self
        groups = {
            screw_edges: np.flatnonzero(wanted & self.lying),
            flat_edges: np.flatnonzero(wanted & ~self.lying),
        }
        edges = Edges.joined(
            [of(self.solids[rows], camera.position_mm) for of, rows in groups.items() if len(rows)]
        )
        rows = np.concatenate(list(groups.values()))
        changes, sigmas, before = np.zeros_like(self.sigmas), self.sigmas.copy(), self.sigmas[rows]
        changes[rows], after = fit_edges(image, camera, edges, PRIOR * before, SPACING * self.steps_mm[rows])
        sigmas[rows] = np.hypot(np.minimum(after, before), KEPT_DOUBT * before)
        solids = self.solids.changed(changes, self.lying)

        if len(rows := np.flatnonzero(wanted & np.char.endswith(solids.names, "nut"))):
            nuts = solids[rows]
            collars = np.where(nuts.names == "lock_nut", 0.12, 0.04)  # they differ from maker to maker
            rims_mm = rim_heights_mm(image, camera, nuts, 1.6 * np.hypot(self.height_sigmas[rows], collars))
            solids.sizes_mm[rows, 2] *= rims_mm / nuts.ends_mm[:, 0, 2]
            solids.ends_mm[rows] = nuts.ends_at(rims_mm[:, None], camera.position_mm)
        return type(self)(solids, self.lying, sigmas, self.height_sigmas, self.steps_mm)

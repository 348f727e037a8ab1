"""Parts that have left no trace, though the machine cannot have taken them.

The machine takes one part at a time, and only under its gantry or between two slow frames.
"""

import numpy as np

from boltseye.tracking import states
from boltseye.tracking.observation import Observation
from boltseye.tracking.occlusion import OcclusionWatch
from boltseye.tracking.projection import as_points
from boltseye.tracking.surface import Surface
from boltseye.tracking.tracks import Tracks

COVERING_S = 0.9  # a slow hand takes so long to cover a part
QUICKEST_PICK_S = 0.4  # for which the gantry hides the place of the part that it takes


class VanishingWatch:
    """It keeps its own list of lost parts. Their tracks do not last, since half of a part is another part."""

    def __init__(self) -> None:
        # The parts that were in plain sight in the last frame.
        self._ids = np.empty(0, int)
        self._outlines = np.empty((0, 5))
        # Those that were lost from it lately, and when.
        self._lost = np.empty((0, 5))
        self._lost_s = np.empty(0)

    def update(
        self, tracks: Tracks, outlines: np.ndarray, observation: Observation, occlusion: OcclusionWatch
    ) -> np.ndarray:
        """Takes the tracks' expected outlines, and gives those of the vanished parts."""
        self._ride_with_belt(observation)
        in_the_open = states.was_confirmed(tracks) & ~occlusion.is_over(outlines)
        # A part that comes out from under the gantry needs a look first: a bolt may have taken its track.
        is_true = (tracks.state == states.CONFIRMED) | np.isin(tracks.id, self._ids)
        in_sight = in_the_open & tracks.seen & is_true
        self._note_losses(tracks.id[in_sight], outlines[in_sight], observation.time_s, occlusion)

        missing = outlines[in_the_open & ~tracks.seen]
        if len(missing) > 1:
            together = _traceless(missing, observation.surface)
            if len(together) > 1:
                return together
        if observation.elapsed_s >= QUICKEST_PICK_S:
            return outlines[:0]
        return _traceless(self._lost, observation.surface)

    def _ride_with_belt(self, observation: Observation) -> None:
        if observation.belt.velocity:
            step_px = observation.projection.step_px(observation.belt.velocity * observation.elapsed_s)
            self._outlines[:, :2] += step_px
            self._lost[:, :2] += step_px

    def _note_losses(
        self, ids: np.ndarray, outlines: np.ndarray, time_s: float, occlusion: OcclusionWatch
    ) -> None:
        if len(self._lost) or not np.array_equal(ids, self._ids):
            newly_lost = self._outlines[~np.isin(self._ids, ids)]
            lost = np.concatenate([self._lost, newly_lost])
            lost_s = np.append(self._lost_s, np.full(len(newly_lost), time_s))
            kept = (time_s - lost_s < COVERING_S) & ~occlusion.is_over(lost)
            self._lost = lost[kept]
            self._lost_s = lost_s[kept]
        self._ids = ids
        self._outlines = outlines


def _traceless(outlines: np.ndarray, surface: Surface) -> np.ndarray:
    """Those in the picture in which only the surface shows."""
    inside = outlines[surface.holds(as_points(outlines))]
    return inside[surface.shows_at(inside)] if len(inside) else inside

"""While the gantry hides the scenery, a bump would go unnoticed. So new parts wait until it is seen again.

This is no pause. A sorter that has nothing to pick parks its head, which uncovers the scenery.
"""

from boltseye.tracking.observation import Observation

# In which a head has parked, if it was going to.
PARKING_S = 3.0
PARKING_FRAMES = 3


class SceneryWait:
    def __init__(self) -> None:
        self._is_unseen = False
        self._waited_s = 0.0  # since it was last hidden or uncovered, or a pause ended
        self._parks_on_it = False  # then it is of no use to wait

    @property
    def is_on(self) -> bool:
        return self._is_unseen and not self._parks_on_it

    def update(self, is_unseen: bool, is_paused: bool, observation: Observation) -> None:
        # Without frames the head stands still, so a long gap counts as one slow frame.
        self._waited_s += min(observation.elapsed_s, PARKING_S / PARKING_FRAMES)
        if is_paused or is_unseen != self._is_unseen:
            self._waited_s = 0.0
        self._is_unseen = is_unseen

        if is_paused:  # the head stays wherever the pause found it
            self._parks_on_it = False
        elif self._waited_s >= PARKING_S:
            self._parks_on_it = is_unseen

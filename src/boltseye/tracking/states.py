"""A track's states, and every change between them. No other file writes `tracks.state`.

                  first look                  the looks agree
    NEW  ------------------------> MEASURING ------------------> CONFIRMED
     ^                              |     ^                       |     ^
     | start over,          disturb |     | look          disturb |     | a look that agrees
     | from any state               v     |                       v     |
                                  INTERRUPTED                    DISTURBED

A look that contradicts the earlier ones leads from any state to MEASURING.
"""

from enum import IntEnum

import numpy as np

from boltseye.tracking.tracks import Tracks


class TrackState(IntEnum):
    NEW = 0  # no look counts yet
    MEASURING = 1  # looks are being collected
    INTERRUPTED = 2  # as MEASURING, but something has happened since the last look
    CONFIRMED = 3  # the looks agree; only such a part can be pickable
    DISTURBED = 4  # it was confirmed, but has since been hidden, or seems to have moved or changed


NEW, MEASURING, INTERRUPTED, CONFIRMED, DISTURBED = (int(state) for state in TrackState)


def _transitions(changes: dict[int, int]) -> np.ndarray:
    """The next state for each state, as a table that changes many tracks at once."""
    return np.array([changes.get(state, state) for state in TrackState])


_AFTER_DISTURBANCE = _transitions({MEASURING: INTERRUPTED, CONFIRMED: DISTURBED})
_AFTER_AGREEING_LOOK = _transitions({INTERRUPTED: MEASURING, DISTURBED: CONFIRMED})
_AFTER_DISMISSAL = _transitions({CONFIRMED: MEASURING, DISTURBED: INTERRUPTED})
_IS_DISTURBED = np.isin(list(TrackState), (NEW, INTERRUPTED, DISTURBED))


def was_confirmed(tracks: Tracks) -> np.ndarray:
    """CONFIRMED or DISTURBED: such a part is remembered while it is hidden."""
    return tracks.state >= CONFIRMED


def is_disturbed(tracks: Tracks) -> np.ndarray:
    """NEW, INTERRUPTED or DISTURBED: the last look may no longer hold."""
    return _IS_DISTURBED[tracks.state]


def disturb(tracks: Tracks, which: np.ndarray) -> None:
    """The detector lost these parts, or saw them move or change."""
    tracks.state[which] = _AFTER_DISTURBANCE[tracks.state[which]]


def start_over(tracks: Tracks, which: np.ndarray) -> None:
    """The looks at these parts were spoilt: by a jolt of the belt, or by something that lay over them."""
    tracks.state[which] = NEW


def take_agreeing_look(tracks: Tracks, row: int) -> None:
    tracks.state[row] = _AFTER_AGREEING_LOOK[tracks.state[row]]


def take_first_look(tracks: Tracks, row: int) -> None:
    """The first of all, or one that contradicts the earlier ones and replaces them."""
    tracks.state[row] = MEASURING


def confirm(tracks: Tracks, which: np.ndarray) -> None:
    """These parts' looks agree, and nothing was in their way."""
    tracks.state[which & (tracks.state == MEASURING)] = CONFIRMED


def dismiss(tracks: Tracks, which: np.ndarray) -> None:
    """These tracks are false alarms, by their score."""
    tracks.state[which] = _AFTER_DISMISSAL[tracks.state[which]]

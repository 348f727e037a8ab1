"""Which lost parts may be the sign of a hand."""

from types import SimpleNamespace

import numpy as np
import pytest

from boltseye.tracking import states
from boltseye.tracking.projection import Projection
from boltseye.tracking.surface import Surface
from boltseye.tracking.tracks import UNSEEN, Tracks
from boltseye.tracking.vanishing import VanishingWatch

BARE = Surface(np.full((720, 1280, 3), 150, np.uint8))


def vanished_x_px(frames, px_per_s=0, frame_s=0.1):
    """One part rides from x = 300. A frame says whether it is seen, its state, and whether it is covered."""
    watch, tracks = VanishingWatch(), Tracks.new(1)
    for number, (seen, state, covered) in enumerate(frames):
        tracks.detection[:], tracks.state[:] = 0 if seen else UNSEEN, state
        observation = SimpleNamespace(
            surface=BARE,
            time_s=number * frame_s,
            elapsed_s=frame_s,
            belt=SimpleNamespace(velocity=complex(px_per_s)),
            projection=Projection(None, (1280, 720)),
        )
        occlusion = SimpleNamespace(is_over=lambda outlines, covered=covered: np.full(len(outlines), covered))
        outlines = np.array([(300 + px_per_s * number * frame_s, 300, 60, 60, 0.0)])
        vanished = watch.update(tracks, outlines, observation, occlusion)
    return vanished[:, 0].tolist()


IN_SIGHT = (True, states.CONFIRMED, False)
CHANGED = (True, states.DISTURBED, False)
COVERED = (False, states.DISTURBED, True)
GONE = (False, states.DISTURBED, False)


@pytest.mark.parametrize(
    ("frames", "expected"),
    [
        ([IN_SIGHT, GONE], [300]),
        ([IN_SIGHT, CHANGED, CHANGED, GONE], [300]),
        ([IN_SIGHT, COVERED, GONE], []),
        ([IN_SIGHT, COVERED, CHANGED, GONE], []),
        ([IN_SIGHT, COVERED, IN_SIGHT, GONE], [300]),
    ],
)
def test_a_part_vanishes_only_from_plain_sight(frames, expected):
    assert vanished_x_px(frames) == expected


def test_the_machine_may_have_taken_one_part_between_slow_frames():
    assert vanished_x_px([IN_SIGHT, GONE], frame_s=0.5) == []


def test_a_lost_part_rides_on_with_the_belt():
    assert vanished_x_px([IN_SIGHT, GONE, GONE, GONE], px_per_s=500) == pytest.approx([450])

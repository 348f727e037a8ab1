from live_parts import NUT

from boltseye.scene import CoordinateFrame, Scene
from boltseye.tracking.tally import Tally


def count(*tracks):
    """Each track is its id, its place on a belt of 30 pixels a second, and the frames that show it."""
    tally = Tally()
    for frame in range(30):
        parts = tuple(
            NUT.changed(track_id=track_id, outline=(x_px + 3 * frame, 50, 20, 20, 0))
            for track_id, x_px, frames in tracks
            if frame in frames
        )
        tally.add(Scene(frame / 10, parts, CoordinateFrame.PIXELS, belt_velocity=(30, 0)))
    return len(tally.parts)


def test_a_part_that_comes_back_under_a_new_id_counts_once():
    assert count((1, 100, range(8)), (2, 101, range(15, 20)), (3, 100, range(25, 30))) == 1


def test_another_part_that_comes_to_where_one_was_last_seen_counts_too():
    assert count((1, 100, range(8)), (2, 76, range(15, 30))) == 2


def test_a_flicker_does_not_count():
    assert count((1, 100, range(30)), (2, 200, range(10, 12))) == 1

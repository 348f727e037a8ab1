import json

import numpy as np
import pytest
from benches import photograph

from boltseye import read_video
from boltseye.datasets.rendering.renderer import Placement
from boltseye.metrology.camera import Camera
from boltseye.parts.catalogue import Catalogue
from boltseye.videos import VideoWriter

FRAMES = 24


@pytest.fixture
def belt(tmp_path):
    """A bolt leaves the picture, a screw stays in it, and another screw comes in."""
    bolt = Catalogue.standard().find("hex_bolt", "M5", 20)
    screw = Catalogue.standard().find("socket_cap_screw", "M4", 12)
    placements = [Placement(bolt, 18, 15, 80), Placement(screw, 66, 35, 100), Placement(screw, 100, 15, 70)]
    long_picture, _ = photograph(placements, Camera.from_scale((900, 352), 0.15))
    with VideoWriter(tmp_path / "传送带.mp4", 30, "test") as writer:
        for number in range(FRAMES):
            writer.add(np.ascontiguousarray(long_picture[:, 12 * number :][:, :576]))
    return tmp_path / "传送带.mp4"


def test_every_frame_is_tracked_drawn_and_counted(boltseye, belt, tmp_path):
    done = boltseye("detect", belt, "--json", "--mm-per-px", 0.15, "--draw", tmp_path / "out")
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [line["time_s"] for line in lines] == pytest.approx(np.arange(FRAMES) / 30, abs=1e-3)
    assert len({part["track_id"] for line in lines for part in line["parts"] if part["whole"]}) == 3
    totals = [(total["kind"], total["size"], total["count"]) for total in lines[-1]["totals"]["totals"]]
    assert totals == [("socket_cap_screw", "M4", 2), ("hex_bolt", "M5", 1)]

    assert f"3 parts in the {FRAMES} frames" in boltseye("detect", belt, "--draw", tmp_path / "out").stdout
    (drawn,) = (tmp_path / "out").iterdir()  # the second run replaced the first one's copy
    pairs = list(zip(read_video(belt), read_video(drawn), strict=True))
    (plain, _), (annotated, _) = pairs[FRAMES // 2]
    assert (np.abs(annotated.astype(int) - plain).max(axis=2) > 80).sum() > 500


def test_a_broken_video_is_named_and_the_others_are_read(boltseye, belt, tmp_path):
    (tmp_path / "broken.mp4").write_bytes(belt.read_bytes()[:300])
    done = boltseye("detect", tmp_path / "broken.mp4", tmp_path / "absent.avi", belt, check=False)
    assert done.returncode == 1 and "broken.mp4" in done.stderr and "absent.avi" in done.stderr
    assert "3 parts" in done.stdout

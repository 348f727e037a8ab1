"""The path tracer is a second renderer, so each of the two checks the other."""

from dataclasses import replace

import numpy as np
import pytest
from benches import WIDE_CAMERA, spread_out

from boltseye.datasets.rendering.renderer import Placement, render
from boltseye.datasets.rendering.shading import Finish, Lighting
from boltseye.errors import UserError
from boltseye.metrology.camera import Camera
from boltseye.parts.catalogue import Catalogue

NYLON = Finish.named("nylon")


@pytest.fixture(scope="module")
def trace():
    tracing = pytest.importorskip("boltseye.datasets.rendering.tracing", reason="Mitsuba is not installed")
    try:
        tracing.start_tracer()
    except UserError as error:
        pytest.skip(str(error))
    return tracing.trace


def both(trace, camera, placements, grey, lighting):
    ground = np.full((*camera.image_size[::-1], 3), grey, np.uint8)
    drawn_light, drawn = render(camera, placements, ground, lighting)
    return drawn_light[..., 1], trace(camera, drawn, ground, lighting, 0)[..., 1], drawn


def test_traced_parts_lie_where_the_truth_says_through_a_bending_lens(trace):
    placements = [replace(one, finish=NYLON) for one in spread_out(0)[::5]]
    drawn_light, traced_light, drawn = both(trace, WIDE_CAMERA, placements, 0, Lighting.soft())
    for part in drawn:
        x, y, width, height = np.rint(part.box).astype(int)
        window = np.s_[y - 3 : y + height + 3, x - 3 : x + width + 3]
        ours, theirs = (np.argwhere(light[window] > 0.01) for light in (drawn_light, traced_light))
        assert len(theirs) == pytest.approx(len(ours), rel=0.06)
        assert theirs.mean(axis=0) == pytest.approx(ours.mean(axis=0), abs=0.3)


def test_both_renderers_agree_on_how_much_light_there_is(trace):
    washer = Placement(Catalogue.standard().find("flat_washer", "M8"), 15, 15, 0, NYLON)
    drawn_light, traced_light, _ = both(
        trace, Camera.looking_at((300, 300), 2000, 200, (15, 15)), [washer], 180, Lighting.soft()
    )
    face, far_table = np.s_[140:160, 200:220], np.s_[:20, :20]
    assert traced_light[face].mean() == pytest.approx(drawn_light[face].mean(), rel=0.15)
    assert traced_light[far_table] == pytest.approx((180 / 255) ** 2, rel=0.02)


def test_the_gauge_trains_on_traced_scenes(trace, boltseye, tmp_path):
    options = "--traced-share", 1, "--steps", 2, "--batch", 4, "-o", tmp_path
    assert "Step 2/2" in boltseye("train", "--network", "gauge", *options).stdout

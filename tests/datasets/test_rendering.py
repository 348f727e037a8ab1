import numpy as np
import pytest
from benches import WIDE_CAMERA, photograph, spread_out

from boltseye.datasets.rendering.renderer import Placement, render
from boltseye.datasets.rendering.scenes import SceneMaker
from boltseye.datasets.rendering.shading import Finish, Lighting
from boltseye.metrology.camera import Camera
from boltseye.parts.catalogue import Catalogue
from boltseye.parts.kinds import KINDS
from boltseye.parts.shape import resting_heights_mm

FROM_ABOVE = Camera.from_scale((300, 300), 0.1)


def silhouette(placement, camera=FROM_ABOVE):
    black = np.zeros((*camera.image_size[::-1], 3), np.uint8)
    white = Placement(
        placement.spec, placement.x_mm, placement.y_mm, placement.heading_deg, Finish.named("nylon")
    )
    light, drawn = render(camera, [white], black, Lighting.soft(), samples=1)
    return light[..., 0] > 0, drawn[0]


def test_a_washer_covers_its_true_area_at_its_true_place():
    covered, _ = silhouette(Placement(Catalogue.standard().find("flat_washer", "M8"), 12, 17))
    assert covered.sum() * 0.01 == pytest.approx(np.pi / 4 * (16**2 - 8.4**2), rel=0.01)
    assert np.argwhere(covered).mean(axis=0) + 0.5 == pytest.approx(np.array([130, 120]), abs=0.05)


@pytest.mark.parametrize("kind", ["hex_nut", "square_nut"])
def test_a_nuts_heading_points_at_a_corner(kind):
    spec = Catalogue.standard().find(kind, "M8")
    covered, _ = silhouette(Placement(spec, 15, 15, 20))
    down, right = (np.argwhere(covered) - 149.5).T
    sides = 360 // spec.kind.period_deg
    assert np.angle(((right - 1j * down) ** sides).sum(), deg=True) / sides == pytest.approx(20, abs=0.3)


def test_boxes_hold_exactly_what_was_drawn():
    for placement in spread_out(0)[::3]:
        covered, drawn = silhouette(placement, WIDE_CAMERA)
        rows, columns = np.nonzero(covered)
        box = columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1
        assert drawn.box == pytest.approx(box, abs=2)


def test_screws_lie_as_the_catalogue_says():
    for part in photograph(spread_out(0)[:6])[1]:
        assert part.ends_mm[:, 2] == pytest.approx(
            np.array(resting_heights_mm(part.placement.spec)), abs=0.02
        )
        assert part.ends_mm.mean(axis=0)[:2] == pytest.approx(
            np.array([part.placement.x_mm, part.placement.y_mm])
        )


@pytest.mark.parametrize(("towards_lamp", "is_shaded"), [(0.7, True), (-0.7, False)])
def test_a_part_shades_its_neighbour_on_the_side_away_from_the_lamp(towards_lamp, is_shaded):
    washer = Placement(Catalogue.standard().find("flat_washer", "M6"), 8, 15, 0, Finish.named("nylon"))
    nut = Placement(Catalogue.standard().find("hex_nut", "M8"), 21, 15)
    lighting = Lighting(np.array([[towards_lamp, 0, 0.7, 0.9, 0.05]]))
    ground = np.full((300, 300, 3), 128, np.uint8)
    alone, beside = (render(FROM_ABOVE, parts, ground, lighting)[0] for parts in ([washer], [washer, nut]))
    kept = beside[150, :, 1] / alone[150, :, 1]
    assert kept[35] == pytest.approx(1, abs=0.02)  # the washer's far side
    assert kept[130] < 0.5 if is_shaded else kept[130] > 0.9


def test_scenes_repeat_by_seed_and_show_every_kind():
    first, again = (SceneMaker().scene(np.random.default_rng(3)) for _ in range(2))
    assert np.array_equal(first.image, again.image)
    rng = np.random.default_rng(0)
    assert {label.kind for _ in range(40) for label in SceneMaker().scene(rng).labels()} == set(KINDS)

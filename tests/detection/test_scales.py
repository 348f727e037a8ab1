"""Parts of any size, in stills and in streams."""

import cv2
import numpy as np
import pytest
from benches import photograph, spread_out

from boltseye import Pipeline, Settings, read_image
from boltseye.datasets.rendering.renderer import Placement
from boltseye.detection.letterbox import GREY
from boltseye.detection.model_format import SHIPPED
from boltseye.detection.network import OnnxNetwork
from boltseye.detection.scales import LARGE_PX, TOO_LARGE_PX
from boltseye.detection.tiles import tiles_of
from boltseye.measuring.crops import Aims, cut_crops
from boltseye.metrology.camera import Camera
from boltseye.parts.catalogue import Catalogue

find = Catalogue.standard().find


class CountingNetwork(OnnxNetwork):
    def __init__(self, input_size=None):
        super().__init__(SHIPPED["detector"], 1)
        self.input_size = input_size
        self.passes = []

    def run(self, images):
        self.passes.append(images.shape[2:0:-1])
        return super().run(images)


def pipeline_with(network=None, **settings):
    return Pipeline(model=network, settings=Settings(threads=1, **settings))


def one_part(name, mm_per_px):
    camera = Camera.from_scale((640, 480), mm_per_px)
    x_mm, y_mm = camera.to_plane((320, 240))
    return photograph([Placement(find(*name), x_mm, y_mm, 25)], camera)[0]


def field_of_nuts(columns, rows, cell_px, width_px):
    """One nut in each cell of a grid, placed a little at random."""
    rng = np.random.default_rng(0)
    camera = Camera.from_scale((cell_px, cell_px), 10 / width_px)
    spots_mm = camera.to_plane(cell_px / 2 + rng.uniform(-0.4, 0.4, (9, 2)) * (cell_px - 1.2 * width_px))
    nut = find("hex_nut", "M6")
    cells = np.array(
        [photograph([Placement(nut, *spot, rng.uniform(0, 60))], camera)[0] for spot in spots_mm]
    )
    return np.vstack([np.hstack(cells[rng.integers(9, size=columns)]) for _ in range(rows)])


def test_every_point_has_one_owner_and_room_around_it():
    rng = np.random.default_rng(0)
    for _ in range(200):
        size, tile_size = rng.integers(1, 3000, 2), rng.integers(300, 900, 2)
        points = rng.uniform(0, size, (50, 2))
        owners = np.zeros(50, int)
        for tile in tiles_of(tuple(size), tuple(tile_size), 100):
            low, high = tile.corner_px, np.array([tile.across.stop, tile.down.stop])
            assert (high - low <= tile_size).all() and (low >= 0).all() and (high <= size).all()
            owned = points[tile.owns(points)]
            assert ((owned - low >= 49) | (low == 0)).all() and ((high - owned >= 49) | (high == size)).all()
            owners += tile.owns(points)
        assert (owners == 1).all()


@pytest.mark.parametrize("mm_per_px", [0.7, 0.3, 0.12, 0.06, 0.03])
def test_a_nut_from_14_pixels_to_most_of_the_frame(mm_per_px):
    image = one_part(("hex_nut", "M6"), mm_per_px)
    for parts in (pipeline_with().detect(image), pipeline_with().step(image, 0).parts):
        (part,) = parts
        assert part.kind.family == "nut"
        assert part.outline[:2] == pytest.approx((320, 240), abs=1 + 0.5 / mm_per_px)


@pytest.mark.parametrize("width_px", [300, 500])
def test_a_large_part_that_is_laid_before_a_resting_camera_is_reported_within_three_seconds(width_px):
    camera = Camera.from_scale((1280, 720), 10 / width_px)
    image = photograph([Placement(find("hex_nut", "M6"), *camera.to_plane((640, 360)), 25)], camera)[0]
    empty = photograph([], camera)[0]
    pipeline = pipeline_with()
    scenes = [pipeline.step(frame, number / 30) for number, frame in enumerate([empty] * 20 + [image] * 90)]
    assert [part.family for part in scenes[-1].parts] == ["nut"]


def test_a_screw_that_fills_the_picture_is_one_part():
    (part,) = pipeline_with().detect(one_part(("socket_cap_screw", "M6", 20), 0.048))
    assert part.kind.name == "socket_cap_screw"
    assert part.image_heading_deg == pytest.approx(25, abs=2)


@pytest.mark.parametrize("input_size", [None, (640, 384)])
def test_small_parts_in_a_large_picture_are_each_found_once(input_size):
    """With an input of fixed size too, as on the NPU."""
    parts = pipeline_with(CountingNetwork(input_size)).detect(field_of_nuts(22, 12, 96, 19))
    cells = {(int(part.outline[0] // 96), int(part.outline[1] // 96)) for part in parts}
    assert len(parts) == len(cells) == 22 * 12


def test_there_is_no_cap_on_the_count():
    found = pipeline_with().detector.search(field_of_nuts(80, 50, 32, 18), 0.5, 0.4)
    cells = np.unique(found.outlines[:, :2] // 32, axis=0)
    assert len(cells) >= 0.98 * 4000
    assert len(found) <= 1.01 * len(cells)  # the gauge has not yet weeded them


def test_an_input_size_that_is_given_is_not_exceeded():
    network = CountingNetwork()
    pipeline_with(network, input_px=320).detect(field_of_nuts(22, 12, 96, 19))
    assert max(map(max, network.passes)) == 320


def test_a_stream_pays_for_the_search_once_and_follows_a_change_of_scale():
    network = CountingNetwork()
    pipeline = pipeline_with(network)
    tray = photograph(spread_out(0))[0]
    pipeline.step(tray, 0)
    network.passes.clear()
    for frame in range(1, 6):
        pipeline.step(tray, frame / 30)
    assert network.passes == [(640, 384)] * 5

    close_up = cv2.resize(one_part(("hex_nut", "M6"), 0.035)[60:420], tray.shape[1::-1])
    assert pipeline.detector.detect(close_up, 0.5, 0.4).outlines[:, 3].max() > 400


def test_a_stream_drops_a_coarse_level_that_finds_nothing_of_its_own():
    class LessSureWhenCoarse(CountingNetwork):
        def run(self, images):
            outputs = super().run(images)
            return outputs | {"score": np.minimum(outputs["score"], 1 if images.shape[2] < 640 else 99)}

    network = LessSureWhenCoarse()
    detector = pipeline_with(network).detector
    nut = one_part(("hex_nut", "M6"), 0.17)
    (width_px,) = detector.detect(nut, 0.5, 0.4).outlines[:, 3]
    assert LARGE_PX < width_px < TOO_LARGE_PX
    network.passes.clear()
    assert len(detector.detect(nut, 0.5, 0.4)) == 1
    assert len(network.passes) == 1


def test_a_crowded_tray(shared):
    assert len(pipeline_with().detect(read_image(shared / "cases" / "crowded-272-nuts.jpg"))) == 272


@pytest.mark.parametrize("size", [(1920, 1080), (4000, 3000)])
def test_a_large_part_does_not_end_the_search_for_parts_of_twelve_pixels(size):
    network = CountingNetwork()
    image = cv2.resize(one_part(("hex_nut", "M8"), 0.25), size)
    assert len(pipeline_with(network).detect(image)) == 1
    assert sum(width * height for width, height in network.passes) > 0.4**2 * size[0] * size[1]


def test_a_close_ups_crop_goes_on_in_the_surfaces_colour():
    paper = np.full((200, 200, 3), 240, np.uint8)
    close_up, at_the_edge = cut_crops(
        paper, Aims.at(np.array([(100, 100, 160, 160, 0), (15, 100, 20, 20, 0)]))
    )
    assert close_up.min() == 240 and tuple(at_the_edge[24, 0]) == GREY


def test_a_part_that_only_a_coarse_level_sees_is_kept():
    class BlindWhenFine(CountingNetwork):
        def run(self, images):
            outputs = super().run(images)
            return outputs | {"score": outputs["score"] - 99 * (images.shape[2] > 160)}

    assert len(pipeline_with(BlindWhenFine()).detect(one_part(("hex_bolt", "M8", 30), 0.36))) == 1

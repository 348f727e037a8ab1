"""Without any network: a solid that starts a little off must end on the rendered truth."""

import cv2
import numpy as np
import pytest
from benches import WIDE_CAMERA, photograph, spread_out

from boltseye.datasets.rendering.renderer import Placement
from boltseye.measuring.edge_fit import fit_edges
from boltseye.measuring.edges import flat_edges, screw_edges
from boltseye.measuring.solids import Solids
from boltseye.measuring.walls import rim_heights_mm
from boltseye.parts.catalogue import Catalogue

SIGMAS = np.array([0.2, 0.2, 0.03, 0.1, 0.05, 0.02])


def true_solids(drawn):
    placed = [part.placement for part in drawn]
    return Solids(
        tuple(one.spec.kind for one in placed),
        np.array([part.ends_mm if part.placement.lying else part.ends_mm[[1, 1]] for part in drawn]),
        np.radians([one.heading_deg for one in placed]),
        np.array([(one.spec.width_mm, one.spec.diameter_mm, one.spec.height_mm) for one in placed], float),
    )


@pytest.mark.parametrize(
    ("rows", "edges_of"), [([0, 1, 2, 3, 4, 5], screw_edges), ([6, 7, 9, 10], flat_edges)]
)
def test_the_fit_takes_out_most_of_an_offset(rows, edges_of):
    misses_mm = []
    for seed in range(4):
        image, drawn = photograph(spread_out(seed))
        offsets = np.tile([0.15, -0.15, 0, 0, 0, 0], (len(rows), 1))
        start = true_solids(drawn)[rows].changed(offsets, np.array(rows) < 6)
        edges, sigmas = edges_of(start, WIDE_CAMERA.position_mm), np.tile(SIGMAS, (len(rows), 1))
        changes = fit_edges(image, WIDE_CAMERA, edges, sigmas, np.full(len(rows), 0.08)).changes
        misses_mm += np.hypot(*(offsets + changes)[:, :2].T).tolist()
    assert np.median(misses_mm) < 0.12  # from 0.21


def test_where_there_are_no_edges_the_prior_stands():
    solids = true_solids(photograph(spread_out(0))[1])[[6, 9]]
    edges, sigmas = flat_edges(solids, WIDE_CAMERA.position_mm), np.tile(SIGMAS, (2, 1))
    changes, after, _ = fit_edges(
        np.full((720, 1280, 3), 90, np.uint8), WIDE_CAMERA, edges, sigmas, np.full(2, 0.08)
    )
    assert changes == pytest.approx(0)
    assert after == pytest.approx(sigmas)


def test_a_nuts_side_gives_its_height():
    nut = Catalogue.standard().find("hex_nut", "M8")
    image, drawn = photograph([Placement(nut, x_mm, 40, 10) for x_mm in (-10, 130)], colour=(215, 220, 220))
    solids = true_solids(drawn)
    solids.ends_mm[:] = solids.ends_at(np.array([[5.6], [8.0]]), WIDE_CAMERA.position_mm)
    assert rim_heights_mm(image, WIDE_CAMERA, solids, np.full(2, 0.25)) == pytest.approx(6.8, abs=0.5)


def test_the_blur_of_the_edges_is_measured():
    image, drawn = photograph(spread_out(0))
    edges, sigmas = flat_edges(true_solids(drawn)[[6, 9]], WIDE_CAMERA.position_mm), np.tile(SIGMAS, (2, 1))
    sharp_mm, soft_mm = (
        fit_edges(picture, WIDE_CAMERA, edges, sigmas, np.full(2, 0.08)).blurs_mm
        for picture in (image, cv2.GaussianBlur(image, (0, 0), 3))
    )
    assert (soft_mm > 1.4 * sharp_mm).all()

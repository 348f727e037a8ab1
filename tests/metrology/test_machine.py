import numpy as np
import pytest
from metrology.board_photos import mounted

from boltseye.errors import UserError
from boltseye.metrology.calibration import Calibration
from boltseye.metrology.machine import fit_machine

CORNERS_MM = np.array([(0, 0), (120, 0), (0, 80), (120, 80)], float)


@pytest.mark.parametrize("seed", range(12))
def test_recovers_a_known_frame_and_its_headings(seed):
    rng, mirrored, count = np.random.default_rng(seed), seed % 2 == 1, 3 + seed // 2 % 2
    turn_deg, shift_mm = rng.uniform(-180, 180), rng.uniform(-300, 300, 2)

    def truth(points_mm):
        turned = (points_mm @ (1, 1j)) * np.exp(-1j * np.radians(turn_deg))
        return np.column_stack([turned.real, -turned.imag if mirrored else turned.imag]) + shift_mm

    fit = fit_machine(CORNERS_MM[:count], rng.normal(truth(CORNERS_MM[:count]), 0.03))
    calibration = Calibration(mounted(), fit.machine_from_plane)
    elsewhere_mm = rng.uniform(0, 100, (20, 2))
    assert calibration.to_machine(elsewhere_mm) == pytest.approx(truth(elsewhere_mm), abs=0.12)
    assert calibration.taught and calibration.mirrored == mirrored
    assert fit.x_axis_deg == pytest.approx(turn_deg, abs=0.1)
    assert calibration.heading_to_machine(turn_deg + 30) == pytest.approx(330 if mirrored else 30, abs=0.1)


def test_residuals_say_how_far_each_point_is_from_the_frame():
    touched_mm = CORNERS_MM + np.array([(0, 0), (0, 0), (0, 0), (0.3, 0)])
    fit = fit_machine(CORNERS_MM, touched_mm)
    fitted_mm = Calibration(mounted(), fit.machine_from_plane).to_machine(CORNERS_MM)
    assert fit.residuals_mm == pytest.approx(touched_mm - fitted_mm)
    assert fit.misses_mm.argmax() == 3


@pytest.mark.parametrize(
    "points_mm", [[(0, 0), (50, 50), (100, 100)], [(0, 0), (60, 1), (120, 0)], [(0, 0), (0, 0), (120, 80)]]
)
def test_collinear_points_are_refused(points_mm):
    with pytest.raises(UserError, match="collinear"):
        fit_machine(points_mm, points_mm)


@pytest.mark.parametrize("scale", [0.97, 1.02, 2, 25.4])
def test_a_wrong_scale_is_refused_and_stated(scale):
    with pytest.raises(UserError, match=f"moves {scale} mm for each mm"):
        fit_machine(CORNERS_MM[:3], CORNERS_MM[:3] * scale)


@pytest.mark.parametrize(("point", "axis"), list(np.ndindex(4, 2)))
def test_a_mistyped_number_is_refused_with_three_points_and_named_with_four(point, axis):
    touched_mm = CORNERS_MM + 100
    touched_mm[point, axis] += 2
    with pytest.raises(UserError, match=f"point {point + 1} disagrees"):
        fit_machine(CORNERS_MM, touched_mm)
    three = np.arange(4) != (point + 1) % 4
    with pytest.raises(UserError, match=r"mistyped|moves"):
        fit_machine(CORNERS_MM[three], touched_mm[three])


@pytest.mark.parametrize("machine_mm", [CORNERS_MM[:2], CORNERS_MM * np.nan, []])
def test_missing_or_unreal_points_are_refused(machine_mm):
    with pytest.raises(UserError, match=r"give 3|ordinary number"):
        fit_machine(CORNERS_MM[: len(machine_mm)], machine_mm)


@pytest.mark.parametrize(("scales", "count"), [((1.04, 1.04), 3), ((0.97, 0.97), 4), ((1.03, 0.98), 4)])
@pytest.mark.parametrize("mirror", [1, -1])
def test_a_machine_whose_scale_is_off_is_fitted_only_on_request(scales, count, mirror, tmp_path):
    def truth(points_mm):
        return points_mm @ np.array([(0.8, 0.6), (-0.6, 0.8)]) * scales * (1, mirror) + (200, -40)

    with pytest.raises(UserError, match="--fit-scale"):
        fit_machine(CORNERS_MM[:count], truth(CORNERS_MM[:count]))
    fit = fit_machine(CORNERS_MM[:count], truth(CORNERS_MM[:count]), fit_scale=True)
    Calibration(mounted(), fit.machine_from_plane).save(tmp_path / "arm.json")
    elsewhere_mm = np.array([(33.0, 71.0)])
    assert Calibration.load(tmp_path / "arm.json").to_machine(elsewhere_mm) == pytest.approx(
        truth(elsewhere_mm)
    )


def test_fitting_the_scale_does_not_excuse_a_typing_mistake_or_inches():
    with pytest.raises(UserError, match="point 4 disagrees"):
        fit_machine(CORNERS_MM, 1.03 * CORNERS_MM + [(0, 0), (0, 0), (0, 0), (9, 0)], fit_scale=True)
    with pytest.raises(UserError, match=r"moves 1\.2 mm"):
        fit_machine(CORNERS_MM, 1.2 * CORNERS_MM, fit_scale=True)

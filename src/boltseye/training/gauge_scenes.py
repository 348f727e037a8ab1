"""The sorts of scene that the gauge learns from, each with its share."""

from collections.abc import Callable
from dataclasses import replace

from boltseye.datasets.rendering.drawer import SLENDEREST_STANDING
from boltseye.datasets.rendering.scenes import SceneMaker
from boltseye.parts.catalogue import Catalogue, Spec
from boltseye.parts.kinds import KINDS

LONGEST_STUBBY = 1.7  # a screw's length over its thread


def rendered_mix(scenes: SceneMaker) -> list[tuple[SceneMaker, float]]:
    """What a good rig sees, where precision can be learnt; and anything, where robustness can."""
    anything = replace(scenes, empty_share=0)
    shares = {"lock_nut": 1.6, "square_nut": 0.9, "wood_screw": 1.0, "spring_washer": 1.2}
    rig = replace(anything, size=(416, 416), shank_px=(15, 32), variety=0.25, shares=shares)
    plain_rig = replace(rig, surfaces=())
    sheet = replace(rig, on_paper=True, variety=0.15, shares=shares | {"wood_screw": 0.4, "square_nut": 1.3})
    # A machine must not grip these.
    tumbled = replace(rig, disorder=14, stacking=8, most_parts=24)
    long_screws = _only(rig.catalogue, _is_long_screw)
    slender = replace(rig, catalogue=long_screws, disorder=18, shank_px=(12, 28), most_tilt_deg=30)
    stubby_screws = _only(rig.catalogue, _is_stubby_screw)
    stubby = replace(rig, catalogue=stubby_screws, shank_px=(8, 26), most_tilt_deg=44)
    flat_shares = {kind.name: 0.5 for kind in KINDS if kind.lies_down}
    stacks = replace(plain_rig, size=(352, 352), shank_px=(12, 26), stacking=25, shares=flat_shares)
    # In one finish, only a thin line shows where one part ends and the next begins.
    alike_shares = {kind.name: 0.05 for kind in KINDS if kind.lies_down} | {"square_nut": 1.4}
    alike_shares |= {"hex_nut": 1.8, "lock_nut": 1.2, "flat_washer": 1.2, "spring_washer": 0.9}
    alike = replace(stacks, most_finishes=1, stacking=22, most_tilt_deg=28, shares=alike_shares)
    rider_shares = {"flat_washer": 4, "hex_nut": 0.5, "lock_nut": 0.3, "wood_screw": 0.3}
    riders = replace(stacks, shank_px=(9, 18), mixed_share=2, stacking=40, shares=rider_shares)
    close_up = replace(anything, size=(416, 416), shank_px=(11, 30))
    overhead = replace(anything, size=(416, 416), shank_px=(6, 30), most_tilt_deg=15, oblique_share=0)
    heads = replace(overhead, shank_px=(10, 30), shares={"pan_head_screw": 5, "countersunk_screw": 2})
    screw_shares = {kind.name: 0.05 for kind in KINDS if not kind.lies_down} | {"pan_head_screw": 2.2}
    screws = replace(overhead, size=(512, 512), shank_px=(8, 26), surfaces=(), shares=screw_shares)
    backlit = replace(overhead, light_box_share=1, disorder=6)
    far = replace(anything, shank_px=(4, 13))
    tabletop = replace(
        far,
        shank_px=(3.2, 13),
        surfaces=(),
        oblique_share=1,
        camouflaged_share=0.6,
        shares={"flat_washer": 7},
    )
    empty = replace(scenes, empty_share=1)
    return [
        (rig, 0.04),
        (plain_rig, 0.05),
        (sheet, 0.1),
        (tumbled, 0.03),
        (slender, 0.04),
        (stubby, 0.05),
        (stacks, 0.03),
        (alike, 0.13),
        (riders, 0.04),
        (close_up, 0.04),
        (overhead, 0.05),
        (heads, 0.05),
        (screws, 0.07),
        (backlit, 0.04),
        (far, 0.04),
        (tabletop, 0.08),
        (empty, 0.12),
    ]


def traced_mix(scenes: SceneMaker) -> list[tuple[SceneMaker, float]]:
    """Only what a good rig sees: bouncing light matters for the last tenth of a millimetre."""
    shares = {"lock_nut": 1.8, "square_nut": 1.6, "hex_nut": 1.2, "wood_screw": 0.3, "flat_washer": 0.9}
    rig = replace(
        scenes,
        traced=True,
        size=(448, 448),
        shank_px=(11, 25),
        variety=0.2,
        most_parts=28,
        empty_share=0,
        light_box_share=0,
        mixed_share=0.1,
        shares=shares | {"spring_washer": 1.0},
    )
    worn = replace(rig, variety=0.6, oblique_share=0, heaped_share=0.05)
    flat_shares = {kind.name: 0.5 for kind in KINDS if kind.lies_down}
    tumbled = replace(rig, disorder=10, stacking=20, shares=flat_shares)
    return [
        (rig, 0.15),
        (replace(rig, surfaces=()), 0.15),
        (replace(rig, on_paper=True), 0.3),
        (worn, 0.15),
        (tumbled, 0.1),
        (replace(tumbled, disorder=1, most_finishes=1), 0.15),
    ]


def _only(catalogue: Catalogue, is_wanted: Callable[[Spec], bool]) -> Catalogue:
    """Or the whole of it, since a user's parts may hold none of those."""
    specs = tuple(filter(is_wanted, catalogue.specs))
    return Catalogue(specs) if specs else catalogue


def _is_long_screw(spec: Spec) -> bool:
    """On its head, such a screw shows no thread, and looks like a pin."""
    return spec.kind.lies_down and 3.5 < spec.axis_mm / spec.width_mm < SLENDEREST_STANDING


def _is_stubby_screw(spec: Spec) -> bool:
    """It rests on its head's rim, and looks like a nut on its side."""
    return spec.length_mm is not None and spec.length_mm < LONGEST_STUBBY * spec.thread_mm

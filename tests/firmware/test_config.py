"""A user's own sorter_config.h."""

import math

import pytest
from sorter_world import Thing, World, home_bin, path_of, scatter

from boltseye.errors import UserError
from boltseye.link.messages import Home, Jog
from boltseye.simulation.controller import Controller
from boltseye.toolchain.firmware import Image, build_image, default_config


def edited(folder, *changes):
    text = default_config(Image.SORTER).read_text(encoding="ascii")
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    path = folder / "我的 config.h"
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    return path


def test_other_mechanics_sort_as_well_at_the_speed_that_the_tick_allows(tmp_path):
    config = edited(
        tmp_path,
        ("X_AXIS AXIS(1600, 40, 250, 3000", "X_AXIS AXIS(3200, 31.4, 250, 500"),
        ("Z_AXIS AXIS(1600, 40, 200, 4000, 0, 30)", "Z_AXIS AXIS(1600, 8, 200, 800, 0.2, 22.5)"),
    )
    world = World(scatter(4, seed=0), sorter=Controller(config=config)).start()
    world.run_until_sorted()
    assert [axis.speed for axis in world.sorter.machine.axes] == [98.1, 250, 50, 720]
    assert all(thing.bin == home_bin(thing) for thing in world.things) and max(world.grip_errors_mm) < 0.1


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("MM(165, 135)", "MM(165, 145.5)", "within_the_travel"),
        ("RULE(10,", "RULE(13,", "one_of_the_BINS"),
        ("200, 4000, 0, 30", "200, 4, 0, 30", "100000_mm_per_s2"),
        ("GRIPPER_PIN PB(1)", "GRIPPER_PIN PB(0)", "a pin is used twice"),
    ],
)
def test_a_setting_that_cannot_work_is_refused_with_the_reason(tmp_path, old, new, reason):
    with pytest.raises(UserError, match=reason):
        build_image(Image.SORTER, tmp_path, config=edited(tmp_path, (old, new)))


def test_a_head_with_bins_only_at_the_trays_ends_parks_though_the_tray_passes_for_a_belt(tmp_path):
    near_row = "MM(15, -35), MM(45, -35), MM(75, -35), MM(105, -35), MM(135, -35), MM(165, -35)"
    far_row = near_row.replace("-35", "135")
    config = edited(
        tmp_path,
        ("MM(-15, -35)", "MM(-20, 5)"),
        (near_row, ", ".join(f"MM(-20, {y_mm})" for y_mm in range(20, 100, 15))),
        (far_row, ", ".join(f"MM(200, {y_mm})" for y_mm in range(20, 100, 15))),
    )
    world = World(sorter=Controller(config=config))
    world.on_belt = True
    world.command(Home())
    world.run(5)
    assert world.command(Jog(115, 95))
    world.run(5)
    world.things = [Thing(90, 50)]  # under the head
    world.start().run_until_sorted(within_s=10)


def test_a_bin_close_to_the_tray_hides_no_obstacle(tmp_path):
    config = edited(tmp_path, ("MM(-15, -35)", "MM(-20, -5)"), ("MM(135, -35)", "MM(135, -15)"))
    screws = [Thing(x_mm, -8, pickable=False, obstacle=True) for x_mm in (45, 135)]
    parts = [Thing(45, 30), Thing(135, 30, "wood_screw"), Thing(90, 80, "lock_nut")]
    world = World(parts + screws, sorter=Controller(config=config)).start()
    path = path_of(world, 15)
    assert min(math.dist(head[:2], (screw.x_mm, screw.y_mm)) for head in path for screw in screws) > 18

"""What tests of the sorter's C need for a belt with standing screws."""

import math

from sorter_world import Thing


def standing(x_mm, y_mm=20):
    return Thing(x_mm, y_mm, pickable=False, obstacle=True)


def witness(x_mm):
    """It shows how the belt runs. It lies beside the tray, so the head leaves it alone."""
    return Thing(x_mm, 105)


def x_mm_of(world, thing):
    return world.position(thing, world.now_s)[0]


def set_belt(world, mm_per_s):
    for thing in world.things:
        thing.x_mm = x_mm_of(world, thing) - mm_per_s * world.now_s
    world.belt = (mm_per_s, 0)


def nearest_mm(world, thing, seconds):
    distances_mm = []
    for _ in range(round(seconds / 0.02)):
        world.run(0.02)
        distances_mm.append(math.dist(world.sorter.head[:2], world.position(thing, world.now_s)))
    return min(distances_mm)

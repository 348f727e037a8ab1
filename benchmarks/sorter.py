"""The figures of docs/firmware.md.

python benchmarks/sorter.py                all but the fuzzing
python benchmarks/sorter.py tray belt      some
python benchmarks/sorter.py fuzz           ten minutes of libFuzzer, or --seconds N
"""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))

import sorter_fuzz
import unicorn
from blue_pill import TIM2_VECTOR, BluePill
from sorter_world import World, feed, home_bin, scatter

from boltseye.toolchain.firmware import Compiler, Image, build_image

SEEDS = range(10)


def _summary(worlds):
    things = [thing for world in worlds for thing in world.things]
    right = sum(thing.bin == home_bin(thing) for thing in things)
    worst_mm = max(error_mm for world in worlds for error_mm in world.grip_errors_mm)
    return f"{right} of {len(things)} in their bins; worst grip {worst_mm:.3f} mm off"


def tray(_):
    for fps, latency_s in ((15, 0.1), (1, 1.0)):
        worlds, rates = [World(scatter(20, seed), fps=fps, latency_s=latency_s).start() for seed in SEEDS], []
        for world in worlds:
            world.run_until_sorted()
            rates.append(20 * 60 / (world.now_s - world.claims[0].time_s))
        print(
            f"tray, {fps} frames/s: {min(rates):.1f} to {max(rates):.1f} parts a minute; {_summary(worlds)}"
        )


def belt(_):
    for speed, per_minute in ((50, 30), (50, 40), (100, 20)):
        gap_mm = speed * 60 / per_minute
        worlds = [World(feed(20, seed, -2 * speed, gap_mm), belt=(speed, 0)).start() for seed in SEEDS]
        for world in worlds:
            world.run((260 - world.things[-1].x_mm) / speed + 2)
        print(f"belt at {speed} mm/s, fed {per_minute} a minute: {_summary(worlds)}")


class CountingBluePill(BluePill):
    def count_from_now(self):
        self.executed, self.per_tick = 0, []
        self.cpu.hook_add(unicorn.UC_HOOK_CODE, self._count)
        self.cpu.ctl_flush_tb()

    def _count(self, *_):
        self.executed += 1

    def interrupt(self, vector):
        before = getattr(self, "executed", None)
        super().interrupt(vector)
        if before is not None and vector == TIM2_VECTOR:
            self.per_tick.append(self.executed - before)


def cost(_):
    for compiler in Compiler:
        with tempfile.TemporaryDirectory() as folder:
            image = (
                build_image(Image.SORTER, Path(folder), compiler=compiler).with_suffix(".bin").read_bytes()
            )
        board = CountingBluePill(image, (-24, -44, 29))
        world = World(scatter(20, 0), sorter=board).start()
        world.run_until(lambda world=world: world.held and world.sorter.head.z_mm > 29.9)
        world.run(0.1)  # at full speed towards the bin
        board.count_from_now()
        world.run(0.068)  # one frame
        ticks = board.per_tick
        print(
            f"{compiler}: {len(image)} bytes of flash, {board.stack_used} of stack; a tick takes "
            f"{sum(ticks) / len(ticks):.0f} instructions, {max(ticks)} at most; "
            f"with the main loop, {board.executed / len(ticks):.0f} a tick"
        )


def fuzz(arguments):
    folder = tempfile.mkdtemp(prefix="boltseye-fuzz-")  # kept, since a crashing input would be in it
    done = sorter_fuzz.fuzz(folder, f"-max_total_time={arguments.seconds}")
    print(*done.stderr.splitlines()[-60 if done.returncode else -1 :], sep="\n")
    sys.exit(done.returncode)


if __name__ == "__main__":
    figures = {figure.__name__: figure for figure in (tray, belt, cost, fuzz)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("figure", nargs="*", help=", ".join(figures))
    parser.add_argument("--seconds", type=int, default=600)
    arguments = parser.parse_args()
    for name in arguments.figure or list(figures)[:-1]:
        figures[name](arguments)

"""Ten thousand picks in the virtual rig, with every disturbance and fault at random moments.

python benchmarks/disturbances.py [--share 0.1] [--processes 2] [--only model] [--first-seed 9000]

It prints the table in docs/simulation.md, and exits with 1 after a breach of the referee's rules.
"""

import argparse
import multiprocessing
import sys
from dataclasses import replace

from sorting import run_one, total

from boltseye.simulation.controller import load_machine
from boltseye.simulation.options import Perception, RigOptions
from boltseye.simulation.referee import BREACHES, Summary

TROUBLE = RigOptions(
    parts=100,
    perception=Perception.IDEAL,
    bit_error_rate=1e-4,
    cuts=3,
    camera_restarts=1,
    controller_restarts=1,
    hands=3,
    freezes=2,
    bumps=2,
    raises=1,
    blurs=1,
    light_changes=1,
    standing=1,
    stacks=1,
    strays=2,
)
BELT = replace(TROUBLE, belt_mm_per_s=50, belt_stops=4, feed_per_minute=36)
CROWDED = replace(BELT, parts=20, standing=10, bumps=0, raises=0, blurs=0)
# The options, and how many runs. Slow frames cost the least to simulate, so they make up most of the picks.
CASES = {
    "Belt, 15 frames/s": (BELT, 7),
    "Slow belt, many standing screws": (replace(CROWDED, belt_mm_per_s=15), 10),
    "Fast belt, many standing screws": (replace(CROWDED, belt_mm_per_s=100), 10),
    "Sheet, 5 frames/s": (replace(TROUBLE, frames_per_s=5, sheet=True), 4),
    "Tray, 1 frame/s": (replace(TROUBLE, frames_per_s=1), 88),
    "Tray, 5 frames/s": (replace(TROUBLE, frames_per_s=5), 16),
    "Tray, 15 frames/s": (TROUBLE, 5),
    "Tray, rendered": (replace(TROUBLE, perception=Perception.MODEL, parts=30, frames_per_s=5), 8),
    "Sheet, rendered": (replace(TROUBLE, perception=Perception.MODEL, parts=30, sheet=True), 3),
    "Belt, rendered": (replace(BELT, perception=Perception.MODEL, parts=20, frames_per_s=10), 4),
}
COLUMNS = {
    "Parts": ("parts",),
    "Picks": ("picks",),
    "Right bin": ("sorted",),
    "Disturbances and faults": ("disturbances", "cuts", "restarts"),
    "Too late to stop": ("too_late_to_stop",),
    "False pauses": ("false_pauses",),
    "Breaches": BREACHES,
}


def breaches_in(name: str, seeds: range, runs: list[Summary]) -> list[str]:
    return [
        f"{name}, seed {seed}: {getattr(run, rule)} {rule}"
        for seed, run in zip(seeds, runs, strict=True)
        for rule in BREACHES
        if getattr(run, rule)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--share", type=float, default=1, help="of each case's runs")
    parser.add_argument("--processes", type=int, default=2)
    parser.add_argument("--only", choices=list(Perception), help="the cases with this perception")
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    load_machine()  # build the firmware once, not in every process

    print("| Case | Perception |", " | ".join(COLUMNS), "|")
    print("|---" * (len(COLUMNS) + 2) + "|", flush=True)
    breached = False
    with multiprocessing.get_context("spawn").Pool(arguments.processes) as pool:
        for name, (options, count) in CASES.items():
            if arguments.only not in (None, options.perception):
                continue
            run_count = max(round(count * arguments.share), 1)
            seeds = range(arguments.first_seed, arguments.first_seed + run_count)
            runs = pool.map(run_one, [replace(options, seed=seed) for seed in seeds], 1)
            cells = [name, options.perception, *(total(runs, *fields) for fields in COLUMNS.values())]
            print("|", " | ".join(map(str, cells)), "|", flush=True)
            for breach in breaches_in(name, seeds, runs):
                print(breach, file=sys.stderr, flush=True)
                breached = True
    sys.exit(breached)


if __name__ == "__main__":
    main()

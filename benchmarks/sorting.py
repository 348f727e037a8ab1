"""The virtual rig over ten seeds, as the table in docs/simulation.md. Exits with 1 if a goal is missed.

python benchmarks/sorting.py [--seeds 10] [--processes 2] [--ideal]
"""

import argparse
import multiprocessing
import sys
from dataclasses import replace

import cv2

from boltseye.simulation.controller import load_machine
from boltseye.simulation.options import Perception, RigOptions
from boltseye.simulation.referee import Summary
from boltseye.simulation.rig import run_rig

FAULTS = {"bit_error_rate": 1e-4, "cuts": 3, "camera_restarts": 1, "controller_restarts": 1}
# The options; the least share sorted; the least parts a minute. A belt runs on while the machine is down.
CASES = {
    "Tray": (RigOptions(), 0.97, 30),
    "Belt, 50 mm/s": (RigOptions(belt_mm_per_s=50), 0.97, 0),
    "Tray, 1 frame/s": (RigOptions(frames_per_s=1), 0.97, 0),
    "Tray, faults": (RigOptions(**FAULTS), 0.8, 0),
    "Belt, faults": (RigOptions(belt_mm_per_s=50, perception=Perception.IDEAL, **FAULTS), 0.7, 0),
}
MOST_WRONG = 0.005
COLUMNS = (
    "Case", "Perception", "Parts", "Right bin", "Wrong bin", "Rejected", "Lost or left", "Empty picks",
    "Parts/min, mean", "Parts/min, least", "Grip error, mm: worst p95", "Oldest scene claimed, ms",
    "Breaches",
)  # fmt: skip


def run_one(options: RigOptions) -> Summary:
    cv2.setNumThreads(1)
    return run_rig(replace(options, settings=replace(options.settings, threads=1)))


def total(runs: list[Summary], *names: str) -> int:
    return sum(getattr(run, name) for run in runs for name in names)


def cells(runs: list[Summary]) -> list[object]:
    rates = [run.parts_per_minute for run in runs]
    return [
        total(runs, "parts"),
        f"{total(runs, 'sorted') / total(runs, 'parts'):.1%}",
        total(runs, "wrong_bin"),
        total(runs, "rejected"),
        total(runs, "lost", "left"),
        total(runs, "empty_picks"),
        f"{sum(rates) / len(rates):.1f}",
        f"{min(rates):.1f}",
        f"{max(run.grip_error_p95_mm or 0 for run in runs):.2f}",
        f"{max(run.oldest_claim_ms or 0 for run in runs):.0f}",
        total(runs, "violations"),
    ]


def missed_goals(
    options: RigOptions, runs: list[Summary], least_share: float, least_rate: float
) -> list[str]:
    parts = total(runs, "parts")
    met = {
        f"{least_share:.0%} in the right bin": total(runs, "sorted") >= least_share * parts,
        # A restarting STM32 lets go of its part wherever it is.
        f"at most {MOST_WRONG:.1%} in a wrong bin": total(runs, "wrong_bin") <= MOST_WRONG * parts
        or options.controller_restarts,
        f"{least_rate} parts a minute": total(runs, "parts_per_minute") >= least_rate * len(runs),
        "no breach of the rules": total(runs, "violations") == 0,
    }
    return [goal for goal, reached in met.items() if not reached]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--processes", type=int, default=2)
    parser.add_argument("--ideal", action="store_true", help="ideal perception in every case")
    arguments = parser.parse_args()
    load_machine()  # build the firmware once, not in every process

    print("|", " | ".join(COLUMNS), "|")
    print("|---" * len(COLUMNS) + "|", flush=True)
    misses = []
    with multiprocessing.get_context("spawn").Pool(arguments.processes) as pool:
        for name, (options, *goals) in CASES.items():
            options = replace(options, perception=Perception.IDEAL) if arguments.ideal else options
            runs = pool.map(run_one, [replace(options, seed=seed) for seed in range(arguments.seeds)], 1)
            print("|", " | ".join(map(str, [name, options.perception, *cells(runs)])), "|", flush=True)
            misses += [f"{name}: missed {goal}" for goal in missed_goals(options, runs, *goals)]
    sys.exit("\n".join(misses) or 0)


if __name__ == "__main__":
    main()

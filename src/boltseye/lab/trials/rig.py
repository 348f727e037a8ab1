"""One run of the virtual rig. A seed is a set of parts, and the moments at which things go wrong."""

from collections.abc import Callable
from dataclasses import replace

from boltseye.lab.metrics import Metric, mean, ratio, share
from boltseye.lab.trials.base import Trial
from boltseye.simulation.options import RigOptions
from boltseye.simulation.referee import Summary
from boltseye.simulation.rig import run_rig


def run(setup: RigOptions, seed: int) -> list[Summary]:
    settings = replace(setup.settings, threads=1, readout_ms=setup.readout_ms)
    return [run_rig(replace(setup, seed=seed, settings=settings))]


def _of_parts(name: str) -> Callable[[list[Summary]], float]:
    return lambda runs: ratio(sum(getattr(one, name) for one in runs), sum(one.parts for one in runs))


def _of_runs(name: str) -> Callable[[list[Summary]], float]:
    return lambda runs: mean(value for one in runs if (value := getattr(one, name)) is not None)


METRICS = {
    "sorted": share("Sorted", _of_parts("sorted")),
    "wrong_bin": share("In a wrong bin", _of_parts("wrong_bin")),
    "rejected": share("Rejected", _of_parts("rejected")),
    "lost": share("Lost", _of_parts("lost")),
    "parts_per_minute": Metric("Parts a minute", _of_runs("parts_per_minute")),
    "empty_picks": Metric("Empty picks a run", _of_runs("empty_picks")),
    "grip_error_p95_mm": Metric("Grip error, 95% (mm)", _of_runs("grip_error_p95_mm")),
    "oldest_claim_ms": Metric("Oldest scene acted on (ms)", _of_runs("oldest_claim_ms")),
    "damaged_packets": Metric("Damaged packets a run", _of_runs("damaged_packets")),
    "violations": Metric("Safety breaches a run", _of_runs("violations")),
}

TRIAL = Trial(
    RigOptions,
    run,
    lambda fields: Summary(**fields),
    list,
    METRICS,
    ("sorted", "parts_per_minute", "empty_picks", "violations"),
    "Simulation: the real tracker, link and firmware drive a simulated gantry, once for each seed.",
)

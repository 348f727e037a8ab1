"""Running jobs on Ray. Every node needs the same boltseye, and the study's files at the same paths."""

import logging
import os
from collections.abc import Iterator, Sequence
from importlib.util import find_spec

from boltseye.errors import UserError
from boltseye.lab import provenance
from boltseye.lab.jobs import Answer, Job, run_locally

# To Ray this address means "start a new cluster". A new Ray asks the cloud providers' metadata addresses
# where it is running, and has no switch against that. So for this computer we use our own processes.
LOCAL = "local"


def run_on_ray(jobs: Sequence[Job], address: str, workers: int) -> Iterator[tuple[int, Answer]]:
    """As `run_locally`. It joins a cluster that is running, and never starts one."""
    if address == LOCAL:
        yield from run_locally(jobs, workers)
        return
    if not find_spec("ray"):
        raise UserError('--ray needs Ray: in the checkout, run  pip install ".[cluster]"')
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import ray

    try:
        ray.init(address, logging_level=logging.ERROR)
    except Exception as error:  # Ray raises plain ones too
        raise UserError(f"--ray {address}: {error}") from None
    try:
        task = ray.remote(num_cpus=1, max_retries=0)(_run_if_alike)
        numbers = {task.remote(job, provenance.software()): number for number, job in enumerate(jobs)}
        waiting = list(numbers)
        while waiting:
            (done,), waiting = ray.wait(waiting)
            try:
                yield numbers[done], ray.get(done)
            except ray.exceptions.RayError as error:
                yield numbers[done], Answer(None, f"its worker failed: {str(error).splitlines()[-1]}")
    finally:
        ray.shutdown()


def _run_if_alike(job: Job, software: dict[str, str]) -> Answer:
    """A result is stored under the driver's versions, so it must come from those."""
    unlike = [name for name, value in provenance.software().items() if software.get(name, value) != value]
    if unlike:
        return Answer(None, f"a node differs from this computer in {', '.join(unlike)}")
    return job.run()

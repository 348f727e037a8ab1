"""Running jobs on Ray. Every node needs the same boltseye, and the study's files at the same paths."""

import logging
import os
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from typing import Any
from unittest import mock

from boltseye.errors import UserError
from boltseye.lab import provenance
from boltseye.lab.jobs import WORKER_ENVIRONMENT, Answer, Job

LOCAL = "local"
OBJECT_STORE_BYTES = 200_000_000  # by default Ray would take a third of the memory


def run_on_ray(jobs: Sequence[Job], address: str, workers: int) -> Iterator[tuple[int, Answer]]:
    """As `run_locally`. The address "local" starts a Ray of its own with `workers` processes."""
    if not find_spec("ray"):
        raise UserError('--ray needs Ray: in the checkout, run  pip install ".[cluster]"')
    _connect(address, workers)
    import ray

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


def _connect(address: str, workers: int) -> None:
    os.environ.update(WORKER_ENVIRONMENT, RAY_USAGE_STATS_ENABLED="0")
    if address == LOCAL:
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # on Linux too, this keeps it to loopback
    import ray

    own: dict[str, Any] = {
        "num_cpus": workers,
        "include_dashboard": False,
        "object_store_memory": OBJECT_STORE_BYTES,
    }
    # With the dashboard and usage statistics off, a new Ray still starts this server, which then asks the
    # cloud providers' metadata addresses where it is running. Tasks do not need it.
    with mock.patch("ray._private.node.Node.start_api_server"):
        try:
            ray.init(address, logging_level=logging.ERROR, **own if address == LOCAL else {})
        except Exception as error:  # Ray raises plain ones too
            raise UserError(f"--ray {address}: {error}") from None


def _run_if_alike(job: Job, software: dict[str, str]) -> Answer:
    """A result is stored under the driver's versions, so it must come from those."""
    if unlike := [
        name for name, value in provenance.software().items() if software.get(name, value) != value
    ]:
        return Answer(None, f"a node differs from this computer in {', '.join(unlike)}")
    return job.run()

"""One trial as a job that any worker can do, and the places where jobs can run."""

import dataclasses
import json
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2

from boltseye.lab.extensions import Extensions
from boltseye.lab.trials import load_trial

WORKER_ENVIRONMENT = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "ORT_DISABLE_TELEMETRY"), "1"
)


class Answer(NamedTuple):
    observations: str | None  # as JSON
    error: str = ""


@dataclass(frozen=True)
class Job:
    trial: str
    settings: dict[str, Any]
    seed: int
    extensions: Extensions

    @property
    def own_factors(self) -> dict[str, Any]:
        """The settings that are functions of the user's."""
        fields = {field.name for field in dataclasses.fields(load_trial(self.trial).setup)}
        return {name: level for name, level in self.settings.items() if name not in fields}

    def run(self) -> Answer:
        cv2.setNumThreads(1)
        trial = load_trial(self.trial)
        own = self.own_factors
        try:
            setup = trial.setup(**{name: value for name, value in self.settings.items() if name not in own})
            for name, level in own.items():
                setup = self.extensions.functions[name](setup, level)
                if not isinstance(setup, trial.setup):
                    return Answer(
                        None, f"the factor {name} must return the setup, not {type(setup).__name__}"
                    )
            observations = [dataclasses.asdict(one) for one in trial.run(setup, self.seed)]
            return Answer(json.dumps(observations, default=lambda number: number.item()))
        except (Exception, SystemExit) as error:
            return Answer(None, self.extensions.explain(error))


def run_locally(jobs: Sequence[Job], workers: int) -> Iterator[tuple[int, Answer]]:
    """Each job's number and answer, as they come. A worker that dies fails only the job that it had."""
    os.environ.update(WORKER_ENVIRONMENT)
    waiting = list(enumerate(jobs))[::-1]
    idle = [_worker() for _ in range(min(workers, len(jobs)))]
    busy: dict[Future[Answer], tuple[int, ProcessPoolExecutor]] = {}
    try:
        while waiting or busy:
            while waiting and idle:
                number, job = waiting.pop()
                worker = idle.pop()
                busy[worker.submit(job.run)] = number, worker
            for future in wait(busy, return_when=FIRST_COMPLETED).done:
                number, worker = busy.pop(future)
                died = isinstance(future.exception(), BrokenProcessPool)
                idle.append(_worker() if died else worker)
                yield number, Answer(None, "its process died; out of memory?") if died else future.result()
    finally:
        for worker in idle:
            worker.shutdown()
        for _, worker in busy.values():
            worker.shutdown(wait=False)


def _worker() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _end_with_parent)


def _end_with_parent() -> None:
    """Else a study that is killed would leave its workers behind."""
    signal.signal(signal.SIGINT, lambda *_: os._exit(1))  # Ctrl+C reaches them too; no need for a traceback

    def watch() -> None:
        parent = multiprocessing.parent_process()
        if parent:
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()

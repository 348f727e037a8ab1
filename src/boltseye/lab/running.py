"""Running a study. Its folder keeps every finished trial, so a second run does only what is new."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from boltseye.datasets.reading import read_dataset
from boltseye.errors import UserError
from boltseye.files import check_version, write_atomically
from boltseye.lab import provenance
from boltseye.lab.cluster import run_on_ray
from boltseye.lab.jobs import Job, run_locally
from boltseye.lab.study import Study
from boltseye.lab.trials import load_trial
from boltseye.text_files import naming

VERSION = 1
MARKER = "boltseye-study.json"


@dataclass(frozen=True)
class Results:
    """A trial is known by its condition's number and its seed."""

    observations: dict[tuple[int, int], list[Any]]
    errors: dict[tuple[int, int], str]
    reused: int
    hashes: dict[Path, str]  # of the files that the settings name


def run_study(
    study: Study,
    folder: Path,
    workers: int = 1,
    ray: str | None = None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Results:
    """Trials run in new processes, so a script that calls this needs `if __name__ == "__main__"`."""
    store = _Store(study, folder)
    # Seed by seed: a worker can then reuse a rendering, and a study cut short has a little of everything.
    jobs = {
        (number, seed): Job(study.trial, condition.settings, seed, study.extensions)
        for seed in study.seeds
        for number, condition in enumerate(study.conditions)
    }
    paths = {trial: store.path_of(job) for trial, job in jobs.items()}
    store.claim()
    done = {path: store.read(path) for path in set(paths.values())}
    reused = sum(done[path] is not None for path in paths.values())
    due = {paths[trial]: job for trial, job in jobs.items() if done[paths[trial]] is None}
    due_paths = list(due)
    due_jobs = list(due.values())
    errors = {}
    on_progress(0, len(due))
    answers = run_on_ray(due_jobs, ray, workers) if ray and due else run_locally(due_jobs, workers)
    for count, (number, answer) in enumerate(answers, 1):
        if answer.observations is None:
            errors[due_paths[number]] = answer.error
        else:
            path = due_paths[number]
            write_atomically(path, answer.observations.encode())
            done[path] = store.read(path)
        on_progress(count, len(due))
    return Results(
        {trial: found for trial, path in paths.items() if (found := done[path]) is not None},
        {trial: errors[path] for trial, path in paths.items() if path in errors},
        reused,
        store.hashes,
    )


class _Store:
    def __init__(self, study: Study, folder: Path) -> None:
        self._study = study
        self._folder = folder

    @cached_property
    def hashes(self) -> dict[Path, str]:
        """A dataset's is that of what is read from it, wherever its pictures lie."""
        settings = (item for condition in self._study.conditions for item in condition.settings.items())
        hashes = {}
        for path, name in {value: name for name, value in settings if isinstance(value, Path)}.items():
            dataset = read_dataset(path).whole() if name == "data" else None
            hashes[path] = (
                provenance.digest_samples(dataset.samples, dataset.root)
                if dataset
                else provenance.digest(path)
            )
        return hashes

    def claim(self) -> None:
        """Only a new folder, or one that a study made, is written to."""
        marker = self._folder / MARKER
        if not marker.exists():
            if self._folder.exists() and any(self._folder.iterdir()):
                raise UserError(f"{self._folder} is in use, and not by a study: choose another --out")
            write_atomically(marker, json.dumps({"version": VERSION}).encode())
        try:
            version = json.loads(marker.read_text(encoding="utf-8-sig"))["version"]
        except (ValueError, KeyError, TypeError):
            raise UserError(f"{marker}: damaged; choose another --out") from None
        with naming(self._folder):
            check_version(version, VERSION, "results folder")

    def path_of(self, job: Job) -> Path:
        """Named by all that the result depends on."""
        settings = {n: self.hashes[v] if isinstance(v, Path) else v for n, v in job.settings.items()}
        own = [list(job.own_factors), job.extensions.source.hex()] if job.own_factors else []
        identity = json.dumps(
            [job.trial, settings, job.seed, own, provenance.software()], sort_keys=True, default=str
        )
        return self._folder / "trials" / f"{hashlib.sha256(identity.encode()).hexdigest()[:24]}.json"

    def read(self, path: Path) -> list[Any] | None:
        """None if the trial has not been run, or its file is damaged."""
        try:
            return list(map(load_trial(self._study.trial).revive, json.loads(path.read_bytes())))
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None

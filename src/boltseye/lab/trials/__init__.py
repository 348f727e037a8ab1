"""The kinds of trial that a study can be made of. A trial is one setup, run with one seed."""

from importlib import import_module

from boltseye.lab.trials.base import Trial

NAMES = ("scenes", "photos", "rig", "training")


def load_trial(name: str) -> Trial:
    return import_module(f"{__name__}.{name}").TRIAL

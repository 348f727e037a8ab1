"""Pictures that are labelled more than once: a tool's own files often lie beside an export of them."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from boltseye.datasets import shapes
from boltseye.datasets.formats import truth
from boltseye.datasets.samples import Label, Sample
from boltseye.datasets.source import Source
from boltseye.detection.outlines import corners_of
from boltseye.parts.kinds import heading_difference_deg
from boltseye.parts.names import fold

SAME_BOX_PX = 2.5  # converters round, and count from 0 or from 1


def merged(source: Source, by_format: dict[str, list[Sample]]) -> list[Sample]:
    """One sample for each picture, from the first format that has it."""
    chosen: dict[Path, tuple[str, Sample]] = {}
    for name, samples in by_format.items():
        for sample in samples:
            used, first = chosen.setdefault(sample.path, (name, sample))
            if first is not sample and not _agree(first, sample):
                message = f"its {used} and {name} labels differ"
                if used == name:
                    source.fail(sample.path, f"has two different sets of {name} labels: remove one")
                    continue
                if used == truth.NAME:  # no labelling tool edits that, so the other holds the corrections
                    used, first = name, sample
                source.warn(sample.path, f"{message}; those in {used} are used")
            chosen[sample.path] = used, replace(first, split=first.split or sample.split)
    return [sample for _, sample in chosen.values()]


def _agree(full: Sample, export: Sample) -> bool:
    """Whether each has the other's parts. An export may give the box of an outline, and omit the ignored."""
    ours, theirs = ([label for label in sample.labels if not label.ignore] for sample in (full, export))
    if not ours or not theirs or len(theirs) not in (len(ours), len(full.labels)):
        return len(ours) == len(theirs)
    known = list(full.labels)
    turned = [shapes.box_label("-", corners_of(x.outline)) if x.outline else x for x in known]
    boxes = [label.box for label in known + turned]
    near = KDTree(boxes).query_ball_point([label.box for label in theirs], SAME_BOX_PX, p=np.inf)
    return all(
        any(_same_part(label, known[row % len(known)]) for row in rows)
        for label, rows in zip(theirs, near, strict=True)
    )


def _same_part(a: Label, b: Label) -> bool:
    if fold(a.name) != fold(b.name):
        return False
    if a.heading_deg is None or b.heading_deg is None:
        return True
    return bool(abs(heading_difference_deg(a.heading_deg, b.heading_deg, 360)) < 1)

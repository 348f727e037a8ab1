"""How well `boltseye learn` labels photos that it was not shown.

    python benchmarks/learning.py SHARED [--only mvtec] [--model FILE --gauge FILE]

SHARED is the folder of test sets. "Right" and "wrong" are shares of the parts that are found.
"Left alone" is the share that gets no label when its name is left out of the examples.
"""

import argparse
import json
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from boltseye import Part, Pipeline, Settings, read_image
from boltseye.cli.learn import MIN_SCORE
from boltseye.datasets.example_folders import examples_from
from boltseye.datasets.rendering.renderer import Placement, render
from boltseye.datasets.rendering.sensor import Sensor, develop
from boltseye.datasets.rendering.shading import Finish, Lighting
from boltseye.images import write_image
from boltseye.learning.appearance import Appearances, appearances_of
from boltseye.learning.examples import Example
from boltseye.learning.matcher import Matcher
from boltseye.measuring.gauge import Gauge
from boltseye.metrology.camera import Camera
from boltseye.metrology.sheet import RULER_MM
from boltseye.parts.catalogue import Catalogue

MIN_IOU = 0.4
CROP_MARGIN_PX = 8
HANDHELD_SCREWS = [
    ("socket_cap_screw", 16, "zinc"), ("socket_cap_screw", 20, "zinc"), ("socket_cap_screw", 16, "black"),
    ("pan_head_screw", 16, "zinc"), ("countersunk_screw", 20, "zinc"),
]  # fmt: skip

Box = tuple[float, float, float, float]


class Question(NamedTuple):
    name: str
    photo: Path
    box: Box | None = None  # None where the photo shows one part


class Round(NamedTuple):
    photos_by_name: dict[str, list[Path]]
    questions: list[Question]


def mvtec(shared: Path, scratch: Path) -> Iterator[Round]:
    """Up to five crops of each type from half of the photos; each half has its turn."""
    folder = shared / "photos" / "mvtec"
    lines = [json.loads(line) for line in (folder / "truth.jsonl").read_text().splitlines()]
    for taught, asked in ((lines[::2], lines[1::2]), (lines[1::2], lines[::2])):
        crops = defaultdict(list)
        for name, photo, box in _questions(folder, taught):
            if len(crops[name]) < 5:
                left, top = np.maximum(np.round(box[:2]) - CROP_MARGIN_PX, 0).astype(int)
                right, bottom = (np.round(box[:2]) + box[2:] + CROP_MARGIN_PX).astype(int)
                crops[name].append(scratch / f"{photo.stem}-{left}-{top}.png")
                write_image(crops[name][-1], read_image(photo)[top:bottom, left:right])
        yield Round(crops, [one for one in _questions(folder, asked) if one.name in crops])


def _questions(folder: Path, lines: list[dict]) -> list[Question]:
    parts = [(folder / "images" / line["image"], part) for line in lines for part in line["parts"]]
    return [Question(part["label"], photo, part["box"]) for photo, part in parts]


def belt(shared: Path, scratch: Path) -> Iterator[Round]:
    """Eight photos of each of four hex nuts, which differ only in size."""
    photos = sorted((shared / "training" / "belt-nuts").glob("*.jpg"))
    questions = [Question(photo.stem.split("-")[0], photo) for photo in photos]
    for seed in range(3):
        order = np.random.default_rng(seed).permutation(len(questions))
        taught = defaultdict(list)
        for name, photo, _ in (questions[row] for row in order):
            if len(taught[name]) < 8:
                taught[name].append(photo)
        yield Round(taught, [one for one in questions if one.photo not in taught[one.name]])


def close_ups(shared: Path, scratch: Path) -> Iterator[Round]:
    """Two photos of each of six screws; the third is in another light."""
    photos = sorted((shared / "training" / "close-ups").glob("sortscrews-*screw*-[012].jpg"))
    for held_out in "012":
        taught = defaultdict(list)
        for photo in photos:
            if photo.stem[-1] != held_out:
                taught[photo.stem[:-2]].append(photo)
        yield Round(taught, [Question(one.stem[:-2], one) for one in photos if one.stem[-1] == held_out])


def rendered_by_hand(shared: Path, scratch: Path) -> Iterator[Round]:
    """Three renders of each of five M4 screws, from 100 to 180 mm away, in random light."""
    rng = np.random.default_rng(0)
    photos = defaultdict(list)
    for kind, length_mm, finish in HANDHELD_SCREWS * 12:
        spec = Catalogue.standard().find(kind, "M4", length_mm)
        screw = Placement(spec, *rng.uniform(-10, 10, 2), rng.uniform(0, 360), Finish.named(finish))
        tilt_deg, towards_deg = rng.uniform(0, (12, 360))
        camera = Camera.looking_at((640, 480), 1200, rng.uniform(100, 180), (0, 0), tilt_deg, towards_deg)
        paper = np.full((480, 640, 3), 200, np.uint8)
        light, _ = render(camera, [screw], paper, Lighting.random(rng))
        own = photos[f"{kind}-{length_mm}-{finish}"]
        own.append(scratch / f"{kind}-{length_mm}-{finish}-{len(own)}.jpg")
        write_image(own[-1], develop(light, Sensor.random(rng, 0.3), rng))
    questions = [Question(name, photo) for name, own in photos.items() for photo in own]
    for start in range(0, 12, 3):
        taught = {name: own[start : start + 3] for name, own in photos.items()}
        yield Round(taught, [one for one in questions if one.photo not in taught[one.name]])


CASES = {case.__name__: case for case in (mvtec, belt, close_ups, rendered_by_hand)}


class Bench:
    def __init__(self, model: Path | None, gauge: Path | None) -> None:
        self._teacher = Pipeline(model=model, gauge=gauge, settings=Settings(min_score=MIN_SCORE))
        self._pipeline = Pipeline(model=model, gauge=gauge)
        self._gauge = Gauge(self._pipeline.networks[1])
        self._found: dict[Path, list[tuple[Part, Appearances]]] = {}

    def examples(self, photos_by_name: dict[str, list[Path]]) -> list[Example]:
        examples = []
        for name, photos in photos_by_name.items():
            examples += examples_from(self._teacher, name, photos, RULER_MM, warn=lambda message: None)
        return examples

    def appearance(self, question: Question) -> Appearances | None:
        """None if the part is not found."""
        if question.photo not in self._found:
            image = read_image(question.photo)
            parts = self._pipeline.detect(image)
            self._found[question.photo] = [
                (part, appearances_of(self._gauge, image, [part])) for part in parts
            ]
        found = self._found[question.photo]
        if question.box:
            found = sorted(found, key=lambda one: -_iou(one[0].box, question.box))
            found = [one for one in found if _iou(one[0].box, question.box) >= MIN_IOU]
        return found[0][1] if found else None


def _iou(a: Box, b: Box) -> float:
    sides = np.minimum(np.add(a[:2], a[2:]), np.add(b[:2], b[2:])) - np.maximum(a[:2], b[:2])
    shared = sides.clip(0).prod()
    return shared / (a[2] * a[3] + b[2] * b[3] - shared)


def figures(rounds: list[tuple[list[Example], list[tuple[str, Appearances | None]]]]) -> dict[str, float]:
    answers = []
    strangers = []
    for examples, asked in rounds:
        found = [(name, appearance) for name, appearance in asked if appearance]
        names = np.array([name for name, _ in found])
        appearances = Appearances.joined([appearance for _, appearance in found])
        answers += zip(names, Matcher(examples).names_for(appearances), strict=True)
        for name in set(names):
            others = Matcher([example for example in examples if example.name != name])
            strangers += others.names_for(appearances[names == name])
    return {
        "parts": sum(len(asked) for _, asked in rounds),
        "found": len(answers),
        "right": np.mean([said == name for name, said in answers]),
        "wrong": np.mean([said not in (name, None) for name, said in answers]),
        "left alone": np.mean([said is None for said in strangers]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--gauge", type=Path)
    parser.add_argument("--only", choices=CASES)
    arguments = parser.parse_args()
    bench = Bench(arguments.model, arguments.gauge)
    with tempfile.TemporaryDirectory() as scratch:
        for rounds_of in [CASES[arguments.only]] if arguments.only else CASES.values():
            rounds = [
                (bench.examples(taught), [(one.name, bench.appearance(one)) for one in questions])
                for taught, questions in rounds_of(arguments.shared, Path(scratch))
            ]
            print(rounds_of.__name__, *(f"{name} {value:.3g};" for name, value in figures(rounds).items()))


if __name__ == "__main__":
    main()

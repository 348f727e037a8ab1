"""One frame in, its parts out. The only place where the stages meet."""

import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from boltseye.detection.model_files import open_network
from boltseye.detection.network import Network
from boltseye.detection.opening import open_detector
from boltseye.detection.suppression import suppress
from boltseye.errors import UserError
from boltseye.images import as_bgr
from boltseye.learning.examples import Example, Learned
from boltseye.learning.labeller import Labeller
from boltseye.learning.problems import problems_of
from boltseye.measuring.measure import Measurer
from boltseye.measuring.printed import without_print
from boltseye.metrology.calibration import Calibration
from boltseye.orientation import as_stored, displayed_from_stored, orientation_of
from boltseye.parts.catalogue import Catalogue
from boltseye.results import Parts, Picture, load_picture
from boltseye.scene import Part, Scene
from boltseye.text_files import naming
from boltseye.tracking.correction import corrected_for_still
from boltseye.tracking.mounting import Mounting
from boltseye.tracking.stream import Stream
from boltseye.tracking.surroundings import with_clearance

File = str | PathLike[str]
STAGES = ("detector", "decode", "gauge", "measure", "track")


@dataclass(frozen=True)
class Settings:
    min_score: float = 0.5
    max_overlap: float = 0.4  # intersection over union, above which two outlines are one part
    input_px: int = 0  # the longer side that the detector sees; 0 follows the size of the parts
    gripper_radius_mm: float = 3.0  # the room that a part needs on every side to be pickable
    readout_ms: float = 0.0  # of a rolling shutter, from the top row to the bottom; it matters on a belt
    threads: int = 0  # for each network; 0 is one for each core
    obstruction_mm: float = 30.0  # something so wide pauses picking, a gantry's bridge aside; 0 for never
    own_class_height_mm: float = 0.0  # of parts that are no fastener; at 0 they are not pickable

    def __post_init__(self) -> None:
        limits = {
            "min_score": (0, 1),
            "max_overlap": (0, 1),
            "input_px": (64 if self.input_px else 0, 4096),
            "gripper_radius_mm": (0, 100),
            "obstruction_mm": (0, 1000),
            "own_class_height_mm": (0, 50),
            "readout_ms": (-200, 200),  # negative if the picture is flipped
        }
        for name, (low, high) in limits.items():
            if not low <= getattr(self, name) <= high:
                raise UserError(f"{name} must be from {low} to {high}, not {getattr(self, name)}")


class Pipeline:
    """Finds and measures parts. Without a calibration it reports pixels only.

    >>> parts = Pipeline("calibration.json").detect("tray.jpg")
    """

    def __init__(
        self,
        calibration: Calibration | File | None = None,
        *,
        model: Network | File | None = None,
        gauge: Network | File | None = None,
        catalogue: Catalogue | File | None = None,
        learned: Learned | File | None = None,
        settings: Settings | None = None,
    ) -> None:
        self.settings = settings or Settings()
        self.stored_calibration = _loaded(calibration)
        self.calibration = self.stored_calibration  # the printed sheet may correct it
        catalogue = Catalogue.load(Path(catalogue)) if isinstance(catalogue, str | PathLike) else catalogue
        self.catalogue = catalogue or Catalogue.standard()
        self.networks = self._open(model, "detector"), self._open(gauge, "gauge")
        self.detector = open_detector(self.networks[0], self.settings.input_px)
        self._measurer = Measurer.of(
            self.networks[1], self.catalogue, self.calibration, self.detector.provisional
        )
        self._labeller = Labeller(self._measurer.gauge)
        self._measurer.labeller = self._labeller
        self._stream = Stream(self._measurer, self.catalogue)
        if isinstance(learned, str | PathLike):
            from_file = Learned.load(Path(learned))
            with naming(Path(learned)):
                self.learned = from_file
        elif learned:
            self.learned = learned

    @property
    def labels(self) -> tuple[str, ...]:
        """Every label that its parts can carry: the model's, and those that were learnt."""
        from_model = [kind.users_name for kind in self.detector.kinds if kind.users_name]
        return tuple(dict.fromkeys([*from_model, *self.learned.counts]))

    @property
    def learned(self) -> Learned:
        return self._labeller.learned

    @learned.setter
    def learned(self, learned: Learned) -> None:
        self._labeller.use(learned)
        self.drop_tracks()  # they would keep their old labels for seconds

    @property
    def mounting(self) -> Mounting | None:
        """A stream's landmarks. A later pipeline that is given them notices a bump in between."""
        return self._stream.mounting

    @mounting.setter
    def mounting(self, mounting: Mounting | None) -> None:
        self._stream.reset(mounting)

    @property
    def inherited_mounting(self) -> dict[str, Any] | None:
        """The fields of the mounting that its stream began with."""
        return self._stream.inherited

    def detect(self, image: Picture, calibration: Calibration | File | None = None) -> Parts:
        """Every part in a still picture, best first. It is a file, or an 8-bit BGR array as OpenCV has them.

        `calibration` replaces the pipeline's for this one picture.
        """
        path = Path(image).absolute() if isinstance(image, str | PathLike) else None
        return Parts(self._find(load_picture(image), _loaded(calibration) or self.calibration), path)

    def _find(self, image: np.ndarray, calibration: Calibration | None) -> list[Part]:
        if calibration and calibration.needs_turning_back(image):
            return _as_displayed(self._find(as_stored(image), calibration), image)
        image = _checked(image, calibration)
        if calibration:
            calibration = corrected_for_still(calibration, np.asarray(image))
        measurer = self._measurer.under(calibration)
        least_score = measurer.classifier.least_detection_score(self.settings.min_score)
        detections = self.detector.search(image, least_score, self.settings.max_overlap)
        parts = measurer.measure(image, without_print(detections, calibration))
        parts = [part for part in parts if part.score >= self.settings.min_score]
        # Two rough boxes can turn out to be one part.
        outlines = np.array([part.outline for part in parts])
        scores = np.array([part.score for part in parts])
        kept = suppress(outlines, scores, self.settings.max_overlap, fragments=self.detector.provisional)
        parts = _within_calibration([parts[row] for row in kept], calibration)
        if calibration:
            return with_clearance(parts, image, calibration, self.settings.gripper_radius_mm)
        return parts

    def step(self, image: np.ndarray, time_s: float) -> Scene:
        """The next frame of a stream. `time_s` is when its middle row was exposed.

        The scene's `stage_ms` add up to the time that this call took.
        """
        if self.calibration and self.calibration.needs_turning_back(image):
            stored = self.step(as_stored(image), time_s)
            return replace(stored, parts=tuple(_as_displayed(stored.parts, image)))
        if not math.isfinite(time_s):
            raise UserError(f"a frame's time must be a number of seconds, not {time_s}")
        start_s = time.perf_counter()
        image = _checked(image, self.calibration)
        scene = self._stream.unchanged(image, time_s, self.settings)
        stages_s = dict.fromkeys(STAGES, 0.0)
        if scene is None:
            scene = self._track(image, time_s, stages_s)
        else:
            self.detector.skip_frame()
        parts = tuple(_within_calibration(scene.parts, self.calibration))
        stages_s["track"] = time.perf_counter() - start_s - sum(stages_s.values())
        stage_ms = {stage: 1000 * spent_s for stage, spent_s in stages_s.items()}
        return replace(scene, parts=parts, stage_ms=stage_ms)

    def _track(self, image: np.ndarray, time_s: float, stages_s: dict[str, float]) -> Scene:
        """It notes in `stages_s` what the stages before "track" took."""
        self.calibration = self._stream.check_calibration(image, time_s)
        busy_s = [network.busy_s for network in self.networks]
        start_s = time.perf_counter()
        least_score = self._measurer.classifier.least_detection_score(self.settings.min_score)
        detections = self.detector.detect(image, least_score, self.settings.max_overlap)
        detections = without_print(detections, self.calibration)
        detecting_s = time.perf_counter() - start_s

        scene = self._stream.track(image, time_s, detections, self.settings)

        detector_s, gauge_s = (net.busy_s - was_s for net, was_s in zip(self.networks, busy_s, strict=True))
        stages_s["detector"] = detector_s
        stages_s["decode"] = detecting_s - detector_s
        stages_s["gauge"] = gauge_s
        stages_s["measure"] = self._stream.looking_s - gauge_s
        return scene

    def learn(self, name: str, image: Picture, part: Part) -> None:
        """Take a part that was found in this picture as one more example of `name`."""
        self.learned = self.learned.with_examples([self.example_of(name, image, part)])

    def forget(self, name: str) -> None:
        self.learned = self.learned.without(name)

    def example_of(self, name: str, image: Picture, part: Part) -> Example:
        return self._labeller.example_of(name, as_bgr(load_picture(image)), part)

    def learning_problems(self) -> list[str]:
        """Sentences about names that need more examples, or that cannot be told apart."""
        return problems_of(self.learned)

    def reset(self) -> None:
        """Start afresh, with the picture as it is now. Track ids are not used again."""
        self._stream.reset()

    def drop_tracks(self) -> None:
        """As `reset`, but a camera that was seen to move stays paused."""
        if self._stream.tracker is not None:
            self._stream.tracker.drop_tracks()

    def recalibrated(self, calibration: Calibration | None) -> "Pipeline":
        """The same under another calibration. Track ids go on counting: a machine may still hold old ones."""
        detector, gauge = self.networks
        other = Pipeline(
            calibration, model=detector, gauge=gauge, catalogue=self.catalogue, settings=self.settings
        )
        other.learned = self.learned
        other._stream.succeed(self._stream)
        return other

    def _open(self, model: Network | File | None, role: str) -> Network:
        if model is not None and not isinstance(model, str | PathLike):
            return model
        return open_network(Path(model) if model else None, role, self.settings.threads)


def _loaded(calibration: Calibration | File | None) -> Calibration | None:
    return Calibration.load(Path(calibration)) if isinstance(calibration, str | PathLike) else calibration


def _checked(image: np.ndarray, calibration: Calibration | None) -> np.ndarray:
    image = as_bgr(image)
    if calibration:
        calibration.require_size((image.shape[1], image.shape[0]))
    return image


def _within_calibration(parts: Sequence[Part], calibration: Calibration | None) -> list[Part]:
    """Off the sheet, or where no photo of the board reached, a part keeps only its pixels."""
    if calibration is None or calibration.covered_px is None:
        return list(parts)
    covered = calibration.covers([part.outline[:2] for part in parts])
    return [part if covered[row] else part.unmeasured() for row, part in enumerate(parts)]


def _as_displayed(parts: Iterable[Part], image: np.ndarray) -> list[Part]:
    """Parts that were found in the stored pixels, with their boxes where a viewer shows them."""
    turn = displayed_from_stored(orientation_of(image), (image.shape[1], image.shape[0]))
    return [part.moved(turn) for part in parts]

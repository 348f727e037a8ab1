"""Finding parts of any size, with a network that knows parts from about 10 to 100 pixels wide.

The picture is shown to it at several levels, each twice the size of the one below:

    level   longer side   looked at
     +2        2560       if level +1 finds small or crowded parts, or none does; in a large photo, always
     +1        1280       likewise, after level 0
      0         640       always
     -1         320       if a part is too large for level 0 and small for level -2
     -2         160       always: it costs a sixteenth of level 0
     -3          80       if a part is too large for level -2, or none has been found

A stream keeps to the levels that found its parts, and searches again only now and then.
"""

import numpy as np

from boltseye.detection.detections import Detections
from boltseye.detection.suppression import suppress
from boltseye.detection.yolo import YoloDetector

# Widths of parts, in the pixels of the level that sees them.
SMALL_PX = 14  # a narrower part is better seen one level up
CROWD_PX = 24  # in a crowd, so is one narrower than this
LARGE_PX = 56  # a wider one may be taken from a lower level
TOO_LARGE_PX = 72  # a wider one has to be
LONG_SCREW = 7  # a screw longer than so many widths counts as wider, or its ends would be out of reach

FAINT_SCORE = 0.3
SURE_SCORE = 0.55
CLEAR_SCORE = 0.7
FEWEST_IN_CROWD = 8
FEWEST_TO_ENLARGE = 30  # a picture past its own size; a rough surface gives a dozen faint detections
SMALL_SHARE = 0.2  # of the parts: so many must be small, to be worth four times the work
COARSE_LEVEL = -2
LOWEST_LEVEL = -3
# Zooms, in the network's pixels for each pixel of the picture.
MAX_ZOOM = 2.6
FULL_ZOOM = 0.95  # from here on, enlarging a small part shows nothing new
BLIND_ZOOM = 0.7  # below this, a picture in which nothing is found may still hold parts of 12 pixels
SCOUT_ZOOM = 0.4  # below this, it may hold them beside larger ones

SEARCH_EVERY_FRAMES = 60
PATIENCE_FRAMES = 15  # after a search that changed nothing


class Levels:
    """What the detector finds in one picture at each level. Each is worked out once, when first asked for."""

    def __init__(self, yolo: YoloDetector, image: np.ndarray, min_score: float, max_overlap: float) -> None:
        self._yolo = yolo
        self._image = image
        self._min_score = min_score
        self._max_overlap = max_overlap
        self._found: dict[int, Detections] = {}
        self._usual = yolo.letterbox_for(image)
        self._reduced: np.ndarray | None = None

    def zoom(self, level: int) -> float:
        return 2.0**level * max(self._usual.scaled_size) / max(self._usual.image_size)

    def at(self, level: int) -> Detections:
        if level not in self._found:
            self._found[level] = self._detect(level)
        return self._found[level]

    def widths_px(self, level: int) -> np.ndarray:
        """In the level's own pixels. A washer seen obliquely is as wide as its shorter side."""
        lengths_px, widths_px = self.at(level).outlines[:, 2:4].T * self.zoom(level)
        return np.maximum(np.minimum(lengths_px, widths_px), np.maximum(lengths_px, widths_px) / LONG_SCREW)

    def sure_widths_px(self, level: int) -> np.ndarray:
        return self.widths_px(level)[self.at(level).scores > SURE_SCORE]

    def has_parts(self, *levels: int) -> bool:
        return any((self.at(level).scores > SURE_SCORE).any() for level in levels)

    def has_small_parts(self, level: int) -> bool:
        is_small = self.sure_widths_px(level) < SMALL_PX
        return bool(is_small.sum() > SMALL_SHARE * len(is_small))

    def has_faint_crowd(self, level: int) -> bool:
        """Packed closely, even parts that are not small begin to look like a pattern."""
        found = self.at(level)
        counts = found.scores >= FAINT_SCORE  # a lower threshold must not change the choice of level
        is_faint = counts & (found.scores < CLEAR_SCORE) & (self.widths_px(level) < CROWD_PX)
        fewest = FEWEST_IN_CROWD if self.zoom(level) < FULL_ZOOM else FEWEST_TO_ENLARGE
        return bool(is_faint.sum() > max(SMALL_SHARE * counts.sum(), fewest))

    def needs_finer(self, level: int) -> bool:
        has_lost_detail = self.zoom(level) < FULL_ZOOM and self.has_small_parts(level)
        return has_lost_detail or self.has_faint_crowd(level)

    def is_better(self, level: int) -> bool:
        """Than the level below. Enlarged, small parts become clear, while a surface's specks stay faint."""
        found = self.at(level)
        scores = found.scores[(found.scores > SURE_SCORE) & (self.widths_px(level) < 2 * CROWD_PX)]
        return bool((scores > CLEAR_SCORE).sum() > len(scores) / 2)

    def has_too_large_parts(self, level: int) -> bool:
        return bool((self.sure_widths_px(level) > TOO_LARGE_PX).any())

    def added_by(self, level: int, finer_level: int) -> Detections:
        """The parts of a level that are large for the next finer one in use; or all, if that one has none."""
        found = self.at(level)
        if not self.has_parts(finer_level):
            return found
        return found[self.widths_px(level) * 2 ** (finer_level - level) > LARGE_PX]

    def is_worth_adding(self, level: int, finer_level: int) -> bool:
        """Not if the finer level finds the same parts more surely, since a level costs a pass on the NPU."""
        added = self.added_by(level, finer_level)
        added = added[added.scores > SURE_SCORE]
        if not len(added) or self.has_too_large_parts(finer_level):
            return len(added) > 0
        both = added.joined([self.at(finer_level)])
        kept = suppress(both.outlines, both.scores, self._max_overlap, fragments=True)
        return bool((kept < len(added)).any())

    def merged(self, levels: list[int]) -> Detections:
        """`levels` go from fine to coarse."""
        found = self.at(levels[0])
        if len(levels) > 1:
            found = found.joined([self.added_by(*pair) for pair in zip(levels[1:], levels, strict=False)])
            found = found[suppress(found.outlines, found.scores, self._max_overlap, fragments=True)]
        return found[found.scores >= self._min_score]

    def _detect(self, level: int) -> Detections:
        min_score = min(self._min_score, FAINT_SCORE)
        if level > 0:
            return self._yolo.detect_in_tiles(self._image, self.zoom(level), min_score, self._max_overlap)
        if self._reduced is None:  # shrinking a large photo takes longer than the network does
            self._reduced = self._usual.scale(self._image)
        letterbox = self._yolo.letterbox_for(self._image, self.zoom(level))
        return self._yolo.detect_in(letterbox.apply(self._reduced), letterbox, min_score, self._max_overlap)


class ScaleSearch:
    """Our YOLO as a Detector. Unless it may `enlarge`, it keeps to its input size and those below."""

    provisional = True  # it is trained to miss nothing, and the gauge to reject its false alarms

    def __init__(self, yolo: YoloDetector, enlarge: bool = True) -> None:
        self.kinds = yolo.kinds
        self._yolo = yolo
        self._enlarge = enlarge
        self._stream_shape: tuple[int, ...] = ()
        self._stream_levels = [0]
        self._frames_since_search = 0
        self._patience_frames = 0
        self._had_parts = False

    def search(self, image: np.ndarray, min_score: float, max_overlap: float) -> Detections:
        levels = Levels(self._yolo, image, min_score, max_overlap)
        return levels.merged(self._choose(levels))

    def detect(self, image: np.ndarray, min_score: float, max_overlap: float) -> Detections:
        levels = Levels(self._yolo, image, min_score, max_overlap)
        self._frames_since_search += 1
        if image.shape != self._stream_shape or self._is_search_due(levels):
            chosen = self._choose(levels)
            self._patience_frames = PATIENCE_FRAMES if chosen == self._stream_levels else 0
            self._stream_shape = image.shape
            self._stream_levels = chosen
            self._frames_since_search = 0
        found = levels.merged(self._stream_levels)
        self._had_parts = bool((found.scores > SURE_SCORE).any())
        return found

    def skip_frame(self) -> None:
        self._frames_since_search += 1

    def _is_search_due(self, levels: Levels) -> bool:
        if self._frames_since_search >= SEARCH_EVERY_FRAMES:
            return True
        if self._had_parts and not levels.has_parts(*self._stream_levels):
            return True
        if self._frames_since_search < self._patience_frames:
            return False
        finest = self._stream_levels[0]
        if self._may_look_at(levels, finest + 1) and levels.needs_finer(finest):
            return True
        return levels.has_too_large_parts(self._stream_levels[-1])

    def _choose(self, levels: Levels) -> list[int]:
        """The levels that are worth merging, from fine to coarse."""
        finest = self._finest(levels)
        coarser = [*range(finest - 1, -1, -1), COARSE_LEVEL]
        coarse_widths_px = levels.sure_widths_px(COARSE_LEVEL)
        is_between = (coarse_widths_px > LARGE_PX / 4) & (coarse_widths_px < LARGE_PX / 2)
        if is_between.any() or levels.has_too_large_parts(0):
            coarser.insert(-1, -1)
        if levels.has_too_large_parts(COARSE_LEVEL) or not levels.has_parts(0, COARSE_LEVEL):
            coarser.append(LOWEST_LEVEL)

        chosen = [finest]
        for level in coarser:
            if levels.is_worth_adding(level, chosen[-1]):
                chosen.append(level)
        return chosen

    def _finest(self, levels: Levels) -> int:
        finest = 0
        level = 0
        while self._may_look_at(levels, level + 1):
            is_blind = levels.zoom(level) < BLIND_ZOOM and not levels.has_parts(
                *range(level + 1), COARSE_LEVEL
            )
            is_scouting = levels.zoom(level) < SCOUT_ZOOM
            if not (is_blind or is_scouting or levels.needs_finer(level)):
                break
            level += 1
            if levels.is_better(level):
                finest = level
        return finest

    def _may_look_at(self, levels: Levels, level: int) -> bool:
        return self._enlarge and levels.zoom(level) <= MAX_ZOOM

"""Which tracks get a second look, and what is made of it."""

import math
from typing import Any

import numpy as np

from boltseye.scene import Part
from boltseye.tracking.cover import Surface
from boltseye.tracking.evidence import Evidence, Look
from boltseye.tracking.frame import Frame
from boltseye.tracking.tracks import MEMORY_S

Row = Any  # of the table of tracks; writing to it writes to the table

PAUSE_S = 0.09  # between two rounds of looks: they are far cheaper together than one by one
REFRESH_S = 1.5  # between looks at a part to which nothing seems to happen
SHIFTED_GRAINS = 3.0  # from one look to the next, and the part has been moved


def due_rows(tracks: np.ndarray, frame: Frame, surface: Surface) -> np.ndarray:
    """Those that are new, doubted or unsettled, and a few that have gone longest without a look."""
    seen = tracks["row"] >= 0
    whole = seen & tracks["whole"]
    due = (seen & tracks["doubted"]) | (whole & frame.real(tracks) & ~tracks["settled"])
    ages_s = (frame.time_s - tracks["looked_s"]) * (whole & ~due)
    # A refresh waits a while for company.
    if ages_s.max(initial=0) > REFRESH_S * (1 if due.any() else 1.3):
        oldest = ages_s.argsort()[
            -max(3, math.ceil(len(tracks) * max(frame.elapsed_s, PAUSE_S) / REFRESH_S)) :
        ]
        due[oldest[ages_s[oldest] > REFRESH_S / 2]] = True
    if len(rows := np.flatnonzero(whole & (due | np.isfinite(tracks["covered_s"])))):
        due[rows] = _mind_cover(tracks, rows, due[rows], frame, surface)
    return np.flatnonzero(due)


def take_looks(tracks: np.ndarray, rows: np.ndarray, parts: list[Part], frame: Frame) -> None:
    found, travels = frame.detections, frame.travel_at(tracks)
    for row, part in zip(rows.tolist(), parts, strict=True):
        track = tracks[row]
        chances = found.kind_probabilities[track["row"]]
        track["looked_s"], track["looked"] = frame.time_s, track["outline"]
        track["looked_heading_deg"] = found.headings_deg[track["row"]]
        track["looked_kind"], track["looked_chance"] = chances.argmax(), chances.max()
        if track["doubted"]:
            track["height"] = part.height_mm or 0
            track["anchor"] = frame.view.under(frame.points[track["row"]], track["height"]) - travels[row]
        point = complex(*part.outline[:2]) if part.x_mm is None else complex(part.x_mm, part.y_mm or 0)
        _take_verdict(track, _weigh(track, Look(part, point - complex(travels[row]), frame.time_s), frame))


def _mind_cover(
    tracks: np.ndarray, rows: np.ndarray, due: np.ndarray, frame: Frame, surface: Surface
) -> np.ndarray:
    """Half a part misleads: a confirmed track keeps what it knows until the cover has gone."""
    covered = surface.is_covered_beside(frame.image, tracks["outline"][rows])
    since_s, confirmed = tracks["covered_s"][rows], tracks["confirmed"][rows]
    freed = np.isfinite(since_s) & ~covered & ~confirmed
    tracks["tainted"][rows[freed]] = True
    since_s = tracks["covered_s"][rows] = np.where(covered, np.minimum(since_s, frame.time_s), np.inf)
    return (due | freed) & ~(covered & confirmed & (frame.time_s - since_s < MEMORY_S))


def _weigh(track: Row, look: Look, frame: Frame) -> Evidence:
    """Add the look to the track's evidence, or start over from it if the part was moved or swapped."""
    evidence = track["evidence"]
    if not track["tainted"] and look.part.whole and evidence.part.whole:
        relabelled = track["confirmed"] and track["doubted"] and not evidence.has_label_of(look.part)
        # If the detector saw nothing happen, a look that differs is more likely wrong than news.
        if not evidence.has_shape_of(look.part, slack=1 if track["doubted"] else 3):
            if track["confirmed"]:
                track["id"] = 0  # another part, so another id
        elif not relabelled and evidence.has_pose_of(look, SHIFTED_GRAINS * frame.view.grain):
            evidence.add(look)
            return evidence
    track["confirmed"] = track["tainted"] = False
    track["covered_s"] = max(track["covered_s"], look.time_s)
    return Evidence(look)


def _take_verdict(track: Row, evidence: Evidence) -> None:
    part = evidence.part
    track["evidence"], track["place"], track["score"] = evidence, evidence.place, part.score
    track["settled"], track["sized"], track["doubted"] = evidence.settled, part.size is not None, False
    track["period_deg"] = part.kind.period_deg or np.nan
    sides = part.footprint_mm or part.outline[2:4]
    heading_deg = part.heading_deg if part.footprint_mm else -part.outline[4]  # pixel rows count downwards
    track["sides"], track["heading_deg"] = (max(sides), 0) if heading_deg is None else (sides, heading_deg)

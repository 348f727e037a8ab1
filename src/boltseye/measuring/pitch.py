"""A screw's thread pitch: the strongest period in the brightness along its shank."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.fft import next_fast_len, rfft

from boltseye.measuring.sampling import sample_lines
from boltseye.measuring.solids import Solids, cross, unit
from boltseye.metrology.camera import Camera

# Lines along the shank, by their distance from its axis as seen, in radii. Backlit, only the outer two show.
LINES = np.array([-0.9, -0.6, -0.3, 0, 0.3, 0.6, 0.9])
MAX_SPAN = 7  # diameters, back from the tip: a long bolt has a thread only there
END_CLEARANCE = 0.15  # diameters, from the head and from the tip
SAMPLE_RANGE = (32, 256)  # along each line
PITCH_RANGE = (0.07, 0.3)  # in diameters, from M20x1.5 to beyond #6-32
POINTED_PITCH_RANGE = (0.28, 0.9)  # a sharp thread has strong overtones, which must lie outside it
MIN_PITCH_PX = 2.3  # a finer thread is blurred away, or aliased into a coarser one
MIN_DIAMETER_PX = 15  # on a thinner shank, the usual pitch is that fine
MIN_PERIODS = 3.5
MIN_CLARITY = 8.0  # the peak's power, over the median of the others
OVERTONE_SHARE = 0.1  # a peak is an overtone if there is this much of its power at half its frequency
SIGMA_FLOOR = 0.008  # relative
SIGMA_PERIODS = 0.12  # the error in counting the periods


class Pitch(NamedTuple):
    mm: float
    sigma: float  # relative


def measure_pitches(
    image: np.ndarray, camera: Camera, solids: Solids, wanted: np.ndarray
) -> list[Pitch | None]:
    """For each solid: None, unless it is `wanted`, lies on its side and clearly shows a thread."""
    pitches: list[Pitch | None] = [None] * len(wanted)
    _, diameters_mm, heads_mm = solids.sizes_mm.T
    spans_mm = np.minimum(
        solids.axes_mm - heads_mm - 2 * END_CLEARANCE * diameters_mm, MAX_SPAN * diameters_mm
    )
    ranges_mm = np.linalg.norm(solids.ends_mm[:, 1] - camera.position_mm, axis=1)
    thick_enough = diameters_mm * camera.matrix[0, 0] / ranges_mm > MIN_DIAMETER_PX
    lying = np.array([kind.lies_down for kind in solids.kinds]) & (spans_mm > diameters_mm / 2)
    rows = np.flatnonzero(wanted & lying & thick_enough)
    if not len(rows):
        return pitches

    starts_px, stops_px = _lines_px(camera, solids[rows], spans_mm[rows])
    spans_px = np.linalg.norm(stops_px - starts_px, axis=-1).mean(axis=1)
    samples = next_fast_len(int(np.clip(spans_px.max(), *SAMPLE_RANGE)), real=True)
    spectra = _spectra(image, starts_px, stops_px, samples)
    for row, spectrum, span_px in zip(rows.tolist(), spectra, spans_px.tolist(), strict=True):
        span = spans_mm[row] / diameters_mm[row]
        finest, coarsest = POINTED_PITCH_RANGE if solids.kinds[row].pointed else PITCH_RANGE
        fewest = max(span / coarsest, MIN_PERIODS)
        most = min(span / finest, span_px / MIN_PITCH_PX)
        periods = _count_periods(spectrum, fewest, most)
        if periods:
            pitches[row] = Pitch(spans_mm.item(row) / periods, SIGMA_FLOOR + SIGMA_PERIODS / periods)
    return pitches


def _lines_px(camera: Camera, screws: Solids, spans_mm: np.ndarray) -> np.ndarray:
    """(2, N, LINES, 2) where each line starts and stops. They lie on the shank's near side."""
    heads_mm, tips_mm = screws.ends_mm.transpose(1, 0, 2)
    diameters_mm = screws.sizes_mm[:, 1:2]
    axes = (tips_mm - heads_mm) / screws.axes_mm[:, None]
    stops_mm = tips_mm - END_CLEARANCE * diameters_mm * axes
    starts_mm = stops_mm - spans_mm[:, None] * axes
    across = unit(cross(axes, camera.position_mm - (starts_mm + stops_mm) / 2))
    nearer = cross(across, axes)
    outwards = (
        LINES[:, None] * across[:, None] + np.sqrt(LINES.max() ** 2 - LINES[:, None] ** 2) * nearer[:, None]
    )
    return camera.project(np.stack([starts_mm, stops_mm])[:, :, None] + diameters_mm[:, None] / 2 * outwards)


def _spectra(image: np.ndarray, starts_px: np.ndarray, stops_px: np.ndarray, samples: int) -> np.ndarray:
    """(N, bins) the power of all lines together. Bin k is k / 2 periods along the line."""
    shares = (np.arange(samples, dtype=np.float32) + 0.5) / samples
    colours = sample_lines(image, starts_px, stops_px, shares)
    greys = cv2.cvtColor(colours.reshape(-1, samples, 3), cv2.COLOR_BGR2GRAY)
    # Slopes, since shadows and highlights vary slowly. The window keeps the ends from leaking into the rest.
    slopes = np.diff(greys.astype(np.float32)) * np.hanning(samples - 1).astype(np.float32)
    powers = np.abs(rfft(slopes, 2 * samples)) ** 2
    powers /= np.sqrt(
        powers.mean(axis=1, keepdims=True) + 1
    )  # one glinting line is not to outvote the others
    return powers.reshape(len(starts_px), len(LINES), -1).sum(axis=1)


def _count_periods(spectrum: np.ndarray, fewest: float, most: float) -> float | None:
    """None if no number of periods in this range stands out."""
    low = int(2 * fewest)
    high = min(int(2 * most) + 1, len(spectrum) - 1)
    if high - low < 8:
        return None
    background = np.sort(spectrum[low:high])[(high - low) // 2]
    peak = low + int(spectrum[low:high].argmax())
    # Both flanks of a thread can shine, which doubles the frequency.
    half = peak // 2 - 1 + int(spectrum[peak // 2 - 1 : peak // 2 + 2].argmax())
    if half >= low and spectrum[half] > max(OVERTONE_SHARE * spectrum[peak], 3 * background):
        found = half
    else:
        found = peak
    before, top, after = np.log(spectrum[found - 1 : found + 2] + 1e-9).tolist()
    if spectrum[peak] <= MIN_CLARITY * background or top <= max(before, after):
        return None
    return (found + (before - after) / (2 * (before - 2 * top + after))) / 2

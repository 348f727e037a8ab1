"""The reports' figures, each as SVG and PDF."""

import io
import logging
import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, ParamSpec

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from boltseye.lab.intervals import Estimate
from boltseye.lab.precision import RECALLS

CHINESE_FONTS = ("Microsoft YaHei", "PingFang SC", "Hiragino Sans GB", "Noto Sans CJK SC", "Noto Sans CJK JP")
STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.alpha": 0.3,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    "pdf.fonttype": 42,  # journals refuse Type 3
    "svg.hashsalt": "boltseye",
    "text.parse_math": False,  # a user's dollar sign is no formula
}
MARKERS = "osD^v<>P"
Arguments = ParamSpec("Arguments")


def saved(draw: Callable[Arguments, Figure]) -> Callable[Arguments, dict[str, bytes]]:
    """Draws in our style, and gives the files by format. With no date, equal data give equal files."""

    @wraps(draw)
    def save(*args: Arguments.args, **kwargs: Arguments.kwargs) -> dict[str, bytes]:
        installed = font_manager.get_font_names()
        fonts = ["DejaVu Sans", *(font for font in CHINESE_FONTS if font in installed)]
        logging.getLogger("fontTools").setLevel(logging.ERROR)
        with matplotlib.rc_context({**STYLE, "font.family": fonts}), warnings.catch_warnings(action="ignore"):
            figure, files = draw(*args, **kwargs), {}
            for suffix, date in (("svg", "Date"), ("pdf", "CreationDate")):
                figure.savefig(file := io.BytesIO(), format=suffix, metadata={date: None})
                files[suffix] = file.getvalue()
        return files

    return save


@saved
def precision_curves(panels: Mapping[str, Mapping[str, np.ndarray]]) -> Figure:
    figure = Figure((4.2 * len(panels) + 2, 3.6))
    for axes, (title, curves) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
    ):
        lines = [axes.plot(RECALLS, curve[0], linewidth=1)[0] for curve in curves.values()]
        lines += axes.plot(
            RECALLS, np.mean([curve[0] for curve in curves.values()], axis=0), "k", linewidth=2
        )
        axes.set(title=title, xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.02))
        axes.grid()
    figure.legend(lines[-16:], [*curves, "mean"][-16:], loc="outside right center")
    return figure


@saved
def confusion(names: Sequence[str], counts: np.ndarray) -> Figure:
    side = min(2.6 + 0.32 * len(names), 14)
    axes = (figure := Figure((side, side))).subplots()
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.pcolormesh(np.arange(len(names)), np.arange(len(names)), shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(counts):
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, counts[row, column], ha="center", va="center", color=colour)
    axes.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="Found as", ylabel="Labelled as", aspect=1)
    axes.invert_yaxis()
    return figure


@saved
def error_shares(errors: Mapping[str, Sequence[float]]) -> Figure:
    """For each error, the share of parts within it. The worst 2% may lie off the axis."""
    figure = Figure((3.2 * len(errors), 2.8))
    for axes, (caption, values) in zip(
        figure.subplots(1, len(errors), squeeze=False)[0], errors.items(), strict=True
    ):
        axes.ecdf(values)
        axes.set(xlabel=caption, ylabel="Share within", xlim=(0, 1.2 * np.percentile(values, 98) + 1e-3))
        axes.grid()
    return figure


@saved
def effects(factor: str, levels: Sequence[str], panels: Mapping[str, Mapping[str, list[Estimate]]]) -> Figure:
    """A panel for each metric, and in it a line for each series, with an estimate for each level."""
    columns = 2 if len(panels) == 4 else min(len(panels), 3)
    rows = math.ceil(len(panels) / columns)
    figure = Figure((3.3 * columns + 0.6, 2.6 * rows + 0.3))
    for number, (caption, series) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(rows, columns, number, xlabel=factor, title=caption)
        places, joined = _lay_out(axes, levels)
        for at, (name, estimates) in enumerate(series.items()):
            values, lows, highs = np.array(estimates).T
            style = MARKERS[at % len(MARKERS)] + "-" * joined
            aside = 0 if joined else 0.5 * (at + 0.5) / len(series) - 0.25
            reaches = np.abs([values - lows, highs - values])
            axes.errorbar(places + aside, values, reaches, fmt=style, capsize=2.5, markersize=4, label=name)
        axes.grid()
    if len(series) > 1:
        figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


def _lay_out(axes: Axes, levels: Sequence[str]) -> tuple[np.ndarray, bool]:
    """Numbers are joined by lines, and lie at their values unless their labels would then collide."""
    try:
        values = np.array(levels, float)
    except ValueError:
        axes.set_xticks(range(len(levels)), levels, rotation=30, ha="right", rotation_mode="anchor")
        return np.arange(len(levels)), False
    roomy = np.diff(values).min(initial=np.inf) >= np.ptp(values) / 12
    places = values if roomy else np.arange(len(levels))
    step = math.ceil(len(levels) / 10)
    axes.set_xticks(places[::step], levels[::step])
    return places, True

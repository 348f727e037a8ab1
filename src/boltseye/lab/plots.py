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
from matplotlib.transforms import offset_copy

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
ASIDE_PT = 5  # between the series at one level
MOST_ASIDE_PT = 36  # for all of them together
LOG_AXIS_RATIO = 10  # of the largest level to the smallest
MOST_TICK_NAMES = 9
UNITS = {  # by the end of a setting's name
    "_mm_per_s": "mm/s", "_per_s": "1/s", "_mm": "mm", "_px": "px", "_deg": "deg", "_ms": "ms", "_s": "s",
    "baud": "bit/s", "noise": "grey levels", "light": "times the normal",
}  # fmt: skip
Arguments = ParamSpec("Arguments")


def saved(draw: Callable[Arguments, Figure]) -> Callable[Arguments, dict[str, bytes]]:
    """Draws in our style, and gives the files by format. With no date, equal data give equal files."""

    @wraps(draw)
    def save(*args: Arguments.args, **kwargs: Arguments.kwargs) -> dict[str, bytes]:
        installed = font_manager.get_font_names()
        fonts = ["DejaVu Sans", *(font for font in CHINESE_FONTS if font in installed)]
        logging.getLogger("fontTools").setLevel(logging.ERROR)
        with matplotlib.rc_context({**STYLE, "font.family": fonts}), warnings.catch_warnings(action="ignore"):
            figure = draw(*args, **kwargs)
            files = {}
            for suffix, date in (("svg", "Date"), ("pdf", "CreationDate")):
                file = io.BytesIO()
                figure.savefig(file, format=suffix, metadata={date: None})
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
    figure = Figure((side, side))
    axes = figure.subplots()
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
        axes = figure.add_subplot(rows, columns, number, xlabel=_with_unit(factor), title=caption)
        places, joined = _lay_out(axes, levels)
        order = np.argsort(places)
        for at, (name, estimates) in enumerate(series.items()):
            values, lows, highs = np.array(estimates)[order].T
            reaches = np.abs([values - lows, highs - values])
            style = MARKERS[at % len(MARKERS)] + "-" * joined
            bars = axes.errorbar(
                places[order], values, reaches, fmt=style, capsize=2, markersize=4, label=name
            )
            # Series stand side by side. The shift is on the paper, so it works on any kind of axis.
            aside_pt = (at - (len(series) - 1) / 2) * min(ASIDE_PT, MOST_ASIDE_PT / len(series))
            for artist in bars.get_children():
                artist.set_transform(offset_copy(axes.transData, figure, aside_pt, units="points"))
        axes.margins(x=0.12)
        axes.grid()
    if len(series) > 1:
        figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


def _with_unit(factor: str) -> str:
    for ending, unit in UNITS.items():
        if factor.endswith(ending):
            return f"{factor.removesuffix(ending) if ending.startswith('_') else factor} ({unit})"
    return factor


def _lay_out(axes: Axes, levels: Sequence[str]) -> tuple[np.ndarray, bool]:
    """Where each level lies, and whether lines join them. Numbers lie at their values."""
    try:
        values = np.array(levels, float)
    except ValueError:
        values = np.array([np.nan])
    if not np.isfinite(values).all():
        axes.set_xticks(range(len(levels)), levels, rotation=30, ha="right", rotation_mode="anchor")
        return np.arange(len(levels)), False

    positive = values[values > 0]
    if values.min() >= 0 and len(positive) > 1 and positive.max() >= LOG_AXIS_RATIO * positive.min():
        if values.min() > 0:
            axes.set_xscale("log")
        else:
            axes.set_xscale(
                "symlog", linthresh=positive.min(), linscale=0.5
            )  # linear from 0 to the next level
        axes.set_xlabel(f"{axes.get_xlabel()}, log scale")
        axes.minorticks_off()

    # Every level gets a tick, and a name where there is room.
    along = axes.xaxis.get_transform().transform(values)
    names = [""] * len(levels)
    last_named = -np.inf
    for at in np.argsort(along):
        if along[at] - last_named >= np.ptp(along) / MOST_TICK_NAMES:
            names[at] = levels[at]
            last_named = along[at]
    axes.set_xticks(values, names)
    return values, True

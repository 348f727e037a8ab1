"""Joins a port to what a pipeline can report: its kinds, labels and sizes."""

from collections.abc import Callable
from pathlib import Path

from boltseye.link.bin_table import load_bins
from boltseye.link.session import Session
from boltseye.live.line import Line, Port
from boltseye.live.words import describe_event
from boltseye.pipeline import Pipeline


def open_line(
    port: Port, mode: str, pipeline: Pipeline, bins: Path | None, tell: Callable[[str], None]
) -> Line:
    """`tell` gets each of the line's events in words."""
    own_sizes = pipeline.catalogue.own_sizes
    session = Session(mode, port.baud, own_sizes=own_sizes)
    line = Line(
        port, session, lambda event: tell(describe_event(event, pipeline.labels, session.mode.two_way))
    )
    if bins:
        line.set_bins(load_bins(bins, pipeline.detector.kinds, pipeline.labels, own_sizes))
    return line

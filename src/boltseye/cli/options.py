"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

from boltseye.pipeline import Settings

DEFAULTS = Settings()

CalibrationFile = Annotated[
    Path | None, Option("--calibration", help="From `boltseye calibrate`; gives millimetres.")
]
MmPerPx = Annotated[float | None, Option(min=0.001, max=100, help="A plain scale, instead of a calibration.")]
RulerMm = Annotated[
    float | None, Option(help="How long the printed sheet's ruler really is. It should be 150 mm.")
]
ModelFile = Annotated[
    Path | None,
    Option("--model", help="A detector as ONNX, or a training run's folder. It may be a stock YOLO."),
]
GaugeFile = Annotated[Path | None, Option("--gauge", help="A second-look network that you trained.")]
PartsFile = Annotated[Path | None, Option("--parts", help="A TOML list of the parts that you stock.")]
LearnedFile = Annotated[
    Path | None, Option("--learned", help="From `boltseye learn`; gives your own labels.")
]
BinsFile = Annotated[Path | None, Option("--bins", help="A TOML table of which parts go to which bin.")]
MinScore = Annotated[float, Option("--score", min=0, max=1, help="Report parts that score at least this.")]
MaxOverlap = Annotated[
    float, Option("--overlap", min=0, max=1, help="Outlines that overlap more are one part.")
]
InputPx = Annotated[
    int, Option("--input-size", help="The longer side that the detector sees; 0 follows the parts' size.")
]

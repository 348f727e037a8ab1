"""`boltseye export`: models for other runtimes, and for the MaixCAM2's NPU."""

import re
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from boltseye.cli.progress import busy
from boltseye.datasets.reading import parse_classes, read_dataset
from boltseye.deploy import pulsar2
from boltseye.deploy.export import find_models, write_kit, write_plain
from boltseye.detection.letterbox import STRIDE_PX
from boltseye.errors import UserError
from boltseye.files import new_folder, write_atomically
from boltseye.images import find_images
from boltseye.lab.int8_cost import measure_cost
from boltseye.metrology.calibration import Calibration

SIDES_PX = range(2 * STRIDE_PX, 2049, STRIDE_PX)


class ExportTarget(StrEnum):
    ONNX = "onnx"
    MAIXCAM2 = "maixcam2"


def command(
    models: Annotated[
        list[Path] | None, Argument(help="Training runs or ONNX files; the shipped models fill in the rest.")
    ] = None,
    out: Annotated[Path, Option("--out", "--output", "-o", help="A new folder to write to.")] = Path(
        "export"
    ),
    target: Annotated[
        ExportTarget, Option(case_sensitive=False, help="Plain ONNX, or the NPU.")
    ] = ExportTarget.ONNX,
    input_size: Annotated[str | None, Option(help="The detector's WIDTHxHEIGHT; else 640x384.")] = None,
    photos: Annotated[list[Path] | None, Option(help="Your own pictures, for int8's ranges.")] = None,
    data: Annotated[Path | None, Option(help="A labelled data set, to measure int8's cost on.")] = None,
    classes: Annotated[list[str] | None, Option("--class", help="NAME=KIND, for that data set.")] = None,
    calibration: Annotated[Path | None, Option(help="Measure that cost through your own camera.")] = None,
    convert: Annotated[Path | None, Option(help="Only run Pulsar2, on a folder written earlier.")] = None,
    image: Annotated[str | None, Option(help="Pulsar2's Docker image; else the newest pulsar2.")] = None,
) -> None:
    """Write the networks as plain ONNX, or convert them for the MaixCAM2's NPU."""
    if convert:
        if models or input_size or photos or data or classes or calibration:
            raise UserError("--convert builds a folder as it stands, and takes only --image")
        for warning in pulsar2.inspect_kit(convert):
            print(f"warning: {warning}", file=sys.stderr)
        return _convert(convert, image or pulsar2.find_image())
    if out.suffix.lower() == ".onnx":
        raise UserError(f"{out}: --out names a folder, for detector.onnx and gauge.onnx")
    sources, size = find_models(models or []), _parse_size(input_size) if input_size else None
    if target is ExportTarget.ONNX:
        if photos or data or classes or calibration or image:
            raise UserError("--photos, --data, --class, --calibration and --image go with --target maixcam2")
        with new_folder(out) as draft:
            sizes = write_plain(sources, draft, size)
        for role, (width, height) in sizes.items():
            print(
                f"wrote {out / role}.onnx from {sources[role]}: takes 1x3x{height}x{width}, RGB from 0 to 1"
            )
        return None

    dataset = read_dataset(data, parse_classes(classes)).whole() if data else None
    camera = Calibration.load(calibration) if calibration else None
    with new_folder(out) as draft:
        print(f"Preparing {sources['detector']} and {sources['gauge']} ...", flush=True)
        with busy("Choosing the ranges of int8"):
            pictures = write_kit(sources, draft, size, find_images(photos or []))
    try:
        with busy("Measuring what int8 costs"):
            cost = measure_cost(sources | {"detector": out / "detector.onnx"}, pictures, dataset, camera)
    except Exception as error:  # onnx's errors share no other base class, and the kit is good without this
        print(f"warning: the cost of int8 could not be measured: {error}", file=sys.stderr)
    else:
        write_atomically(out / "int8.txt", cost.encode())
        print(cost)
    print(f"wrote {out}", flush=True)
    try:
        image = image or pulsar2.find_image()
    except UserError as reason:
        return print(
            f'Not converted yet. {reason}.\nWhere it is set up, run: boltseye export --convert "{out}"'
        )
    return _convert(out, image)


def _convert(kit: Path, image: str) -> None:
    print(f"Converting with {image} ...", flush=True)
    pulsar2.convert(kit, image)
    print(f'Converted. Make the app with: boltseye bundle --model "{kit}"')


def _parse_size(text: str) -> tuple[int, int]:
    sides = re.fullmatch(r"(\d{1,5})[xX×](\d{1,5})", text.strip())
    if not sides or not all(int(side) in SIDES_PX for side in sides.groups()):
        raise UserError(
            f"--input-size {text}: expected WIDTHxHEIGHT such as 640x384, "
            f"in multiples of {STRIDE_PX} from {SIDES_PX[0]} to {SIDES_PX[-1]}"
        )
    return int(sides[1]), int(sides[2])

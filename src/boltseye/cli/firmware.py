"""`boltseye firmware`: images to flash, or C to take away."""

from pathlib import Path
from typing import Annotated

import typer

from boltseye.cli import options
from boltseye.errors import UserError
from boltseye.files import write_output
from boltseye.learning.examples import Learned
from boltseye.pipeline import Pipeline
from boltseye.toolchain import firmware
from boltseye.toolchain.firmware import Compiler, Image
from boltseye.toolchain.firmware_header import LABELS_MARK, labels_header_text


def command(
    image: Annotated[
        Image | None, typer.Argument(help="Both, if you name neither.", case_sensitive=False)
    ] = None,
    out: Annotated[Path, typer.Option("--out", "--output", "-o", help="The folder to write to.")] = Path(
        "build/firmware"
    ),
    config: Annotated[Path | None, typer.Option(help="Your own copy of the image's settings header.")] = None,
    compiler: Annotated[Compiler, typer.Option(help="zig comes with boltseye; gcc is arm-none-eabi-gcc.")] = (
        Compiler.ZIG
    ),
    copy_config: Annotated[
        bool, typer.Option("--copy-config", help="Do not build: copy out the settings header, to edit.")
    ] = False,
    copy_receiver: Annotated[
        bool,
        typer.Option("--copy-receiver", help="Do not build: copy out the receiver's C, with a HAL example."),
    ] = False,
    copy_text_parser: Annotated[
        bool, typer.Option("--copy-text-parser", help="Do not build: copy out be_text.h, for `--link text`.")
    ] = False,
    labels: Annotated[
        bool, typer.Option("--labels", help="Do not build: write your labels as a C enum, in be_labels.h.")
    ] = False,
    model: options.ModelFile = None,
    learned: options.LearnedFile = None,
    parts: options.PartsFile = None,
) -> None:
    """Build the Blue Pill firmware as .elf, .hex and .bin, or copy out the receiver for your own project."""
    images = [image] if image else list(Image)
    only_files = copy_config or copy_receiver or copy_text_parser or labels
    if (model or learned or parts) and not labels:
        raise UserError("an image does not depend on models or parts; to get their names in C, add --labels")
    if config and (not image or only_files):
        raise UserError(
            "--config goes with the image to build, as in: boltseye firmware sorter --config my.h"
        )
    if only_files:
        copies = [_write_labels(out, model, learned, parts)] if labels else []
        copies += firmware.copy_receiver(out) if copy_receiver else []
        copies += firmware.copy_text_parser(out) if copy_text_parser else []
        copies += [path for one in images if copy_config for path in firmware.copy_config(one, out)]
        print(*copies, sep="\n")
        return
    for one in images:
        elf = firmware.build_image(one, out, config=config, compiler=compiler)
        size = elf.with_suffix(".bin").stat().st_size
        print(f"{elf} (and .hex, .bin): {size} bytes of flash, with {config or 'the default settings'}")


def _write_labels(folder: Path, model: Path | None, learned: Path | None, parts: Path | None) -> Path:
    pipeline = Pipeline(model=model, catalogue=parts)
    learnt = Learned.load(learned).counts if learned else {}  # only its names, so any gauge will do
    labels = list(dict.fromkeys([*pipeline.labels, *learnt]))
    own_sizes = pipeline.catalogue.own_sizes
    if not labels and not own_sizes:
        raise UserError(
            "there are no labels of your own: give the --model or the --learned file that has them"
        )
    path = folder / "be_labels.h"
    write_output(path, labels_header_text(labels, own_sizes).encode("ascii"), LABELS_MARK.encode())
    return path

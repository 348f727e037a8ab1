"""`boltseye firmware`: images to flash, or C to take away."""

from pathlib import Path
from typing import Annotated

import typer

from boltseye.errors import UserError
from boltseye.toolchain import firmware
from boltseye.toolchain.firmware import Compiler, Image


def command(
    image: Annotated[
        Image | None, typer.Argument(help="Both, if you name neither.", case_sensitive=False)
    ] = None,
    out: Annotated[Path, typer.Option("--out", "-o", help="The folder to write to.")] = Path(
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
) -> None:
    """Build the Blue Pill firmware as .elf, .hex and .bin, or copy out the receiver for your own project."""
    images = [image] if image else list(Image)
    if config and (not image or copy_config or copy_receiver):
        raise UserError(
            "--config goes with the image to build, as in: boltseye firmware sorter --config my.h"
        )
    if copy_config or copy_receiver:
        copies = firmware.copy_receiver(out) if copy_receiver else []
        copies += [path for one in images if copy_config for path in firmware.copy_config(one, out)]
        print(*copies, sep="\n")
        return
    for one in images:
        elf = firmware.build_image(one, out, config=config, compiler=compiler)
        size = elf.with_suffix(".bin").stat().st_size
        print(f"{elf} (and .hex, .bin): {size} bytes of flash, with {config or 'the default settings'}")

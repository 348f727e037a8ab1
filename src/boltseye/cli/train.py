"""`boltseye train`: teach the shipped networks your own parts and bench."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from boltseye.cli import options
from boltseye.datasets.reading import parse_classes
from boltseye.errors import UserError


def command(
    datasets: Annotated[
        list[Path] | None, Argument(help="Labelled photos; with none, renders alone.")
    ] = None,
    out: Annotated[
        Path, Option("--out", "--output", "-o", help="The run's folder; the same one again resumes.")
    ] = Path("runs/train"),
    network: Annotated[str, Option(help='"detector", or "gauge" for the second look.')] = "detector",
    classes: Annotated[
        list[str] | None, Option("--class", help="NAME=KIND, or NAME=SYMMETRY for a new class.")
    ] = None,
    photo_share: Annotated[float, Option(min=0, max=1, help="Of each batch; the rest is rendered.")] = 0.5,
    parts: options.PartsFile = None,
    calibration: Annotated[Path | None, Option(help="Render through your own camera.")] = None,
    surfaces: Annotated[list[Path] | None, Option(help="Photos of your empty table, to render on.")] = None,
    rooms: Annotated[Path | None, Option(help="A folder of .hdr light probes, for metal to mirror.")] = None,
    traced_share: Annotated[float, Option(min=0, max=1, help="Of the gauge's renders: truer, and slow.")] = 0,
    start: Annotated[
        Path | None, Option("--from", help="A model to go on from; else the shipped one.")
    ] = None,
    from_scratch: Annotated[bool, Option("--from-scratch", help="Start from random weights.")] = False,
    aimed_by: Annotated[Path | None, Option(help="For the gauge: the detector that it will follow.")] = None,
    steps: Annotated[int, Option(min=1, help="In all, counting those already done.")] = 1000,
    batch: Annotated[int | None, Option(min=2, help="Pictures in a step: 16, or 128 for the gauge.")] = None,
    rate: Annotated[float, Option(help="The peak learning rate.")] = 1e-3,
    seed: Annotated[int, Option(min=0)] = 0,
    devices: Annotated[int, Option(min=1, help="How many GPUs to use, if there are any.")] = 1,
) -> None:
    """Fine-tune on your photos, on scenes rendered from your parts list, or on both."""
    if not find_spec("lightning"):
        raise UserError('training needs PyTorch and Lightning: in the checkout, run  pip install ".[train]"')
    from boltseye.training.recipe import Recipe
    from boltseye.training.run import steps_done

    recipe = Recipe(
        network, datasets or (), parse_classes(classes), photo_share, parts, calibration, surfaces or (),
        start, from_scratch, aimed_by, steps, rate, seed, rooms, batch, traced_share,
    )  # fmt: skip
    done = steps_done(out)
    model = recipe.run(out, devices)
    if done >= steps:
        print(f"nothing more was learnt, as {model} has had its {done} steps; give more --steps")
        return
    print(
        f"wrote {model} and {out / 'curves.png'}; use it with --{'gauge' if network == 'gauge' else 'model'}"
    )

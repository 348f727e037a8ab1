"""`boltseye bundle`: the app for the MaixCAM2, as one zip."""

from pathlib import Path
from typing import Annotated

from typer import Option

from boltseye.cli import options
from boltseye.deploy.bundle import APP_ID, choose_models, is_converted, make_bundle
from boltseye.device.mud import Mud
from boltseye.errors import UserError
from boltseye.files import write_atomically

MODEL_HELP = "A detector as ONNX or .mud, or the folder that `boltseye export --target maixcam2` wrote."
INSTALLING = f"""
To install it, with CAMERA being the address under Settings > Device Information:
  scp "{{path}}" root@CAMERA:/tmp/{APP_ID}.zip
  ssh root@CAMERA app_store_cli install /tmp/{APP_ID}.zip
To start it at power-on:
  ssh root@CAMERA "printf {APP_ID} > /maixapp/auto_start.txt; sync\""""


def command(
    output: Annotated[Path, Option("--output", "-o", help="The file to write.")] = Path("boltseye-app.zip"),
    calibration: options.CalibrationFile = None,
    model: Annotated[Path | None, Option(help=MODEL_HELP)] = None,
    gauge: options.GaugeFile = None,
    parts: options.PartsFile = None,
    bins: options.BinsFile = None,
) -> None:
    """Make the app for the MaixCAM2."""
    if output.suffix.lower() != ".zip":
        raise UserError(f"{output}: the name must end in .zip")
    models = choose_models(model, gauge)
    data = make_bundle(models, calibration, parts, bins)
    write_atomically(output, data)

    print(f"wrote {output} ({len(data) / 1e6:.1f} MB)")
    for role, path in models.items():
        if not is_converted(path):
            print(f"The {role} will run on the CPU, slowly; `boltseye export --target maixcam2` converts it.")
        elif Mud.load(path).model_vnpu:
            print(f"The {role} will run on the NPU.")
        else:
            print(f"The {role} will run on the NPU, but only with AI-ISP off: it has no model_vnpu.")
    if not calibration:
        print(
            "It keeps the camera's calibration. If there is none, it sends pixels until you make one there."
        )
    print(INSTALLING.format(path=output))

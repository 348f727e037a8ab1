"""`boltseye bundle`: the app for the MaixCAM2 as one zip, or a MaixVision project of one's own."""

from pathlib import Path
from typing import Annotated

from typer import Option

from boltseye.cli import options
from boltseye.deploy.bundle import (
    APP_ID,
    APP_MARK,
    Contents,
    choose_models,
    given_to,
    make_app,
    write_project,
)
from boltseye.detection.mud import Mud, is_converted
from boltseye.errors import UserError
from boltseye.files import require_replaceable, write_output
from boltseye.link.modes import Mode

OUTPUT_HELP = "A .zip for the whole app, or a folder for a MaixVision project with a main.py to edit."
MODEL_HELP = "A detector as ONNX or .mud, or the folder of a training run or of `export --target maixcam2`."
LINK_HELP = "By default a project sends `text`, and the app keeps the camera's setting."
INSTALLING = f"""
To install it, unzip it, open the folder {APP_ID} in MaixVision, and click Install.
Or, with CAMERA being the address under Settings > Device Information:
  scp "{{path}}" root@CAMERA:/tmp/{APP_ID}.zip
  ssh root@CAMERA app_store_cli install /tmp/{APP_ID}.zip
To start it at power-on, choose it in the camera's Settings, or:
  ssh root@CAMERA "printf {APP_ID} > /maixapp/auto_start.txt; sync\""""
RUNNING = """
To run it, open the folder in MaixVision, connect the camera, and click Run Project.
Run Current File will not do: it sends main.py alone."""
OTHER_ARCHIVES = (".rar", ".7z", ".tar", ".gz")


def command(
    output: Annotated[Path, Option("--out", "--output", "-o", help=OUTPUT_HELP)] = Path("boltseye-app.zip"),
    calibration: options.CalibrationFile = None,
    model: Annotated[Path | None, Option(help=MODEL_HELP)] = None,
    gauge: options.GaugeFile = None,
    parts: options.PartsFile = None,
    bins: options.BinsFile = None,
    learned: options.LearnedFile = None,
    link: Annotated[Mode | None, Option(help=LINK_HELP, case_sensitive=False)] = None,
) -> None:
    """Make the app for the MaixCAM2, or a MaixVision project of your own."""
    contents = Contents(choose_models(model, gauge), calibration, parts, bins, learned, link)
    is_app = output.suffix.lower() == ".zip"
    if is_app:
        require_replaceable(output, APP_MARK)
        data = make_app(contents)
        write_output(output, data, APP_MARK)
        print(f"wrote {output} ({len(data) / 1e6:.1f} MB)")
    elif output.suffix.lower() in (*OTHER_ARCHIVES, ".py"):
        raise UserError(f"{output}: name a .zip for the app, or a folder for a project")
    else:
        _write_project(output, contents)

    for role, path in contents.models.items():
        print(f"The {role} will run on the {_where(path)}.")
    if not calibration:
        print("It keeps the camera's calibration. If there is none, it sends pixels until the app makes one.")
    print(INSTALLING.format(path=output) if is_app else RUNNING)


def _write_project(folder: Path, contents: Contents) -> None:
    earlier = given_to(folder)
    if write_project(folder, contents):
        print(f"wrote the project {folder}; its main.py is yours to edit")
    else:
        print(f"updated {folder / 'boltseye'}; your main.py is kept, and with it the link's mode")
    for name in sorted(earlier - given_to(folder)):
        print(f"It no longer has its {name}; to keep that, give --{Path(name).stem} again.")


def _where(model: Path) -> str:
    if not is_converted(model):
        return "CPU, slowly; `boltseye export --target maixcam2` converts it"
    if not Mud.load(model).model_vnpu:
        return "NPU, but only with AI-ISP off: it has no model_vnpu"
    return "NPU"

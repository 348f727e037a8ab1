"""Pulsar2, the chip vendor's compiler: its configuration, and running its container."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import onnx

from boltseye.deploy.plain_onnx import picture_input, shapes_of
from boltseye.detection.model_format import SHIPPED
from boltseye.detection.mud import Mud
from boltseye.errors import UserError

BUILDS = {"npu": "NPU2", "vnpu": "NPU1"}  # the whole NPU, and the half that AI-ISP leaves
# Building happens inside the container, where its root-owned leftovers go away with it.
SCRIPT = """\
set -e
cd /data
for role in detector gauge; do
  for build in npu vnpu; do
    name=${role}_${build}
    work=$(mktemp -d)
    pulsar2 build --target_hardware AX620E --input $role.onnx --config pulsar2/$name.json \\
      --output_dir $work < /dev/null
    cp $work/compiled.axmodel $name.part
    mv $name.part $name.axmodel
  done
done
"""


def configuration(model: onnx.ModelProto, build: str, pictures_file: str, picture_count: int) -> str:
    """The compiled model takes the camera's bytes as they are, and gives floats with the channels last."""
    name, shapes = picture_input(model).name, shapes_of(model)
    pictures = {
        "tensor_name": name,
        "calibration_dataset": pictures_file,
        "calibration_format": "Image",
        "calibration_size": picture_count,
        "calibration_mean": [0, 0, 0],
        "calibration_std": [255, 255, 255],  # also becomes the division by 255 inside the model
    }
    source = {"src_format": "RGB", "src_dtype": "U8", "src_layout": "NHWC", "csc_mode": "NoCSC"}
    fields = {
        "model_type": "ONNX",
        "npu_mode": BUILDS[build],
        "quant": {"input_configs": [pictures], "calibration_method": "MinMax", "precision_analysis": True},
        "input_processors": [
            {"tensor_name": name, "tensor_format": "RGB", "tensor_layout": "NCHW", **source}
        ],
        "output_processors": [
            {"tensor_name": output.name, "dst_perm": [0, 2, 3, 1]}
            for output in model.graph.output
            if len(shapes[output.name]) == 4
        ],
        "compiler": {
            "check": 3,
            "check_mode": "CheckOutput",
            "check_cosine_simularity": 0.9,
        },  # their spelling
    }
    return json.dumps(fields, indent=2) + "\n"


def configuration_path(kit: Path, role: str, build: str) -> Path:
    return kit / "pulsar2" / f"{role}_{build}.json"


def inspect_kit(kit: Path) -> list[str]:
    """Refuses a folder that is no kit, and returns warnings about what was edited in it."""
    configurations = [configuration_path(kit, role, build) for role in SHIPPED for build in BUILDS]
    for path in (*configurations, *(kit / f"{role}.onnx" for role in SHIPPED)):
        if not path.is_file():
            raise UserError(f"{path} is missing; name the folder that `export --target maixcam2` wrote")
    for role in SHIPPED:
        Mud.load(kit / f"{role}.mud")
    return [
        f"{path} asks for 16 bits. Such models have been reported not to load on this chip; 8 bits do"
        for path in configurations
        if re.search(rb'"[US]16"', path.read_bytes())
    ]


def find_image() -> str:
    """The newest Pulsar2 that Docker holds. Nothing is ever pulled: the vendor ships it as a file."""
    listing = [_docker(), "images", "--format", "{{.Repository}}:{{.Tag}}"]
    try:
        done = subprocess.run(listing, capture_output=True, encoding="utf-8", errors="replace", timeout=60)
    except subprocess.TimeoutExpired:
        raise UserError("Docker does not answer; is it running?") from None
    if done.returncode:
        raise UserError(f"Docker does not answer; is it running? ({done.stderr.strip()})")
    if not (images := re.findall(r"^pulsar2:[\w.-]+", done.stdout, re.MULTILINE)):
        raise UserError(
            "Docker has no pulsar2 image: download it from AXERA-TECH/Pulsar2 on Hugging Face or ModelScope, "
            "and run `docker load -i` on the file"
        )
    return images[0]


def convert(kit: Path, image: str) -> None:
    """Builds the four .axmodel files, with Pulsar2's own messages on the terminal."""
    # The image starts a shell. Commands go to its input, as they do in Sipeed's own converter.
    command = [_docker(), "run", "-i", "--rm", "--pull", "never", "-v", f"{kit.resolve()}:/data", image]
    if status := subprocess.run(command, input=SCRIPT.encode()).returncode:
        raise UserError(f"Pulsar2 failed with status {status}; its messages are above")
    for role in SHIPPED:
        Mud.load(path := kit / f"{role}.mud").require_files(path)


def _docker() -> str:
    if not (program := shutil.which("docker")):
        raise UserError("Docker is not installed, and Pulsar2 runs only in it")
    return program

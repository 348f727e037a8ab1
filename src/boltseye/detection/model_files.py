"""From a model's path to the network that runs it: on the CPU, or on the camera's NPU."""

from importlib.util import find_spec
from pathlib import Path

from boltseye.detection.model_format import SHIPPED, SHIPPED_INT8
from boltseye.detection.mud import is_converted
from boltseye.detection.network import Network, OnnxNetwork
from boltseye.detection.stock import refuse_checkpoint
from boltseye.errors import UserError


def open_network(path: Path | None, role: str, threads: int = 0) -> Network:
    """A folder is a training run, or what `export` wrote. Without a path, it is the model in the package."""
    path = path or _packaged(role)
    refuse_checkpoint(path)
    if not is_converted(path):
        return OnnxNetwork(path / f"{role}.onnx" if path.is_dir() else path, threads)
    if not find_spec("maix"):
        raise UserError(f"{path}: a converted model runs only on a MaixCAM2; here, give its ONNX file")
    from boltseye.detection.npu import NpuNetwork

    return NpuNetwork(path)


def _packaged(role: str) -> Path:
    """The fastest that is there. `boltseye bundle` puts in a converted model, or the user's own."""
    choices = SHIPPED[role].with_suffix(".mud"), SHIPPED_INT8[role]
    return next((path for path in choices if path.exists()), SHIPPED[role])

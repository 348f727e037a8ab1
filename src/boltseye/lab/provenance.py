"""What a result came from, so that it can be made again and a stale one is never reused."""

import hashlib
import platform
from collections.abc import Iterable, Sequence
from functools import cache
from importlib import metadata
from pathlib import Path

from boltseye import __version__
from boltseye.datasets.samples import Sample
from boltseye.detection.model_format import SHIPPED, SHIPPED_INT8
from boltseye.toolchain.firmware_header import FIRMWARE

PACKAGE = Path(__file__).parents[1]
LIBRARIES = ("numpy", "scipy", "opencv-python-headless", "onnxruntime", "onnx", "numba", "torch", "lightning")


def name_in(path: Path, root: Path) -> str:
    """A data.yaml may name pictures that lie elsewhere; those keep their whole path."""
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()


def digest(path: Path) -> str:
    """SHA-256 of a file, or of a folder with all that is in it."""
    if path.is_dir():
        return digest_all((file for file in path.rglob("[!.]*") if file.is_file()), path)
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest_all(files: Iterable[Path], root: Path) -> str:
    lines = sorted(f"{name_in(file, root)} {digest(file)}\n" for file in files)
    return hashlib.sha256("".join(lines).encode(errors="surrogateescape")).hexdigest()


def digest_samples(samples: Sequence[Sample], root: Path) -> str:
    """Of the pictures, and of their labels as they were read."""
    labels = [(name_in(sample.path, root), sample.split, sample.labels) for sample in samples]
    pictures = digest_all((sample.path for sample in samples), root)
    return hashlib.sha256(ascii((pictures, labels)).encode()).hexdigest()


@cache
def software() -> dict[str, str]:
    """All that can change a result, besides a study's own settings and files."""
    sources = (path for suffix in ("py", "toml") for path in PACKAGE.rglob(f"*.{suffix}"))
    facts = {
        "boltseye": __version__,
        "boltseye's source (SHA-256)": digest_all(sources, PACKAGE),
        "firmware's source (SHA-256)": digest_all(FIRMWARE.rglob("*.[ch]"), FIRMWARE),
    }
    facts |= {f"shipped {role} (SHA-256)": digest(path) for role, path in SHIPPED.items()}
    facts |= {f"shipped {role} in int8 (SHA-256)": digest(path) for role, path in SHIPPED_INT8.items()}
    installed = {name: next(iter(metadata.distributions(name=name)), None) for name in LIBRARIES}
    return facts | {name: found.version for name, found in installed.items() if found}


def computer() -> dict[str, str]:
    return {"Python": platform.python_version(), "system": platform.platform()}

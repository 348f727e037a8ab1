"""What `boltseye bundle` was given besides the models. It lies in the package, which is replaced whole."""

from pathlib import Path

FOLDER = Path(__file__).parents[1] / "bundled"
CALIBRATION = "calibration.json"
PARTS = "parts.toml"
BINS = "bins.toml"
LEARNED = "learned.json"
LINK = "link.txt"


def bundled(name: str) -> Path | None:
    path = FOLDER / name
    return path if path.exists() else None

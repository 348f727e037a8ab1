"""What int8 costs on the test sets beside the checkout, by the stand-in: `python benchmarks/int8.py`."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from boltseye.deploy.int8 import write_stand_ins
from boltseye.detection.model_format import SHIPPED
from boltseye.images import find_images, read_image
from boltseye.pipeline import Pipeline

SHARED = Path(__file__).resolve().parents[2] / "shared"
MOST_F1_LOST, MOST_MM_ADDED = 0.01, 0.05


def score(label, models, folder, pictures, calibration=None):
    pipeline = Pipeline(calibration, model=models["detector"], gauge=models["gauge"])
    records = (
        {"image": path.name, "parts": [part.record() for part in pipeline.detect(read_image(path))]}
        for path in find_images([folder / pictures])
    )
    scorer = [sys.executable, SHARED / "score.py", folder]
    line = subprocess.check_output(scorer, input="\n".join(map(json.dumps, records)), text=True)
    print(f"{label:8}{line}", end="", flush=True)
    return {name: float(value) for name, value in (figure.split("=") for figure in line.split()[1:])}


def main():
    rig, mvtec = SHARED / "rig", SHARED / "photos" / "mvtec"
    with tempfile.TemporaryDirectory() as scratch:
        calibration = Path(scratch) / "rig.json"
        calibrate = ["calibrate", rig / "board", "--plane", rig / "plane.jpg", "-o", calibration]
        subprocess.run([sys.executable, "-m", "boltseye", *calibrate], check=True, capture_output=True)
        both = {"float32": SHIPPED, "int8": write_stand_ins(Path(scratch))}
        f1 = [score(*pair, mvtec, "images")["f1"] for pair in both.items()]
        p95_mm = [score(*pair, rig, "scenes", calibration)["position_p95_mm"] for pair in both.items()]
    lost, added_mm = round(f1[0] - f1[1], 3), round(p95_mm[1] - p95_mm[0], 3)
    print(
        f"int8 loses {lost:.3f} f1 (at most {MOST_F1_LOST}), adds {added_mm:.3f} mm (at most {MOST_MM_ADDED})"
    )
    return lost > MOST_F1_LOST or added_mm > MOST_MM_ADDED


if __name__ == "__main__":
    sys.exit(main())

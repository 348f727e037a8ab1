"""What int8 costs on the test sets beside the checkout: `python benchmarks/int8.py`."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from boltseye.deploy.int8 import write_stand_ins
from boltseye.detection.model_format import SHIPPED, SHIPPED_INT8
from boltseye.images import find_images, read_image
from boltseye.pipeline import Pipeline

SHARED = Path(__file__).resolve().parents[2] / "shared"
PHOTO_SETS = ("mvtec", "amv", "backlit", "table")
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


def f1_by_set(label, models):
    return {name: score(label, models, SHARED / "photos" / name, "images")["f1"] for name in PHOTO_SETS}


def main():
    rig = SHARED / "rig"
    with tempfile.TemporaryDirectory() as scratch:
        calibration = Path(scratch) / "rig.json"
        calibrate = ["calibrate", rig / "board", "--plane", rig / "plane.jpg", "-o", calibration]
        subprocess.run([sys.executable, "-m", "boltseye", *calibrate], check=True, capture_output=True)
        forms = {"float32": SHIPPED, "NPU": write_stand_ins(Path(scratch)), "CPU": SHIPPED_INT8}
        photos = [f1_by_set(*pair) for pair in forms.items()]
        scenes = [score(*pair, rig, "scenes", calibration) for pair in forms.items()]
    print("\n| Test set | Figure | float32 | int8, NPU stand-in | int8, CPU |\n|---|---|---|---|---|")
    for caption, figures, name in (
        *((f"Real photos: {name} | f1", photos, name) for name in PHOTO_SETS),
        ("Test rig: 32 path-traced scenes, 644 parts | Position, 95% (mm)", scenes, "position_p95_mm"),
        ("| Screw heading, 95% (deg)", scenes, "screw_p95_deg"),
        ("| Right size", scenes, "size"),
    ):
        print(f"| {caption} |", *(f"{form[name]:.3f} |" for form in figures))
    lost = round(max(photos[0][name] - form[name] for form in photos for name in PHOTO_SETS), 3)
    added_mm = round(max(form["position_p95_mm"] for form in scenes) - scenes[0]["position_p95_mm"], 3)
    print(
        f"int8 loses {lost:.3f} f1 (at most {MOST_F1_LOST}), adds {added_mm:.3f} mm (at most {MOST_MM_ADDED})"
    )
    return lost > MOST_F1_LOST or added_mm > MOST_MM_ADDED


if __name__ == "__main__":
    sys.exit(main())

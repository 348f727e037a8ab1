"""Time Ultralytics' `predict` for benchmarks/speed.py, which runs this in the peers' environment.

Reads "MODEL FRAME" lines, and answers each with the CPU-milliseconds of `predict` and the number of boxes.
"""

import os
import sys
import time
from pathlib import Path

os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_VERBOSE="false")

import cv2
import numpy as np
import onnxruntime
import torch
from ultralytics import YOLO

SHAPE = (384, 640)
BOXES = 20


class OneThread(onnxruntime.InferenceSession):
    """Ultralytics has no setting for onnxruntime's threads."""

    def __init__(self, path, sess_options=None, **more):
        options = sess_options or onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        super().__init__(path, options, **more)


def open_model(path, frame):
    """The weights are random, so the threshold is set to pass no more boxes than there are parts.

    Where scores tie it passes none. That spares the peer its suppression, and so errs in its favour.
    """
    model = YOLO(path, task="obb")
    scores = model(frame, imgsz=SHAPE, conf=0.01)[0].obb.conf
    return model, float(scores[: BOXES + 1][-1]) if len(scores) else 0.01


def main(folder, frames_path):
    onnxruntime.InferenceSession = OneThread
    frames, models = np.load(frames_path), {}
    for request in sys.stdin:
        name, number = request.split()
        if name not in models:
            models[name] = open_model(Path(folder, f"{name}.onnx"), frames[0])
            torch.set_num_threads(1)
            cv2.setNumThreads(1)
        model, min_score = models[name]
        start_s = time.process_time()
        (result,) = model.predict(frames[int(number)], imgsz=SHAPE, conf=min_score)
        print("timed", 1000 * (time.process_time() - start_s), len(result.obb), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

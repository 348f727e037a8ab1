"""Print the milliseconds a picture that Ultralytics' `predict` takes on a folder, with its own threads.

benchmarks/speed.py runs this in the peers' environment: time_files.py MODEL FOLDER
"""

import sys
import time
from pathlib import Path

from time_predict import SHAPE, open_model


def main(model_path, folder):
    model, min_score = open_model(model_path, min(Path(folder).iterdir()))
    start_s = time.perf_counter()
    count = sum(1 for _ in model.predict(folder, imgsz=SHAPE, conf=min_score, stream=True))
    print("timed", 1000 * (time.perf_counter() - start_s) / count)


if __name__ == "__main__":
    main(*sys.argv[1:])

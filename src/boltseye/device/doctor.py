"""The first checks on real hardware, as one report to paste into a bug."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from maix import app, camera, sys

from boltseye.detection.letterbox import Letterbox
from boltseye.detection.model_format import SHIPPED
from boltseye.detection.network import Network, OnnxNetwork
from boltseye.detection.npu import NpuNetwork
from boltseye.device.hardware import FRAMES_PER_S, ImageSensor
from boltseye.diagnostics import checks, reference
from boltseye.diagnostics.checks import Finding
from boltseye.files import write_atomically
from boltseye.images import read_image
from boltseye.live.line import Line
from boltseye.live.store import Store
from boltseye.measuring.crops import Aims, cut_crops, level, mark_view
from boltseye.pipeline import Pipeline

MIN_COSINE = 0.98  # the pass mark of the NPU's maker
NEAR_ZERO = 0.03  # in the units of the networks' outputs, most of which vary by about one
PART_CELLS = 24  # two for each part of the reference picture
FLASHES = 8
FLASH_EXPOSURE_US = 10_000
MIN_FLASH_LEVELS = 6
SETTLE_S = 0.3
LONGEST_DELAY_S = 1.0


def examine(store: Store, pipeline: Pipeline, sensor: ImageSensor, line: Line) -> list[str]:
    detector, gauge = pipeline.networks
    lines = checks.run_checks(
        {
            "versions": checks.check_versions,
            "system": _check_system,
            "sensor": lambda: _check_sensor(sensor, pipeline),
            "detector": lambda: check_outputs(detector, SHIPPED["detector"]),
            "gauge": lambda: check_outputs(gauge, SHIPPED["gauge"]),
            "reference picture": lambda: checks.check_reference(pipeline),
            "stage times": lambda: checks.check_stage_times(pipeline),
            "sensor delay": lambda: check_delay(sensor),
            "UART": lambda: checks.check_line(line),
        }
    )
    write_atomically(store.doctor_report, "\n".join([*lines, ""]).encode())
    return lines


def _check_system() -> Finding:
    ai_isp = {"0": "off", "1": "on"}.get(app.get_sys_config_kv("npu", "ai_isp"), "unset (on)")
    versions = f"MaixPy {sys.maixpy_version()}, runtime {sys.runtime_version()}, {sys.os_version()}"
    return Finding(
        "ok" if sys.device_id() == "maixcam2" else "FAIL", f"{sys.device_id()}, {versions}, AI-ISP {ai_isp}"
    )


def _check_sensor(sensor: ImageSensor, pipeline: Pipeline) -> Finding:
    reads_s = [sensor.read()[1] for _ in range(10)]
    image, _ = sensor.read()
    text = f"{camera.get_device_name()}, {image.shape[1]}x{image.shape[0]}, "
    text += f"{1 / np.median(np.diff(reads_s)):.1f} frames/s, mean level {image.mean():.0f}"
    if pipeline.calibration:
        fx, fy, _ = pipeline.calibration.camera.matrix.diagonal()
        text += f", pixel aspect {fx / fy:.4f}"
    return Finding("ok", text)


def check_outputs(network: Network, original_path: Path) -> Finding:
    """The NPU against the ONNX model that it was converted from, on the reference picture."""
    if not (isinstance(network, NpuNetwork) and network.input_size):
        return Finding("skip", "runs on the CPU")
    shapes = " ".join(
        f"{name}:{'x'.join(map(str, shape[1:]))}" for name, shape in network.output_shapes.items()
    )
    shapes = "{}x{} to {}".format(*network.input_size, shapes)
    if not original_path.exists():
        return Finding("skip", f"{shapes}; no ONNX lay beside the .mud to compare it with")
    original = OnnxNetwork(original_path)
    inputs = _reference_inputs(network, network.input_size)
    converted = network.run(inputs)
    expected = original.run(inputs)
    cosines = {}
    for name in converted.keys() & expected.keys():
        cells = _cells_that_count(network, expected, name)
        cosines[name] = _cosine(converted[name][cells], expected[name][cells])
    if not cosines:
        return Finding("skip", f"{shapes}; the ONNX was cut elsewhere, and has none of these outputs")
    worst = min(cosines, key=cosines.__getitem__)
    verdict = f"{shapes}; least cosine to the ONNX {cosines[worst]:.4f}, in {worst}"
    return Finding("ok" if cosines[worst] >= MIN_COSINE else "FAIL", verdict)


def _cells_that_count(network: Network, outputs: dict[str, np.ndarray], name: str) -> Any:
    """An index into an output. Where our detector sees no part, only its score means anything."""
    if network.metadata.get("boltseye_role") != "detector" or name == "score":
        return np.s_[...]
    scores = outputs["score"][0, 0]
    rows, columns = np.unravel_index(np.argsort(scores, axis=None)[-PART_CELLS:], scores.shape)
    return np.s_[..., rows, columns]


def _reference_inputs(network: Network, size: tuple[int, int]) -> np.ndarray:
    image = read_image(reference.PICTURE)
    if network.metadata.get("boltseye_role") != "gauge":
        return Letterbox.fit(reference.CAMERA.image_size, size).apply(image)[None]
    rings = [(part.x_mm, part.y_mm, 0) for part in reference.PARTS if not part.length_mm]
    outlines = [(x, y, 80, 80, 0) for x, y in reference.CAMERA.project(rings)]
    aims = Aims.at(np.array(outlines))
    return mark_view(level(cut_crops(image, aims)), aims, None)


def _cosine(one: np.ndarray, other: np.ndarray) -> float:
    """An output that is rightly near zero has no direction, so both get the same small extra component."""
    one, other = (np.append(values, NEAR_ZERO * values.size**0.5) for values in (one, other))
    return float(np.nan_to_num(one @ other / (np.linalg.norm(one) * np.linalg.norm(other))))


def check_delay(sensor: ImageSensor) -> Finding:
    """Switch the light on, and see which frame is the first to show it.

    The last dark frame was exposed before the switch, and the first bright one after: the delay lies
    between their arrivals. Switching at different moments between two frames narrows that down.
    """
    config = sensor.config
    steady = replace(config, exposure_us=config.exposure_us or FLASH_EXPOSURE_US, fill_light="off")
    sensor.config = steady
    try:
        sensor.read()
        dark = _settled_level(sensor, 0)
        bright = _settled_level(sensor, 1)
        if bright - dark < MIN_FLASH_LEVELS:
            return Finding("skip", "the fill light hardly shows; dim the room, and put white paper in view")
        bounds_s = [
            _flash(sensor, (dark + bright) / 2, flash / FLASHES / FRAMES_PER_S) for flash in range(FLASHES)
        ]
    finally:
        if sensor.config is steady:  # unless the dashboard has changed it meanwhile
            sensor.config = config
    after_ms = 1000 * max(low for low, _ in bounds_s)
    before_ms = 1000 * min(high for _, high in bounds_s)
    figure = f"{(after_ms + before_ms) / 2:.0f} ms (+/- {abs(before_ms - after_ms) / 2:.0f})"
    if not config.sensor_delay_ms:
        return Finding("ok", f"{figure}; for a belt, enter that as sensor_delay_ms")
    return Finding("ok", f"{figure}; the setting is {config.sensor_delay_ms:g} ms")


def _settled_level(sensor: ImageSensor, light: int) -> float:
    sensor.light.value(light)
    time.sleep(SETTLE_S)
    return _middle_level(sensor.read()[0])


def _flash(sensor: ImageSensor, threshold: float, phase_s: float) -> tuple[float, float]:
    _settled_level(sensor, 0)
    time.sleep(phase_s)
    sensor.light.value(1)
    switched_s = time.perf_counter()
    dark_s = 0.0
    while dark_s < LONGEST_DELAY_S:
        image, read_s = sensor.read()
        if _middle_level(image) > threshold:
            return dark_s, read_s - switched_s
        dark_s = read_s - switched_s
    raise TimeoutError("the light did not show")


def _middle_level(image: np.ndarray) -> float:
    """Of the middle rows only: a rolling shutter exposes each at its own time."""
    middle = len(image) // 2
    return float(np.mean(cv2.mean(image[middle - 8 : middle + 8])[:3]))

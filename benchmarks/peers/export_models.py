"""Export stock YOLOs with seeded random weights, and record what their own packages find in one picture.

    PEER_PYTHON benchmarks/peers/export_models.py FOLDER

Runs in the environment of requirements.txt, without boltseye. compare_decoders.py reads the result.
"""

import json
import os
import sys
from pathlib import Path

os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_VERBOSE="false", YOLOv5_VERBOSE="false")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import cv2
import numpy as np
import onnx
import torch
import yolov5
from ultralytics import YOLO
from ultralytics.nn.tasks import DetectionModel, OBBModel, PoseModel
from yolov5.models.yolo import DetectionModel as ClassicModel
from yolov5.utils.augmentations import letterbox
from yolov5.utils.general import non_max_suppression, scale_boxes

NAMES = {0: "clip", 1: "pin", 2: "rivet"}
SHAPE = (384, 640)
MIN_SCORE = 0.25
MODELS = [f"yolo{version}n{task}" for version in ("v8", "11", "26") for task in ("", "-obb", "-pose")]


def make_picture() -> np.ndarray:
    rng = np.random.default_rng(0)
    picture = np.full((720, 1280, 3), 114, np.uint8)
    for start in rng.integers((150, 120), (1130, 600), (25, 2)):
        end = start + rng.integers(-60, 60, 2)
        cv2.line(picture, start.tolist(), end.tolist(), rng.integers(0, 255, 3).tolist(), 14)
    return picture


def as_tensor(picture: np.ndarray) -> torch.Tensor:
    fitted = letterbox(picture, SHAPE, auto=False)[0]
    return torch.from_numpy(fitted[None, ..., ::-1].transpose(0, 3, 1, 2) / 255).float()


def enliven(
    model: torch.nn.Module, tensor: torch.Tensor, aims: dict[torch.nn.Module, tuple[float, float]]
) -> None:
    """Fresh weights give one output everywhere. Scale each convolution until the picture shows through.

    `aims` gives each last layer a quantile of its output, and the value that it should have.
    """

    def rescale(layer: torch.nn.Conv2d, inputs: tuple[torch.Tensor], output: torch.Tensor) -> torch.Tensor:
        if ".dfl." in paths[layer]:  # the fixed one that averages distance bins
            return output
        output = layer._conv_forward(inputs[0], layer.weight, None)
        gain = (1.0 if layer in aims else 0.3) / output.std()
        layer.weight.data *= gain
        if layer in aims:
            share, value = aims[layer]
            layer.bias.data = value - gain * output[0].flatten(1).quantile(share, dim=1)
        return layer._conv_forward(inputs[0], layer.weight, layer.bias)

    paths = {layer: path for path, layer in model.named_modules()}
    hooks = [m.register_forward_hook(rescale) for m in model.modules() if isinstance(m, torch.nn.Conv2d)]
    with torch.no_grad():
        model.eval()(tensor)
    for hook in hooks:
        hook.remove()


def cut(path: Path, outputs: list[str], metadata: dict[str, str]) -> Path:
    """The raw heads, as they go to the camera's NPU, with what a .mud would say."""
    model = onnx.shape_inference.infer_shapes(onnx.load(path))
    model = onnx.utils.Extractor(model).extract_model(["images"], outputs)
    onnx.helper.set_model_props(model, {"labels": ", ".join(NAMES.values()), **metadata})
    onnx.save(model, raw := path.with_stem(f"{path.stem}-raw"))
    return raw


def export_classic(folder: Path, picture: np.ndarray) -> dict[str, object]:
    model = ClassicModel(str(Path(yolov5.__file__).parent / "models/yolov5n.yaml"), nc=len(NAMES))
    head, tensor = model.model[-1], as_tensor(picture)
    enliven(model, tensor, dict.fromkeys(head.m, (0.99, 0.0)))
    for layer in head.m:
        layer.bias.data.view(3, -1)[:, :4] += 2  # only scores should be rare
    head.export = True
    with torch.no_grad():
        rows = non_max_suppression(model(tensor)[0], MIN_SCORE, 0.45, max_det=5000)[0]
    scale_boxes(SHAPE, rows[:, :4], picture.shape)
    path = folder / "yolov5n.onnx"
    torch.onnx.export(model, tensor, path, input_names=["images"], opset_version=17, dynamo=False)
    exported = onnx.load(path)
    onnx.helper.set_model_props(exported, {"stride": "32", "names": str(NAMES)})
    onnx.save(exported, path)
    anchors = (head.anchors * head.stride[:, None, None]).ravel().tolist()
    grids = [f"/model.24/m.{level}/Conv_output_0" for level in range(3)]
    raw = cut(path, grids, {"model_type": "yolov5", "anchors": ", ".join(map(str, anchors))})
    found = {"corners": rows[:, :4].tolist(), "scores": rows[:, 4].tolist(), "classes": rows[:, 5].tolist()}
    return {"files": [path.name, raw.name], "max_overlap": 0.45, **found}


def export_ultralytics(name: str, folder: Path, picture: np.ndarray) -> dict[str, object]:
    peer, finished = YOLO(f"{name}.yaml"), name.startswith("yolo26")
    build = {"detect": DetectionModel, "obb": OBBModel, "pose": PoseModel}[peer.task]
    keypoints = {"data_kpt_shape": (2, 3)} if peer.task == "pose" else {}
    model = build(f"{name}.yaml", nc=len(NAMES), verbose=False, **keypoints)
    model.names, model.args, model.task, model.pt_path = (
        NAMES,
        peer.model.args,
        peer.task,
        folder / f"{name}.pt",
    )
    peer.model = model
    aims = {
        layer: (0.99, -1.1) if "cv3" in path else (0.5, 4.0 * (finished and "cv2" in path))
        for path, layer in model.model[-1].named_modules()
        if isinstance(layer, torch.nn.Conv2d) and layer.bias is not None
    }
    enliven(model, as_tensor(picture), aims)
    path = Path(peer.export(format="onnx", imgsz=SHAPE, opset=17, **({"nms": False} if finished else {})))
    files = [path] if finished else [path, export_raw(model, path, name)]

    # Their suppression of rotated boxes and of poses is not ours, so for those it is off on both sides.
    max_overlap = 0.45 if peer.task == "detect" and not finished else 1.0
    result = YOLO(path, task=peer.task)(picture, imgsz=SHAPE, conf=MIN_SCORE, iou=max_overlap, max_det=5000)[
        0
    ]
    boxes = result.obb if peer.task == "obb" else result.boxes
    return {
        "files": [file.name for file in files],
        "max_overlap": max_overlap,
        "corners": (boxes.xyxyxyxy if peer.task == "obb" else boxes.xyxy).tolist(),
        "scores": boxes.conf.tolist(),
        "classes": boxes.cls.tolist(),
        "keypoints": result.keypoints.data.tolist() if peer.task == "pose" else None,
    }


def export_raw(model: torch.nn.Module, path: Path, name: str) -> Path:
    """The cut that the camera's vendor documents: box and class channels joined for each grid."""
    exported, layer = onnx.load(path), f"/model.{len(model.model) - 1}"
    outputs = [f"grid{level}" for level in range(3)]
    for level, output in enumerate(outputs):
        ends = [f"{layer}/{branch}.{level}/{branch}.{level}.2/Conv_output_0" for branch in ("cv2", "cv3")]
        exported.graph.node.append(onnx.helper.make_node("Concat", ends, [output], axis=1))
    if model.task != "detect":
        flat = {node.output[0] for node in exported.graph.node if f"{layer}/cv4.0/cv4.0.2" in node.input[0]}
        outputs += [node.output[0] for node in exported.graph.node if flat.intersection(node.input)]
    onnx.save(exported, raw := path.with_stem(f"{path.stem}-joined"))
    result = cut(
        raw, outputs, {"model_type": name.split("n")[0], "type": model.task.replace("detect", "detector")}
    )
    raw.unlink()
    return result.replace(path.with_stem(f"{path.stem}-raw"))


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    picture = make_picture()
    cv2.imwrite(str(folder / "picture.png"), picture)
    torch.manual_seed(0)
    results = [
        export_classic(folder, picture),
        *(export_ultralytics(name, folder, picture) for name in MODELS),
    ]
    (folder / "upstream.json").write_text(json.dumps(results), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())

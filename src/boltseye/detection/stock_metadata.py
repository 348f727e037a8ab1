"""What someone else's model says about itself, in ONNX metadata or a .mud's [extra] section."""

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

MAX_LITERAL_CHARS = 200_000  # a thousand class names take a tenth of this


@dataclass(frozen=True)
class Description:
    """Whatever is not stated is empty."""

    names: tuple[str, ...]
    task: str  # "detect", "obb", "pose", or one that we cannot use
    version: str  # a .mud's model_type, such as "yolov5"
    finished: bool  # the model picks its own best boxes: YOLO26, or an export with nms=True
    anchors_px: np.ndarray | None  # (grids, 3, 2), finest grid first
    squashed_angle: bool  # raw OBB heads that were cut after the angle's sigmoid, not before
    keypoint_depth: int  # x, y and perhaps visibility
    keypoint_names: dict[int, list[str]]  # by class
    stride_px: int  # of its coarsest grid

    @classmethod
    def parse(cls, metadata: dict[str, str], output_names: Iterable[str]) -> Self:
        """Raises ValueError. The text is a stranger's, so it is only ever read as data."""
        try:
            listed = _literal(metadata, "names") or [
                name for name in metadata.get("labels", "").split(",") if name.strip()
            ]
            names = [listed[number] for number in range(len(listed))]
            task = metadata.get("task", metadata.get("type", "")).strip().lower()
            anchors = re.findall(r"\d+\.?\d*", metadata.get("anchors", ""))
            point_names = _literal(metadata, "kpt_names") or {}
            return cls(
                names=tuple(str(name).strip() for name in names),
                task="detect" if task == "detector" else task,
                version=metadata.get("model_type", "").strip().lower(),
                finished=metadata.get("end2end") == "True" or "'nms': True" in metadata.get("args", ""),
                anchors_px=np.array(anchors, float).reshape(-1, 3, 2) if anchors else None,
                squashed_angle=any("Sigmoid" in name for name in output_names),  # the vendor's rule
                keypoint_depth=int((_literal(metadata, "kpt_shape") or (0, 3))[1]),
                keypoint_names={int(key): list(map(str, value)) for key, value in point_names.items()},
                stride_px=64 if metadata.get("stride") == "64" else 32,
            )
        except (TypeError, LookupError, AttributeError, OverflowError, ValueError) as error:
            raise ValueError(f"its metadata cannot be read ({error})") from None


def _literal(metadata: dict[str, str], key: str) -> Any:
    text = metadata.get(key, "").strip()
    if len(text) > MAX_LITERAL_CHARS:
        raise ValueError(f"`{key}` is longer than {MAX_LITERAL_CHARS} characters")
    try:
        value = ast.literal_eval(text) if text else []
    except (ValueError, SyntaxError, MemoryError, RecursionError):
        value = None
    if not isinstance(value, dict | list | tuple):
        raise ValueError(f"`{key}` is not a plain list")
    return value

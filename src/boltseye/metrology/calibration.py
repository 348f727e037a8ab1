"""A calibration: the camera over its plane, the machine's frame on that plane, and their file."""

import json
import zlib
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import map_coordinates

from boltseye.errors import UserError
from boltseye.files import check_version, require_replaceable, write_atomically
from boltseye.metrology.board import Board
from boltseye.metrology.camera import Camera
from boltseye.metrology.sheet import Sheet
from boltseye.orientation import EXIF_TURNS, SWAPS_SIDES, orientation_of
from boltseye.text_files import naming, read_json

FORMAT = "boltseye calibration"
VERSION = 2  # version 1 lacks the board, its thickness, the covered area, the sheet and the check
MAX_FILE_BYTES = 1_000_000  # a real one has two thousand
SIGMA_GRID = (9, 15)  # rows and columns, from edge to edge of the frame


@dataclass(frozen=True, eq=False)
class Calibration:
    camera: Camera
    machine_from_plane: np.ndarray = field(default_factory=lambda: np.eye(2, 3))  # affine, (2, 3)
    plane_sigma_mm: float = 0.0  # the calibration's own error on the plane, along each axis
    sigma_grid_mm: np.ndarray | None = None  # the same over SIGMA_GRID: it soars where no photo reached
    touched: bool = False  # tells a machine frame that happens to equal the board's from none
    board: Board | None = None  # the one that it was made with, where that is known
    thickness_mm: float | None = None  # of that board
    covered_px: np.ndarray | None = None  # (n, 2) convex outline, outside which it gives no millimetres
    sheet: Sheet | None = None  # where the printed sheet lies, if it was in view
    check_miss_mm: float | None = None  # the most that the machine's tip missed by; None until it is checked
    path: Path | None = None  # that it was loaded from

    @cached_property
    def taught(self) -> bool:
        """Whether positions are in a machine's frame rather than the board's."""
        return self.touched or not np.array_equal(self.machine_from_plane, np.eye(2, 3))

    @property
    def mirrored(self) -> bool:
        """Whether the machine's Y lies clockwise from its X, seen from the camera."""
        return bool(np.linalg.det(self.machine_from_plane[:, :2]) < 0)

    def with_machine_frame(self, machine_from_plane: np.ndarray) -> Self:
        """Newly taught, and so not yet checked."""
        return replace(self, machine_from_plane=machine_from_plane, touched=True, check_miss_mm=None)

    def to_machine(self, points_mm: ArrayLike) -> np.ndarray:
        """(..., 2) points of the plane in the machine's frame."""
        return np.asarray(points_mm) @ self.machine_from_plane[:, :2].T + self.machine_from_plane[:, 2]

    def heading_to_machine(self, heading_deg: ArrayLike) -> np.ndarray:
        """Headings on the plane as angles from the machine's +X towards its +Y, in [0, 360)."""
        heading = np.radians(heading_deg)
        along = np.stack([np.cos(heading), np.sin(heading)], axis=-1) @ self.machine_from_plane[:, :2].T
        return np.degrees(np.arctan2(along[..., 1], along[..., 0])) % 360 % 360  # -1e-20 % 360 is 360

    def sigma_mm_at(self, pixels: ArrayLike) -> np.ndarray:
        """The calibration's own error, along each axis, at (n, 2) pixels."""
        shares = np.asarray(pixels, float) / np.subtract(self.camera.image_size, 1)
        if self.sigma_grid_mm is None:
            return np.full(len(shares), self.plane_sigma_mm)
        cells = shares[:, ::-1] * np.subtract(SIGMA_GRID, 1)
        return map_coordinates(self.sigma_grid_mm, cells.T, order=1, mode="nearest")

    def covers(self, pixels: ArrayLike) -> np.ndarray:
        """Whether the board's photos settled the lens at each of (n, 2) pixels."""
        pixels = np.reshape(pixels, (-1, 2))
        if self.covered_px is None:
            return np.ones(len(pixels), bool)
        pixels = np.clip(pixels, 0, np.subtract(self.camera.image_size, 1))
        edges = np.roll(self.covered_px, -1, axis=0) - self.covered_px
        offsets = pixels[:, None] - self.covered_px
        sides = edges[:, 0] * offsets[..., 1] - edges[:, 1] * offsets[..., 0]
        slack = 0.5 * np.hypot(*edges.T)  # half a pixel
        return (sides >= -slack).all(axis=1) | (sides <= slack).all(axis=1)

    def needs_turning_back(self, image: np.ndarray) -> bool:
        """Whether EXIF has turned this picture. A calibration describes the pixels as the sensor has them."""
        orientation = orientation_of(image)
        if orientation not in EXIF_TURNS or self.camera.is_scale:
            return False
        height, width = image.shape[:2]
        # Release 0.1.0 calibrated portrait photos as they are displayed.
        made_as_displayed = orientation in SWAPS_SIDES and (width, height) == self.camera.image_size
        return width == height or not made_as_displayed

    def require_size(self, image_size: tuple[int, int]) -> None:
        """Refuse any other (width, height): a camera's other modes crop and shift as well as scale."""
        width, height = image_size
        own_width, own_height = self.camera.image_size
        if (width, height) != (own_width, own_height):
            raise UserError(
                f"the picture is {width}x{height} but the calibration is for {own_width}x{own_height}; "
                "use that size, or calibrate again at this one"
            )

    def to_json(self) -> str:
        fields = {
            "format": FORMAT,
            "version": VERSION,
            "image_size": [int(side) for side in self.camera.image_size],
            "camera_matrix": self.camera.matrix.tolist(),
            "distortion": self.camera.distortion.tolist(),
            "rotation": self.camera.rotation.tolist(),
            "translation_mm": self.camera.translation_mm.tolist(),
            "machine_from_plane": self.machine_from_plane.tolist(),
            "taught": self.taught,
            "plane_sigma_mm": float(self.plane_sigma_mm),
            "sigma_grid_mm": None if self.sigma_grid_mm is None else self.sigma_grid_mm.round(4).tolist(),
            "board": None if self.board is None else asdict(self.board),
            "thickness_mm": self.thickness_mm,
            "covered_px": None if self.covered_px is None else self.covered_px.tolist(),
            "plane_from_sheet": None if self.sheet is None else self.sheet.plane_from_sheet.tolist(),
            "sheet_only": self.sheet is not None and self.sheet.only_reference,
            "check_miss_mm": self.check_miss_mm,
        }
        lines = (f'  "{name}": {json.dumps(value, allow_nan=False)}' for name, value in fields.items())
        return "{\n" + ",\n".join(lines).replace("], [", "],\n    [") + "\n}\n"  # a matrix row to a line

    def fingerprint(self) -> int:
        """For files that belong to one calibration. It survives saving and loading."""
        fields = json.loads(self.to_json(), parse_int=float)  # a 3 that was typed is read back as 3.0
        return zlib.crc32(json.dumps(fields).encode())

    def save(self, path: Path | str) -> None:
        """It replaces only a calibration, and a taught one only if this one is taught too."""
        require_no_loss(Path(path), self.taught)
        write_atomically(Path(path), self.to_json().encode())

    @classmethod
    def load(cls, path: Path | str) -> Self:
        with naming(path):
            fields = read_json(Path(path), MAX_FILE_BYTES)
            try:
                return replace(cls.from_fields(fields), path=Path(path).absolute())
            except ValueError as error:
                raise UserError(f"damaged calibration: {error}. Mend it, or calibrate again") from None

    @classmethod
    def from_fields(cls, fields: Any) -> Self:
        if not isinstance(fields, dict) or fields.get("format") != FORMAT:
            raise UserError("not a boltseye calibration; `boltseye calibrate` writes one")
        check_version(fields.get("version"), VERSION, "calibration")
        width, height = _numbers(fields, "image_size", (2,))
        camera = Camera(
            (int(width), int(height)),
            _numbers(fields, "camera_matrix", (3, 3)),
            _numbers(fields, "distortion", (5,)),
            _numbers(fields, "rotation", (3, 3)),
            _numbers(fields, "translation_mm", (3,)),
        )
        calibration = cls(
            camera,
            _numbers(fields, "machine_from_plane", (2, 3)),
            float(_numbers(fields, "plane_sigma_mm", ())),
            None if fields.get("sigma_grid_mm") is None else _numbers(fields, "sigma_grid_mm", SIGMA_GRID),
            fields.get("taught") is True,
            _board(fields.get("board")),
            _optional_number(fields, "thickness_mm"),
            _outline(fields, "covered_px"),
            _sheet(fields),
            _optional_number(fields, "check_miss_mm"),
        )
        calibration._require_possible()
        return calibration

    def _require_possible(self) -> None:
        """A file can be good JSON and still describe no camera."""
        camera = self.camera
        (fx, skew, cx), (zero, fy, cy), last_row = camera.matrix.tolist()
        width, height = camera.image_size
        if not (fx > 0 and fy > 0 and [skew, zero, *last_row] == [0, 0, 0, 0, 1]):
            raise ValueError("camera_matrix is not a camera's")
        if not (0 < cx < width and 0 < cy < height):
            raise ValueError("the centre in camera_matrix lies outside image_size")
        square = np.allclose(camera.rotation @ camera.rotation.T, np.eye(3), atol=1e-4)
        if not square or np.linalg.det(camera.rotation) < 0:
            raise ValueError("rotation is not a rotation")
        if camera.position_mm[2] <= 0 or camera.rotation[2, 2] >= 0:
            raise ValueError("the camera does not look down at the plane")
        if not np.allclose(np.linalg.svd(self.machine_from_plane[:, :2], compute_uv=False), 1, atol=0.1):
            raise ValueError("machine_from_plane does not keep millimetres")
        if self.plane_sigma_mm < 0:
            raise ValueError("plane_sigma_mm is negative")


def require_no_loss(path: Path, taught: bool) -> None:
    """Before a calibration is written there. Without its frame, a machine would get the board's."""
    require_replaceable(path, f'"{FORMAT}"'.encode())
    if taught or not path.is_file() or path.stat().st_size == 0:
        return
    try:
        was_taught = Calibration.load(path).taught
    except UserError as error:
        raise UserError(f"{error}\nIt may hold a taught machine frame, so write to a new name") from None
    if was_taught:
        raise UserError(f"{path} holds a taught machine frame; write to a new name, then teach that one")


def _board(fields: Any) -> Board | None:
    if fields is None:
        return None
    if not isinstance(fields, dict) or not isinstance(fields.get("dictionary"), str | None):
        raise ValueError("board should give columns, rows, square_mm, marker_mm and dictionary")
    return Board(
        int(_numbers(fields, "columns", ())),
        int(_numbers(fields, "rows", ())),
        float(_numbers(fields, "square_mm", ())),
        float(_numbers(fields, "marker_mm", ())),
        fields.get("dictionary"),
    )


def _sheet(fields: dict[str, Any]) -> Sheet | None:
    if fields.get("plane_from_sheet") is None:
        return None
    plane_from_sheet = _numbers(fields, "plane_from_sheet", (2, 3))
    if np.linalg.det(plane_from_sheet[:, :2]) < 0.01:
        raise ValueError("plane_from_sheet is not a sheet's place")
    return Sheet(plane_from_sheet, fields.get("sheet_only") is True)


def _outline(fields: dict[str, Any], name: str) -> np.ndarray | None:
    points = fields.get(name)
    if points is None:
        return None
    if not isinstance(points, list) or len(points) < 3:
        raise ValueError(f"{name} should be three or more points")
    return _numbers(fields, name, (len(points), 2))


def _optional_number(fields: dict[str, Any], name: str) -> float | None:
    return None if fields.get(name) is None else float(_numbers(fields, name, ()))


def _numbers(fields: dict[str, Any], name: str, shape: tuple[int, ...]) -> np.ndarray:
    values = np.array(fields.get(name), object)
    if values.shape != shape or not all(
        type(value) in (int, float) and abs(value) < 1e12 for value in values.flat
    ):
        wanted = f"{' x '.join(map(str, shape))} numbers" if shape else "a number"
        raise ValueError(f"{name} should be {wanted}")
    return values.astype(float)

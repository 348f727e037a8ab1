"""The renderer's inner loops, compiled by Numba: rings to meshes, meshes to pixels and shadows."""

import math

import numpy as np
from numba import njit

compiled = njit(cache=True, fastmath={"contract", "reassoc", "arcp", "nsz"}, error_model="numpy")


@compiled
def sweep(rings: np.ndarray, segments: int, gap_rad: float, plane_from_body: np.ndarray) -> np.ndarray:
    """The (R, segments + 1, 3) vertices of a body, placed by a (3, 4) transform."""
    vertices = np.empty((len(rings), segments + 1, 3))
    for column in range(segments + 1):
        turn = column / segments
        angle = gap_rad / 2 + turn * (2 * math.pi - gap_rad)
        cos, sin = math.cos(angle), math.sin(angle)
        for row in range(len(rings)):
            radius, sides, inner = rings[row, 1], rings[row, 2], rings[row, 3]
            if sides > 0:
                wedge = 2 * math.pi / sides
                radius = min(radius, inner / math.cos((angle + wedge / 2) % wedge - wedge / 2))
            elif sides < 0:
                radius = inner + (radius - inner) * math.cos(angle * sides / 2) ** 6
            z = min(max(rings[row, 0] + rings[row, 6] * turn, rings[row, 7]), rings[row, 8])
            for axis in range(3):
                m = plane_from_body[axis]
                vertices[row, column, axis] = (m[0] * cos + m[1] * sin) * radius + m[2] * z + m[3]
    return vertices


@njit(cache=True, inline="always", error_model="numpy")
def _span(y: int, a: tuple, b: tuple, c: tuple, width: int) -> tuple[int, int]:
    """The pixels of row y inside a triangle."""
    left, right = 1e9, -1e9
    for p, q in ((a, b), (b, c), (c, a)):
        if (p[1] <= y) != (q[1] <= y):
            x = p[0] + (y - p[1]) * (q[0] - p[0]) / (q[1] - p[1])
            left, right = min(left, x), max(right, x)
    return max(math.ceil(left), 0), min(math.ceil(right), width)


@njit(cache=True, inline="always")
def _rows(a: tuple, b: tuple, c: tuple, height: int) -> tuple[int, int]:
    return max(math.ceil(min(a[1], b[1], c[1])), 0), min(math.ceil(max(a[1], b[1], c[1])), height)


@njit(cache=True, inline="always")
def _area(a: tuple, b: tuple, c: tuple) -> float:
    return ((c[0] - a[0]) * (b[1] - a[1]) - (b[0] - a[0]) * (c[1] - a[1])) / 2


@compiled
def draw_faces(
    points: np.ndarray,
    ranges: np.ndarray,
    both_sides: bool,
    first_face: int,
    depths: np.ndarray,
    faces: np.ndarray,
    owners: np.ndarray,
) -> int:
    """Z-buffer a mesh's face numbers into `faces`. Returns how many samples it covers, hidden or not.

    `owners` remembers which mesh last reached each sample, so that none is counted twice.
    """
    height, width = faces.shape
    columns = points.shape[1] - 1
    covered = 0
    for row in range(points.shape[0] - 1):
        for column in range(columns):
            a = (points[row, column, 0], points[row, column, 1], ranges[row, column])
            far = (
                points[row + 1, column + 1, 0],
                points[row + 1, column + 1, 1],
                ranges[row + 1, column + 1],
            )
            side = (points[row, column + 1, 0], points[row, column + 1, 1], ranges[row, column + 1])
            up = (points[row + 1, column, 0], points[row + 1, column, 1], ranges[row + 1, column])
            for b, c in ((side, far), (far, up)):
                area = _area(a, b, c)
                if (abs(area) if both_sides else area) < 1e-9:
                    continue
                slope_x = ((c[2] - a[2]) * (b[1] - a[1]) - (b[2] - a[2]) * (c[1] - a[1])) / (2 * area)
                slope_y = ((b[2] - a[2]) * (c[0] - a[0]) - (c[2] - a[2]) * (b[0] - a[0])) / (2 * area)
                top, bottom = _rows(a, b, c, height)
                for y in range(top, bottom):
                    left, right = _span(y, a, b, c, width)
                    for x in range(left, right):
                        covered += owners[y, x] != first_face
                        owners[y, x] = first_face
                        depth = a[2] + slope_x * (x - a[0]) + slope_y * (y - a[1])
                        if faces[y, x] == 0 or depth < depths[y, x]:
                            depths[y, x], faces[y, x] = depth, first_face + row * columns + column
    return covered


@compiled
def cast_shadows(
    feet: np.ndarray, heights_mm: np.ndarray, shifts_per_mm: np.ndarray, blocked: np.ndarray
) -> None:
    """Set bit k of `blocked` where the mesh hides light k, whose shadow moves by `shifts_per_mm[k]`."""
    height, width = blocked.shape
    for light in range(len(shifts_per_mm)):
        bit = np.uint32(1 << light)
        xs = feet[:, :, 0] + heights_mm * shifts_per_mm[light, 0]
        ys = feet[:, :, 1] + heights_mm * shifts_per_mm[light, 1]
        for row in range(feet.shape[0] - 1):
            for column in range(feet.shape[1] - 1):
                a, far = (
                    (xs[row, column], ys[row, column]),
                    (xs[row + 1, column + 1], ys[row + 1, column + 1]),
                )
                side, up = (
                    (xs[row, column + 1], ys[row, column + 1]),
                    (xs[row + 1, column], ys[row + 1, column]),
                )
                for b, c in ((side, far), (far, up)):
                    if _area(a, b, c) > 0:
                        top, bottom = _rows(a, b, c, height)
                        for y in range(top, bottom):
                            left, right = _span(y, a, b, c, width)
                            for x in range(left, right):
                                blocked[y, x] |= bit


@compiled
def light_left(blocked: np.ndarray, shares: np.ndarray) -> np.ndarray:
    left = np.ones(blocked.shape, np.float32)
    for y in range(blocked.shape[0]):
        for x in range(blocked.shape[1]):
            if blocked[y, x]:
                for light in range(len(shares)):
                    left[y, x] -= shares[light] * ((blocked[y, x] >> light) & 1)
    return left


@compiled
def count_faces(faces: np.ndarray, total: int) -> np.ndarray:
    counts = np.zeros(total, np.int32)
    for face in faces.ravel():
        if face:
            counts[face] += 1
    return counts


@compiled
def clear_under(faces: np.ndarray, picture: np.ndarray) -> None:
    """Take out of each pixel of the ground the share of its samples that faces cover."""
    samples = faces.shape[0] // picture.shape[0]
    for y in range(picture.shape[0]):
        for x in range(picture.shape[1]):
            bare = 0
            for row in range(y * samples, (y + 1) * samples):
                for column in range(x * samples, (x + 1) * samples):
                    bare += faces[row, column] == 0
            for channel in range(3):
                picture[y, x, channel] *= bare / samples**2


@compiled
def light_past_others(
    faces: np.ndarray,
    depths: np.ndarray,
    own_faces: tuple[int, int],
    pixel: tuple[int, int],
    rays: np.ndarray,
) -> float:
    """The share of the light that other meshes let through to this sample, by what the camera sees of them.

    A ray is its whole run in x, in y and in depth, and its share of the light.
    """
    height, width = faces.shape
    x, y = pixel
    left = 1.0
    for ray in range(len(rays)):
        for along in (0.04, 0.12, 0.25, 0.45, 0.7, 1.0):
            column = int(x + 0.5 + along * rays[ray, 0])
            row = int(y + 0.5 + along * rays[ray, 1])
            if not (0 <= column < width and 0 <= row < height):
                break
            face = faces[row, column]
            is_other = face > 0 and not own_faces[0] <= face < own_faces[1]
            if is_other and depths[row, column] < depths[y, x] + along * rays[ray, 2]:
                left -= rays[ray, 3]
                break
    return left


@compiled
def paint_faces(
    faces: np.ndarray,
    depths: np.ndarray,
    own_faces: tuple[int, int],
    window: tuple[int, int, int, int],
    colours: np.ndarray,
    rays: np.ndarray,
    texture: tuple[np.ndarray, np.ndarray, float],
    picture: np.ndarray,
) -> None:
    """Add one mesh's samples to the pixels of `picture` within `window`: left, top, right and bottom.

    A face has two colours, clean and stained. `texture` is a tiled map of stains and of grain,
    the (2, 3) map from pixels to it, and the contrast of the grain.
    """
    samples = faces.shape[0] // picture.shape[0]
    blotches, to_map, grain = texture
    side = len(blotches)
    for y in range(window[1], window[3]):
        for x in range(window[0], window[2]):
            gain = stain = -1.0  # worked out once for each pixel that needs them
            for row in range(y * samples, (y + 1) * samples):
                for column in range(x * samples, (x + 1) * samples):
                    if not own_faces[0] <= faces[row, column] < own_faces[1]:
                        continue
                    if stain < 0:
                        u = int(to_map[0, 0] * x + to_map[0, 1] * y + to_map[0, 2]) % side
                        v = int(to_map[1, 0] * x + to_map[1, 1] * y + to_map[1, 2]) % side
                        stain = blotches[v, u, 0]
                        gain = math.exp(grain * (blotches[v, u, 1] - 0.4)) / samples**2
                        gain *= light_past_others(faces, depths, own_faces, (column, row), rays)
                    face = faces[row, column] - own_faces[0]
                    for channel in range(3):
                        picture[y, x, channel] += gain * (
                            colours[face, channel] + stain * colours[face, 3 + channel]
                        )

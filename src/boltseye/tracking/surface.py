"""What the parts lie on, as far as a few of the picture's pixels tell."""

from functools import cached_property

import cv2
import numpy as np

from boltseye.measuring.sampling import sample

CELLS = 64  # of a coarse grid, along the picture's longer side
TEXTURE_STEP = 1 / 320  # of that side: the distance over which texture is measured
TEXTURE_PERCENTILE = 35  # low, so that even a tray that is half full of parts does not count as texture
TEXTURE_SPREAD = 8  # from that percentile to what the texture hardly ever exceeds
LEAST_SHARE = 0.22  # of the middle of the picture: a colour that covers less is not the surface's

# A shadow or a change of light keeps a colour's tint, and leaves it within these shares of its brightness.
DIMMEST = 0.45
BRIGHTEST = 1.7
TINT = 0.15
NOISE = 8  # grey levels
FAINT_SHADOW = 28  # grey levels: on a dark mat, so little less may be a shadow at any share

# Grey levels. A camera's first frames may be black or white.
DARK = 30
BURNT_OUT = 250

LEAST_CONTRAST = 25  # grey levels between a part and the surface
LEAST_CONTRAST_SHARE = 0.2  # and the same, as a share of the surface's brightness

_ALONG = np.linspace(0.15, 0.85, 16)
_MIDDLE = (_ALONG + 1j * _ALONG[:, None]).ravel()  # in shares of the picture's width and height
_COMPASS = np.array([1, 1 + 1j, 1j, -1 + 1j, -1, -1 - 1j, -1j, 1 - 1j])
_GREY = np.full(3, 1 / 3, np.float32)


class Surface:
    """The surface in one picture. Nothing is computed until it is asked for."""

    def __init__(self, image: np.ndarray) -> None:
        self.image = image
        self._middle_px = _MIDDLE.real * image.shape[1] + 1j * _MIDDLE.imag * image.shape[0]

    @cached_property
    def cells(self) -> np.ndarray:
        """One 8-bit colour for each cell of the grid."""
        height, width = self.image.shape[:2]
        rows, columns = grid_shape((width, height))
        return cv2.resize(self.image, (columns, rows))

    @cached_property
    def texture(self) -> float:
        """In grey levels: how far the bare surface differs from itself, by its grain and by noise."""
        step_px = max(TEXTURE_STEP * max(self.image.shape), 2)
        beside = self.colours_at(self._middle_px + step_px * (1 + 1j))
        return float(texture_of(grey(beside - self._middle_colours)))

    @property
    def is_dark(self) -> bool:
        return bool(self.cells.max() <= DARK)

    @property
    def is_burnt_out(self) -> bool:
        return bool(self.cells.min() >= BURNT_OUT)

    def may_be(self, colours: np.ndarray) -> np.ndarray:
        """For (N, 3) colours. A surface is large, unlike a gantry's carriage or the blade of a tool."""
        return is_alike(self._middle_colours[::3], colours[:, None], self.texture).mean(axis=1) >= LEAST_SHARE

    def colour_round(self, outlines: np.ndarray) -> np.ndarray:
        """(N, 3) the usual colour just outside each outline."""
        return np.sort(self.colours_at(points_round(outlines, 1.4)), axis=1)[:, len(_COMPASS) // 2]

    def light_on(self, colours: np.ndarray) -> np.ndarray:
        """The brightness of (N, 3) colours, over that of the picture's lighter parts."""
        greys = np.sort(grey(self._middle_colours))
        lighter = greys[len(greys) * 3 // 4]  # a gantry or a hand may darken half of the picture
        return (grey(colours) + 1) / (lighter + 1)

    def shows_at(self, outlines: np.ndarray) -> np.ndarray:
        """Whether only the surface lies within each outline."""
        local = self.colour_round(outlines)
        foreign = self.stands_out(points_round(outlines, 0.55), local)
        return (foreign.sum(axis=1) <= 1) & self.may_be(local)

    def stands_out(self, points_px: np.ndarray, local: np.ndarray) -> np.ndarray:
        """Whether each of (N, M) complex pixels differs from its row's `local` colour, as a part does."""
        contrast = np.maximum(LEAST_CONTRAST_SHARE * local.max(axis=1), max(LEAST_CONTRAST, self.texture))
        return np.abs(self.colours_at(points_px) - local[:, None]).max(axis=2) > contrast[:, None]

    def colours_at(self, points_px: np.ndarray) -> np.ndarray:
        """The mean of the four pixels nearest to each complex point, which halves the noise."""
        corners_px = np.rint(np.ascontiguousarray(points_px, np.complex64).view(np.float32)) - np.float32(0.5)
        return sample(self.image, corners_px.view(np.complex64)).astype(np.float32)

    def holds(self, points_px: np.ndarray) -> np.ndarray:
        height, width = self.image.shape[:2]
        return (
            (points_px.real >= 0)
            & (points_px.real < width)
            & (points_px.imag >= 0)
            & (points_px.imag < height)
        )

    @cached_property
    def _middle_colours(self) -> np.ndarray:
        return self.colours_at(self._middle_px)


def grid_shape(size_px: tuple[int, int]) -> tuple[int, int]:
    """The rows and columns of cells, for a picture of this width and height."""
    width, height = size_px
    scale = CELLS / max(width, height)
    return max(round(height * scale), 1), max(round(width * scale), 1)


def texture_of(differences: np.ndarray) -> np.ndarray:
    """From differences between nearby grey levels, along the last axis."""
    rank = differences.shape[-1] * TEXTURE_PERCENTILE // 100
    return TEXTURE_SPREAD * np.partition(np.abs(differences), rank)[..., rank]


def points_round(outlines: np.ndarray, share: float, beyond_px: float = 0) -> np.ndarray:
    """(N, 8) complex pixels on each outline, scaled by `share` and then grown by `beyond_px`."""
    x, y, length, width, angle_deg = outlines.T[:, :, None]
    along = _COMPASS.real * (share * length / 2 + beyond_px)
    across = _COMPASS.imag * (share * width / 2 + beyond_px)
    return x + 1j * y + (along + 1j * across) * np.exp(-1j * np.radians(angle_deg))


def is_alike(colours: np.ndarray, others: np.ndarray, texture: float) -> np.ndarray:
    """Whether each colour may be the other one under another light."""
    greys = grey(colours)
    other_greys = grey(others)
    dimmest = np.minimum(DIMMEST * other_greys, other_greys - FAINT_SHADOW)
    lit_alike = (greys > dimmest) & (greys < BRIGHTEST * other_greys + NOISE)
    return lit_alike & (tint_between(colours, others) < TINT * other_greys + max(NOISE, texture / 2))


def tint_between(colours: np.ndarray, others: np.ndarray) -> np.ndarray:
    """How far two colours differ in grey levels, once the second is made as bright as the first."""
    gains = (grey(colours) + 1) / (grey(others) + 1)
    errors = np.abs(colours - gains[..., None] * others)
    return np.maximum(np.maximum(errors[..., 0], errors[..., 1]), errors[..., 2])


def grey(colours: np.ndarray) -> np.ndarray:
    return (colours.reshape(-1, 3) @ _GREY).reshape(colours.shape[:-1])

import cv2

from maix import _world
from maix.err import Err
from maix.image import Fit, Format


class Display:
    def __init__(self, width=-1, height=-1, format=Format.FMT_RGB888, device="", open=True):
        pass

    def show(self, img, fit=Fit.FIT_CONTAIN):
        if img._pixels.shape != (480, 640, 3):
            raise _world.Misuse("it would be scaled, and touches would miss their buttons")
        draft = _world.folder() / "draft.bmp"
        cv2.imwrite(str(draft), img._pixels[..., :: 1 if img._format == Format.FMT_BGR888 else -1])
        draft.replace(draft.with_name("screen.bmp"))
        return Err.ERR_NONE

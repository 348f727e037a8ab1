"""Python loads this at start-up. It hides every package that the camera does not ship."""

import os
import sys

SHIPPED = {"numpy", "cv2", "scipy", "onnxruntime", "PIL", "flask", "maix", "boltseye"}
THEIR_NEEDS = {
    "werkzeug",
    "jinja2",
    "markupsafe",
    "itsdangerous",
    "click",
    "blinker",
    "packaging",
    "flatbuffers",
}
SHIPPED.discard(os.environ.get("MAIX_LACKS"))  # as on a camera with an older system


class OnlyShipped:
    @staticmethod
    def find_spec(name, path, target=None):
        if path is None and name[0] != "_" and name not in SHIPPED | THEIR_NEEDS | sys.stdlib_module_names:
            raise ModuleNotFoundError(f"the camera has no module named {name!r}", name=name)


sys.meta_path.insert(0, OnlyShipped)

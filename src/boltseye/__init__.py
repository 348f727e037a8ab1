"""Find, measure and sort screws, nuts and washers."""

from boltseye.errors import UserError
from boltseye.images import read_image
from boltseye.metrology.calibration import Calibration
from boltseye.metrology.sheet_fit import calibrate_on_sheet
from boltseye.photo import measure_photo
from boltseye.pipeline import Pipeline, Settings
from boltseye.results import Parts
from boltseye.scene import Part, Scene
from boltseye.videos import read_video

__all__ = [
    "Calibration",
    "Part",
    "Parts",
    "Pipeline",
    "Scene",
    "Settings",
    "UserError",
    "calibrate_on_sheet",
    "measure_photo",
    "read_image",
    "read_video",
]
__version__ = "0.2.0"

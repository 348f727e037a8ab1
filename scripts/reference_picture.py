"""Renders the picture that `boltseye doctor` checks the models on: python scripts/reference_picture.py"""

import cv2
import numpy as np

from boltseye.datasets.rendering.renderer import Placement, render
from boltseye.datasets.rendering.sensor import Sensor, develop
from boltseye.datasets.rendering.shading import Finish, Lighting
from boltseye.diagnostics.reference import CAMERA, PARTS, PICTURE
from boltseye.parts.catalogue import Catalogue

MAT = (104, 92, 70)  # BGR
FINISH_BY_KIND = {"socket_cap_screw": "black", "square_nut": "brass"}

rng, catalogue = np.random.default_rng(0), Catalogue.standard()
placements = [
    Placement(catalogue.find(*part[:3]), *part[3:], Finish.named(FINISH_BY_KIND.get(part.kind, "zinc")))
    for part in PARTS
]
grain = cv2.resize(rng.normal(0, 2.5, (90, 160)), CAMERA.image_size, interpolation=cv2.INTER_CUBIC)
light, _ = render(CAMERA, placements, np.uint8(grain[..., None] + MAT), Lighting.soft())
picture = develop(light, Sensor(exposure=1.2, noise=1.0), rng)
PICTURE.write_bytes(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes())

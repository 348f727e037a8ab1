"""Whether a part's height is really known. The head goes down only on a part whose height is."""

import cmath
import math

import numpy as np

from boltseye.scene import Part
from boltseye.tracking.bores import has_filled_bore
from boltseye.tracking.marks import is_mark
from boltseye.tracking.observation import Observation
from boltseye.tracking.projection import Projection

SURE = 0.95  # the score above which a catalogue size shows that a screw lies
STUBBY = 1.6  # a screw's length over its head's width; a screw on its head looks no longer than this
SLENDER = 2.2  # likewise; a standing screw that looks longer is seldom given a size
RADIAL_DEG = 18  # how nearly a standing screw's axis points away from the camera
STUBBY_RADIAL_DEG = 45  # likewise, if it looks stubby: so short an axis has a vague direction
TALLEST = 7  # in widths of its head: a longer screw does not stand


def with_checked_height(part: Part, observation: Observation) -> Part:
    """The part without its height, unless it is seen to rest as its kind does."""
    if part.x_mm is None:
        return part
    if part.kind.family is None:  # a user's own class, whose height no picture tells
        return _at_height(part, observation.settings.own_class_height_mm / 2, observation.projection)
    if is_mark(part, observation.surface, observation.projection):
        return part.changed(height_mm=None, low=True)
    upended = part.kind.period_deg is not None and part.heading_deg is None
    if upended or (part.kind.lies_down and _may_stand(part, observation.projection)):
        return part.changed(height_mm=None)
    # A part that lies across a flat washer looks like a split too.
    if part.kind.split and part.whole and not part.size:
        return part.changed(height_mm=None)
    if part.family == "washer" and has_filled_bore(part, observation.surface, observation.projection):
        return part.changed(height_mm=None, low=False)
    return part


def _at_height(part: Part, height_mm: float, projection: Projection) -> Part:
    """It was measured as if it lay in the plane."""
    if not height_mm:
        return part.changed(height_mm=None)
    seen = np.array(complex(part.x_mm or 0, part.y_mm or 0))
    point = complex(projection.remove_parallax(seen, np.array(height_mm)))
    return part.changed(x_mm=point.real, y_mm=point.imag, height_mm=height_mm)


def _may_stand(screw: Part, projection: Projection) -> bool:
    """Seen from above, a screw on its head is a short screw that points away from the camera."""
    assert screw.footprint_mm and screw.heading_deg is not None
    length_mm, width_mm = screw.footprint_mm
    surely_lies = screw.size and (screw.score > SURE or length_mm > SLENDER * width_mm)
    if surely_lies or not screw.whole:
        return False
    outwards = complex(screw.x_mm or 0, screw.y_mm or 0) - projection.nadir
    # Either way, since its head and tip may be mixed up.
    off_radial_deg = abs(math.remainder(math.degrees(cmath.phase(outwards)) - screw.heading_deg, 180))
    lean_mm = length_mm - width_mm  # from the middle of its head to the middle of its tip
    if not screw.size and length_mm < STUBBY * width_mm:
        is_plainly_seen = screw.score > SURE and not screw.kind.is_bare_family and lean_mm > 0
        return not is_plainly_seen or off_radial_deg < STUBBY_RADIAL_DEG
    is_short_enough = lean_mm * projection.altitude < TALLEST * width_mm * (abs(outwards) + lean_mm / 2)
    return off_radial_deg < RADIAL_DEG and is_short_enough

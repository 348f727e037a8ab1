"""The sensor's delay dates each frame. On a belt, the tip misses by the belt's speed times its error."""

import math
from dataclasses import replace

from boltseye.live.frames import Frame
from boltseye.scene import CoordinateFrame, Pause, Scene

GUESS_ERROR_S = 0.1  # webcams differ by so much
HARMLESS_MISS_MM = 0.5
DELAY_UNSET = (
    "a running belt needs the sensor's delay, or the tip would miss; "
    "enter the doctor's figure under Settings, or on a PC give --delay-ms"
)


def would_miss(scene: Scene, frame: Frame) -> bool:
    """Whether a machine would go for parts on a belt, with only a guess of when they were seen."""
    if not frame.delay_is_guessed or scene.frame is not CoordinateFrame.MACHINE:
        return False
    speed_mm_per_s = math.hypot(*scene.belt_velocity or (0, 0))
    miss_mm = speed_mm_per_s * GUESS_ERROR_S
    return miss_mm > HARMLESS_MISS_MM and any(part.pickable for part in scene.parts)


def guard_belt(scene: Scene, frame: Frame) -> Scene:
    """Such a scene stops the machine. After a mere pause, typing the delay would set it moving."""
    return replace(scene, pause=Pause.STOPPED) if would_miss(scene, frame) else scene

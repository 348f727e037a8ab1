"""Finds parts, draws them, and sends them to your STM32. This file is yours to edit."""

from boltseye import Pipeline
from boltseye.device.kit import MaixCamera, Screen, bundled, guard_belt, open_link

camera = MaixCamera()
screen = Screen()
pipeline = Pipeline(
    camera.calibration,  # None until you have calibrated, and positions are then in pixels
    catalogue=bundled("parts.toml"),
    learned=bundled("learned.json"),
    settings=camera.settings,
)

with camera, open_link("text", pipeline, baud=115200) as link:
    for frame in camera.frames():
        scene = pipeline.step(frame.image, frame.time_s)
        scene = guard_belt(scene, frame)  # a running belt needs the setting sensor_delay_ms
        link.offer(scene)

        for part in scene.parts:
            # Your own code goes here.
            print(part)

        picture = screen.draw(frame, scene)  # 640x480, for OpenCV to draw more on
        screen.show(picture)

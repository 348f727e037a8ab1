"""Starts boltseye's app."""

import sys
import time

from maix import app, display, image

try:
    from boltseye.device.app import main
except Exception as error:  # there is no console to look at, and nothing but MaixPy can be trusted to work
    page = image.Image(640, 480)
    page.draw_string(
        8,
        8,
        f"boltseye cannot start: {error}. Run Settings > Install Runtime Libraries, or update the camera's "
        "system. The Func key exits.",
        image.COLOR_WHITE,
        scale=1.5,
    )
    screen = display.Display()
    screen.show(page)
    while not app.need_exit():
        time.sleep(0.1)
    raise

sys.exit(main())

"""A strict stand-in for MaixPy on a MaixCAM2: only what the app uses, with the real one's quirks.

Where the real one would silently do harm, this one raises Misuse. See _world.py for how tests steer it.
"""

from maix import app, camera, display, err, gpio, image, nn, pinmap, sys, tensor, touchscreen, uart

__all__ = [
    "app",
    "camera",
    "display",
    "err",
    "gpio",
    "image",
    "nn",
    "pinmap",
    "sys",
    "tensor",
    "touchscreen",
    "uart",
]

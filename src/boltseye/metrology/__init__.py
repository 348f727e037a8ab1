"""Calibration: the board, the lens, the camera's place, and the machine's frame."""

"""Identities, velocities and agreed sizes over frames.

Points here are complex numbers, x + yj: millimetres in the machine's frame, or pixels without a calibration.
"""

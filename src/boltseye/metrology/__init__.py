"""From boxes to millimetres: camera model, calibration, fine pose and size."""

"""Running on live frames: the one loop that a PC and the camera share."""

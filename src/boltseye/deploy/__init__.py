"""What leaves the PC: the camera's app and the NPU conversion kit."""

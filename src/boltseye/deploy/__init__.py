"""What leaves the PC: firmware images, the camera's app and the NPU conversion kit."""

def device_id(cache=True):
    return "maixcam2"


def maixpy_version():
    return "stand-in"


def runtime_version():
    return "stand-in"


def os_version():
    return "stand-in"


def ip_address():
    return {"lo": "127.0.0.1"}

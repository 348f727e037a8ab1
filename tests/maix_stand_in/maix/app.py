from maix import _world


def need_exit():
    return _world.get("exit", False)


def get_share_path():
    return str(_world.folder() / "share")


def get_sys_config_kv(item, key, value="", from_cache=True):
    return _world.get(f"{item}_{key}", value)

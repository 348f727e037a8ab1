from enum import Enum

from maix import _world

DType = Enum("DType", "UINT8 FLOAT32")


class Tensor:
    _values = None


class Tensors:
    def __init__(self):
        self._buffers = {}

    def __getitem__(self, key):
        if key not in self._buffers:
            raise _world.Misuse("an unknown name dereferences null")
        borrowed = Tensor()
        borrowed._values = self._buffers[key]
        return borrowed


def tensor_to_numpy_float32(t, copy=True):
    return t._values.copy() if copy else t._values

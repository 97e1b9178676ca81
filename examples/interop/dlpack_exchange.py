"""Pass arrays between ptxvm and PyTorch or CuPy through DLPack, with no copy. It needs a GPU.

python dlpack_exchange.py PREFIX/lib/libptxvm.so torch|cupy
"""

import ctypes as c
import importlib
import sys
from typing import Any

DLPACK_CUDA = 2
NO_STREAM = c.c_uint64(0)
CAPSULE_NAME = b"dltensor"

c.pythonapi.PyCapsule_GetPointer.argtypes = [c.py_object, c.c_char_p]
c.pythonapi.PyCapsule_GetPointer.restype = c.c_void_p
c.pythonapi.PyCapsule_New.argtypes = [c.c_void_p, c.c_char_p, c.c_void_p]
c.pythonapi.PyCapsule_New.restype = c.py_object


class Array(c.Structure):
    _fields_ = [
        ("buffer", c.c_uint64),
        ("offset", c.c_size_t),
        ("dtype", c.c_int),
        ("rank", c.c_uint32),
        ("shape", c.c_uint64 * 8),
        ("strides", c.c_int64 * 8),
    ]


class ContextOptions(c.Structure):
    _fields_ = [
        ("size", c.c_size_t),
        ("device", c.c_char_p),
        ("primary", c.c_bool),
        ("synchronous", c.c_bool),
    ]


class Error(c.Structure):
    _fields_ = [("status", c.c_int), ("driver_result", c.c_int), ("message", c.c_char_p)]


class Exported:
    """A DLPack tensor in the form that from_dlpack takes. The taker calls its deleter."""

    def __init__(self, tensor: c.c_void_p) -> None:
        self.tensor = tensor

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CUDA, 0

    def __dlpack__(self, **_options: object) -> object:
        return c.pythonapi.PyCapsule_New(self.tensor, CAPSULE_NAME, None)


class Ptxvm:
    def __init__(self, library: str) -> None:
        self.library = c.CDLL(library)
        self.library.ptxvm_last_error.restype = c.POINTER(Error)
        self.context = c.c_uint64()
        options = ContextOptions(device=b"gpu:0", primary=True)
        self.call("context_create", c.byref(options), c.byref(self.context))

    def call(self, name: str, *args: object) -> None:
        if getattr(self.library, f"ptxvm_{name}")(*args):
            raise RuntimeError(self.library.ptxvm_last_error().contents.message.decode())

    def transpose(self, matrix: Any) -> Exported:
        """Read the framework's own memory, and write the result in ptxvm's."""
        capsule = matrix.__dlpack__(stream=1)  # Ordered before the default stream's next work.
        tensor = c.c_void_p(c.pythonapi.PyCapsule_GetPointer(capsule, CAPSULE_NAME))
        given = Array()
        self.call("array_from_dlpack", self.context, tensor, c.byref(given))

        buffer = c.c_uint64()
        self.call("buffer_create", self.context, c.c_size_t(matrix.nbytes), None, c.byref(buffer))
        result = Array(buffer.value, 0, given.dtype, 2, (given.shape[1], given.shape[0]))
        self.call("transpose", c.byref(result), c.byref(given), NO_STREAM)
        self.call("context_synchronize", self.context)

        self.call("array_to_dlpack", c.byref(result), c.byref(tensor))
        self.call("buffer_release", c.c_uint64(given.buffer))
        self.call("buffer_release", buffer)  # The tensor keeps the memory alive.
        return Exported(tensor)


def address_of(array: Any) -> int:
    return int(array.__cuda_array_interface__["data"][0])


def main() -> int:
    ptxvm, framework = Ptxvm(sys.argv[1]), importlib.import_module(sys.argv[2])
    on_gpu = {"device": "cuda"} if sys.argv[2] == "torch" else {}
    matrix = framework.arange(300 * 200, dtype=framework.float32, **on_gpu).reshape(300, 200)
    view = matrix[1:, ::2]

    exported = ptxvm.transpose(view)
    own_address = c.cast(exported.tensor, c.POINTER(c.c_uint64))[0]
    result = framework.from_dlpack(exported)
    equal, shared = bool((result == view.T).all()), address_of(result) == own_address
    print(f"equal: {equal}, same memory: {shared}")
    return 0 if equal and shared else 1


if __name__ == "__main__":
    sys.exit(main())

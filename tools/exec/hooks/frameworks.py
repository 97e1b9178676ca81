"""Fits Python's CUDA frameworks to the built-in machine, under `ptxvm exec`.

It runs when the first of them starts to load. Each change is made as soon as the thing that it
changes exists, so a version that lacks that thing is left alone.
"""

from __future__ import annotations

import ctypes
import functools
import os
import sys
import time
from collections.abc import Callable
from importlib.machinery import ExtensionFileLoader, SourceFileLoader
from typing import Any

Change = Callable[[Any], None]

# It goes into the keys of their caches. A cubin from another run may have no PTX or no lines.
CACHE_MARK = "ptxvm-1"

waiting: dict[tuple[str, str], Change] = {}


def once_defined(module: str, name: str) -> Callable[[Change], Change]:
    return lambda change: waiting.setdefault((module, name), change)


def apply_changes() -> None:
    for module, name in list(waiting):
        if name in getattr(sys.modules.get(module), "__dict__", ()):
            change = waiting.pop((module, name), None)
            if change:
                change(sys.modules[module])


def wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    """Calls of owner.name go to the wrapper, which gets the original first."""
    original = getattr(owner, name)
    setattr(owner, name, functools.wraps(original)(lambda *a, **k: wrapper(original, *a, **k)))


def is_on(variable: str) -> bool:
    return os.environ.get(variable, "0") not in ("", "0")


@once_defined("cuda.bindings.cyruntime", "__pyx_capi__")
def replace_static_runtime(cyruntime: Any) -> None:
    """Its runtime is stripped, but other modules reach that only through this table."""
    signature = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_void_p)
    point = signature(("PyCapsule_SetPointer", ctypes.pythonapi))
    table = cyruntime.__pyx_capi__
    is_12 = "cudaStreamGetCaptureInfo_v2" in table
    stand_in = ctypes.CDLL("libcudart.so.12" if is_12 else "libcudart.so.13")
    per_thread = is_on("CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM")
    for name, capsule in table.items():
        if is_12 and name == "cudaGetDeviceProperties":
            name += "_v2"  # As CUDA 12's header renames it.
        for suffix in ("_ptsz", "_ptds", "") if per_thread else ("",):
            if hasattr(stand_in, name + suffix):
                point(capsule, ctypes.cast(stand_in[name + suffix], ctypes.c_void_p))
                break


@once_defined("cupy.cuda.compiler", "_get_cupy_cache_key")
def mark_cupys_cache(compiler: Any) -> None:
    wrap(compiler, "_get_cupy_cache_key", lambda key: f"{key()} {CACHE_MARK}")


@once_defined("cupy", "show_config")
def avoid_cubs_scan(cupy: Any) -> None:
    """The only PTX of its CUB is for sm_120, where the scan of a CUB after 3.1 needs that GPU's own
    instructions. CuPy has kernels of its own for all that it asks of CUB."""
    cub = sys.modules.get("cupy.cuda.cub")
    if cub and cub.get_build_version() >= 300200 and "CUPY_ACCELERATORS" not in os.environ:
        cupy._core.set_routine_accelerators([])


def is_watched() -> bool:
    return is_on("PTXVM_CHECK") or is_on("PTXVM_PROFILE")


@once_defined("numba.cuda.codegen", "JITCUDACodegen")
def mark_numbas_cache(codegen: Any) -> None:
    wrap(
        codegen.JITCUDACodegen,
        "magic_tuple",
        lambda key, self: (*key(self), CACHE_MARK, is_watched()),
    )


@once_defined("numba.cuda.dispatcher", "CUDADispatcher")
def keep_numbas_lines(dispatcher: Any) -> None:
    """Numba gives the compiler no source lines unless it is asked to."""

    def start(original: Any, self: Any, *arguments: Any, **keywords: Any) -> None:
        original(self, *arguments, **keywords)
        if not self.targetoptions.get("debug"):
            self.targetoptions["lineinfo"] = True

    if is_watched():
        wrap(dispatcher.CUDADispatcher, "__init__", start)


@once_defined("triton.backends.nvidia.compiler", "CUDABackend")
def mark_tritons_cache(compiler: Any) -> None:
    wrap(compiler.CUDABackend, "hash", lambda key, self: f"{key(self)}-{CACHE_MARK}")


class HostClock:
    """What Triton's benchmarks ask of torch.cuda, where each launch is waited for."""

    class Event:
        def __init__(self, **_: Any) -> None:
            self.seconds = 0.0

        def record(self) -> None:
            self.seconds = time.perf_counter()

        def elapsed_time(self, end: HostClock.Event) -> float:
            return 1000 * (end.seconds - self.seconds)

    @staticmethod
    def synchronize() -> None:
        pass


def register_storages(cuda: ctypes.CDLL, arguments: tuple[Any, ...]) -> list[ctypes.c_void_p]:
    """Tells the checker where each tensor's memory ends."""
    starts = []
    for argument in arguments:
        if hasattr(argument, "untyped_storage"):
            storage = argument.untyped_storage()
            start = ctypes.c_void_p(storage.data_ptr())
            if cuda.cuMemHostRegister_v2(start, ctypes.c_size_t(storage.nbytes()), 0) == 0:
                starts.append(start)
    return starts


def launch_and_wait(launch: Any, *arguments: Any) -> None:
    """Nothing that reads a CPU tensor would wait for the kernel."""
    cuda = ctypes.CDLL("libcuda.so.1")
    registered = register_storages(cuda, arguments) if is_on("PTXVM_CHECK") else []
    try:
        launch(*arguments)
        result = cuda.cuCtxSynchronize()
    finally:
        for start in registered:
            cuda.cuMemHostUnregister(start)
    if result:
        text = ctypes.c_char_p()
        cuda.cuGetErrorString(result, ctypes.byref(text))
        raise RuntimeError(f"Triton Error [CUDA]: {(text.value or b'').decode()}")


def wait_within(start: Any, launcher: Any, *arguments: Any) -> None:
    """A launcher drops the kernel's scratch tensors as it returns, which frees a CPU's at once."""

    def wait(launch: Any, *arguments: Any) -> None:
        launch(*arguments)
        ctypes.CDLL("libcuda.so.1").cuCtxSynchronize()  # A fault sticks, for launch_and_wait.

    start(launcher, *arguments)
    if hasattr(launcher, "launch"):
        wrap(launcher, "launch", wait)


def advise_unless_active(is_active: Callable[[], bool]) -> bool:
    active = is_active()
    if not active:
        print("ptxvm: Triton takes CPU tensors under 'ptxvm exec --host-memory'", file=sys.stderr)
    return active


@once_defined("triton.backends.nvidia.driver", "CudaDriver")
def keep_tritons_tensors_on_the_cpu(driver: Any) -> None:
    """Triton asks PyTorch for the GPU if PyTorch is loaded, and otherwise asks the driver."""
    cuda = driver.CudaDriver
    if not is_on("PTXVM_VM_HOST_MEMORY"):
        cuda.is_active = staticmethod(functools.partial(advise_unless_active, cuda.is_active))
        return

    if not hasattr(cuda, "_get_current_device"):
        print("ptxvm: this Triton is too old to run without a GPU in PyTorch", file=sys.stderr)
        return

    def start(self: Any) -> None:
        self.utils = driver.CudaUtils()
        # The CPU has no index.
        wrap(self.utils, "get_device_properties", lambda get, index: get(index or 0))
        self.launcher_cls = driver.CudaLauncher
        self.get_device_capability = self._get_device_capability
        self.get_current_stream = self._get_current_stream
        self.get_current_device = self._get_current_device
        self.set_current_device = self._set_current_device

    wrap(driver.CudaLauncher, "__init__", wait_within)
    wrap(driver.CudaLauncher, "__call__", launch_and_wait)
    cuda.__init__ = start
    cuda.is_active = staticmethod(driver._cuda_driver_is_active)
    cuda.get_active_torch_device = lambda _: __import__("torch").device("cpu")
    cuda.get_device_interface = lambda _: HostClock
    cuda.get_empty_cache_for_benchmark = lambda _: None
    cuda.clear_cache = lambda *_: None


def load_and_apply(load: Any, loader: Any, module: Any) -> None:
    load(loader, module)
    apply_changes()


for kind in (ExtensionFileLoader, SourceFileLoader):
    wrap(kind, "exec_module", load_and_apply)

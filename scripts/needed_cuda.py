"""Prints the newest major release of CUDA that NVIDIA's driver and its GPUs can all use.

Prints nothing where there is no driver.
"""

import ctypes

COMPUTE_CAPABILITY = (75, 76)  # The attributes of its major and minor numbers.
OLDEST_OF_CUDA_13 = (7, 5)


def capabilities(driver: ctypes.CDLL) -> list[tuple[int, ...]]:
    def attribute(number: int, device: int) -> int:
        value = ctypes.c_int()
        driver.cuDeviceGetAttribute(ctypes.byref(value), number, device)
        return value.value

    count = ctypes.c_int()
    if driver.cuInit(0) != 0 or driver.cuDeviceGetCount(ctypes.byref(count)) != 0:
        return []
    return [
        tuple(attribute(n, device) for n in COMPUTE_CAPABILITY) for device in range(count.value)
    ]


def main() -> None:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return
    version = ctypes.c_int()
    if driver.cuDriverGetVersion(ctypes.byref(version)) != 0 or version.value == 0:
        return
    has_old_gpu = any(gpu < OLDEST_OF_CUDA_13 for gpu in capabilities(driver))
    print(min(version.value // 1000, 12) if has_old_gpu else version.value // 1000)


if __name__ == "__main__":
    main()

load("//bazel:defs.bzl", "ptxvm_library")

package(default_visibility = [
    "//:__pkg__",
    "//bench:__subpackages__",
    "//runtime:__subpackages__",
    "//tests:__subpackages__",
])

# PTXVM_TRACE.
ptxvm_library(
    name = "trace",
    srcs = glob(["trace/*.c"]),
    hdrs = glob(["trace/*.h"]),
    deps = ["//base"],
)

# The table of cu* functions, from NVIDIA's driver or from the built-in machine. Whatever links it
# supplies vm_driver_symbol: //:library has the machine inside, and the stand-in runtime loads it.
ptxvm_library(
    name = "cu",
    srcs = glob(["cu/*.c"]),
    hdrs = glob(["cu/*.h"]),
    deps = [
        ":trace",
        "//base",
        "//loader/image",
        "//bazel/third_party:cuda_headers",
        "//vm/libcuda:entry",
    ],
)

# <ptxvm/driver.h>.
ptxvm_library(
    name = "driver",
    srcs = glob(["driver/*.c"]),
    hdrs = glob(["driver/*.h"]),
    visibility = [
        "//:__pkg__",
        "//bench:__subpackages__",
        "//runtime/kernels:__subpackages__",
        "//runtime/report:__pkg__",
        "//runtime/tune:__pkg__",
        "//runtime:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        ":cu",
        ":trace",
        "//base",
        "//loader/image",
        "//loader/jit",
        "//ptx",
    ],
)

# <ptxvm/runtime.h>. It sees the driver layer only through its public header.
ptxvm_library(
    name = "implicit",
    srcs = glob(["implicit/*"]),
    deps = [
        ":driver",
        ":trace",
        "//base",
    ],
)

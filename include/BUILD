cc_library(
    name = "include",
    hdrs = glob(["ptxvm/*.h"]),
    includes = ["."],
    visibility = ["//:__subpackages__"],
)

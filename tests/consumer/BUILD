cc_binary(
    name = "main",
    srcs = ["main.c"],
    deps = ["@ptxvm"],
)

load("//bazel:defs.bzl", "ptxvm_library")

_PUBLIC = [
    "cfg.h",
    "forms.h",
    "isa.h",
    "link.h",
    "match.h",
    "module.h",
    "opcodes.h",
    "outline.h",
    "own_lines.h",
    "place.h",
    "print.h",
    "printer.h",
    "span.h",
]

ptxvm_library(
    name = "ptx",
    srcs = glob(
        [
            "*.c",
            "*.h",
        ],
        exclude = _PUBLIC,
    ),
    hdrs = _PUBLIC,
    visibility = ["//:__subpackages__"],
    deps = ["//base"],
)

exports_files(["isa.h"])

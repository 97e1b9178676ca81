workspace(name = "ptxvm")

# Bazel would download its C and Java rules. The build needs neither download: bazel/rules_cc gives
# the native rules, and .bazelrc puts bazel/no_java in the Java rules' place.
local_repository(
    name = "rules_cc",
    path = "bazel/rules_cc",
)

load("//bazel:deps.bzl", "ptxvm_dependencies")

ptxvm_dependencies()

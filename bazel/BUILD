exports_files(["embed.sh"])

config_setting(
    name = "fuzzing",
    define_values = {"fuzz": "1"},
    visibility = ["//visibility:public"],
)

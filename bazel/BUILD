exports_files(["embed.sh"])

config_setting(
    name = "fuzzing",
    define_values = {"fuzz": "1"},
    visibility = ["//visibility:public"],
)

# As @platforms//:incompatible, whose package would download its licence rules.
constraint_setting(name = "impossible")

constraint_value(
    name = "never",
    constraint_setting = ":impossible",
    visibility = ["//visibility:public"],
)

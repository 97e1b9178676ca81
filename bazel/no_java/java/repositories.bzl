"""The project has no Java."""

def rules_java_dependencies():
    pass

def rules_java_toolchains():
    pass

"""The project has no Java."""

def local_java_repository(**_attributes):
    pass

"""The natives of java.io."""

from jvm.jdk.natives.java_io import console, descriptors, file_system, serialization, streams

__all__ = ["console", "descriptors", "file_system", "serialization", "streams"]

"""The natives of sun.nio.fs, behind java.nio.file. Most are one system call each."""

from jvm.jdk.natives.sun_nio_fs import attributes, directories, files, stores, watch_service

__all__ = ["attributes", "directories", "files", "stores", "watch_service"]

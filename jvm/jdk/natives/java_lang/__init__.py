"""The natives of java.lang."""

from jvm.jdk.natives.java_lang import (
    classes,
    loaders,
    modules,
    objects,
    process_handles,
    processes,
    system,
    threads,
    traces,
)

__all__ = [
    "classes",
    "loaders",
    "modules",
    "objects",
    "process_handles",
    "processes",
    "system",
    "threads",
    "traces",
]

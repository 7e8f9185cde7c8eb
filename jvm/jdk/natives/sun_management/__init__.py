"""The natives of sun.management, which implement the beans of java.lang.management."""

from jvm.jdk.natives.sun_management import memory, runtime, threads, thresholds

__all__ = ["memory", "runtime", "threads", "thresholds"]

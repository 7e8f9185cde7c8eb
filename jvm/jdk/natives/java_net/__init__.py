"""The natives of java.net. Its sockets are built on those of sun.nio.ch."""

from jvm.jdk.natives.java_net import interfaces, name_lookup

__all__ = ["interfaces", "name_lookup"]

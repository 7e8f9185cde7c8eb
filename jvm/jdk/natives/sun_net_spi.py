"""The natives of sun.net.spi. Proxies come from system properties, never from the desktop's settings."""

from jvm.jdk.native_registry import Natives

Natives("sun/net/spi/DefaultProxySelector").declare_constants({"init()Z": False})

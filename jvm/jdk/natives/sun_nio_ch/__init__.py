"""The natives of sun.nio.ch, behind java.nio.channels."""

from jvm.jdk.natives.sun_nio_ch import (
    datagrams,
    descriptors,
    file_channels,
    inherited_channel,
    polling,
    socket_dispatcher,
    socket_options,
    sockets,
    transfers,
    unix_domain,
)

__all__ = [
    "datagrams",
    "descriptors",
    "file_channels",
    "inherited_channel",
    "polling",
    "socket_dispatcher",
    "socket_options",
    "sockets",
    "transfers",
    "unix_domain",
]

"""Selects the back end."""

from __future__ import annotations

import os
import sys

from jvm.errors import LaunchError
lazy from jvm.host.darwin.host import DarwinHost
lazy from jvm.host.linux.host import LinuxHost
lazy from jvm.host.posix.host import PosixHost


def get_back_end_name() -> str:
    """Return the back end that HOTPLATE_HOST names, or else this platform's. Raise LaunchError for a wrong name."""
    names = ("linux", "posix") if sys.platform == "linux" else ("posix",)
    name = os.environ.get("HOTPLATE_HOST") or names[0]
    if name not in names:
        raise LaunchError(f"HOTPLATE_HOST is {name!r}, but on this system it must be {' or '.join(names)}")
    return name


def create_host(
    *, stdin: int | None = None, stdout: int | None = None, stderr: int | None = None
) -> PosixHost:
    """Return a new `Host`, whose standard streams are `stdin`, `stdout` and `stderr`, or else those of this process.

    The host duplicates these descriptors, so the caller may close its own at once.
    """
    portable_class = DarwinHost if sys.platform == "darwin" else PosixHost
    host_class = LinuxHost if get_back_end_name() == "linux" else portable_class
    return host_class(stdin, stdout, stderr)

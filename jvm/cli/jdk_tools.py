"""The commands that run `java` and `javac` for Hotplate's own use: this machine's, or else on Hotplate itself."""

from __future__ import annotations

import sys
from contextlib import closing

from jvm.errors import LaunchError
from jvm.host.jdk.image import ModuleImage
from jvm.host.jdk.locate import Jdk
lazy from asm.host_cpu import get_unavailable_reason

_FAST_START_FLAGS = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData")
_JAVAC_MAIN = "jdk.compiler/com.sun.tools.javac.Main"


def build_java_command(jdk: Jdk) -> list[str]:
    """Return the command that starts a VM which has the compiler of `jdk`'s release."""
    if (javac := jdk.find_tool_path("javac")) and (java := javac.with_name("java")).is_file():
        return [str(java), *_FAST_START_FLAGS]
    return _build_hotplate_command(jdk)


def build_javac_command(jdk: Jdk) -> list[str]:
    """Return the command that runs the compiler of `jdk`'s release."""
    if javac := jdk.find_tool_path("javac"):
        return [str(javac), *(f"-J{flag}" for flag in _FAST_START_FLAGS)]
    return [*_build_hotplate_command(jdk), "-m", _JAVAC_MAIN]


def _build_hotplate_command(jdk: Jdk) -> list[str]:
    """Raise LaunchError if `jdk` is only a runtime."""
    with closing(ModuleImage(jdk.modules)) as image:
        if image.read("/jdk.compiler/module-info.class") is None:
            raise LaunchError(f"{jdk.home} has no compiler; use a full JDK, or run `hotplate jdk install`")
    cpu = "unicorn" if get_unavailable_reason() else "host"
    return [sys.executable, "-P", "-m", "jvm.cli", "run", "--cpu", cpu, "--jdk", str(jdk.home)]

"""The natives of Console. Its only native was replaced in an update of JDK 25."""

from __future__ import annotations

from jvm.host.flags import STANDARD_FDS, STDIN_FD, STDOUT_FD
from jvm.jdk.native_registry import Natives
from jvm.vm import VM

natives = Natives("java/io/Console")


@natives("istty()Z")
def is_tty(vm: VM) -> bool:
    """Return whether standard input and output are terminals. Declared up to 25.0.2."""
    return vm.host.streams.is_terminal(STDIN_FD) and vm.host.streams.is_terminal(STDOUT_FD)


@natives("ttyStatus()I")
def get_tty_status(vm: VM) -> int:
    """Return a bit for each standard stream that is a terminal."""
    return sum(vm.host.streams.is_terminal(fd) << fd for fd in STANDARD_FDS)

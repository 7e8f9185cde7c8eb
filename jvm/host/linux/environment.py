"""The environment as it was before Python changed it."""

from __future__ import annotations

import os
from contextlib import suppress

from jvm.host.posix.environment import PosixEnvironment
lazy from jvm.host.linux.proc_fs import read_proc_file

_COERCION_TARGETS = ("C.UTF-8", "C.utf8", "UTF-8")


class LinuxEnvironment(PosixEnvironment):
    def get_original_ctype(self) -> bytes | None:
        if os.environ.get("LC_CTYPE") in _COERCION_TARGETS:
            with suppress(OSError):
                entries = read_proc_file("self/environ").split(b"\0")
                return dict(entry.partition(b"=")[::2] for entry in entries).get(b"LC_CTYPE")
        return super().get_original_ctype()

"""Direct I/O, for which macOS has no O_DIRECT."""

from __future__ import annotations

import fcntl

from jvm.host.posix.descriptors import PosixDescriptors

_F_NOCACHE = 48


class DarwinDescriptors(PosixDescriptors):
    def _disable_caching(self, process_fd: int) -> None:
        fcntl.fcntl(process_fd, _F_NOCACHE, 1)

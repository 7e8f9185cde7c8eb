"""Implements `jvm.host.watches` with inotify, whose events have the boundary's layout."""

from __future__ import annotations

import os

from jvm.host.posix.libc import call_libc


class LinuxWatches:
    def create_queue(self) -> int:
        return call_libc("inotify_init1", os.O_CLOEXEC)

    def add_watch(self, queue_fd: int, path: bytes, mask: int) -> int:
        return call_libc("inotify_add_watch", queue_fd, path, mask)

    def remove_watch(self, queue_fd: int, watch_id: int) -> None:
        call_libc("inotify_rm_watch", queue_fd, watch_id)

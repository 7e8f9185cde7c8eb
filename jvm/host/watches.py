"""Notification of changes in directories."""

from __future__ import annotations

from typing import Protocol

# The offsets in an event: a watch's id, its mask, a cookie, and the size of the name that follows them.
EVENT_OFFSETS = 0, 4, 8, 12, 16


class Watches(Protocol):
    def create_queue(self) -> int:
        """Return a descriptor from which events can be read, in the layout of EVENT_OFFSETS."""

    def add_watch(self, queue_fd: int, path: bytes, mask: int) -> int:
        """Report to `queue_fd` the changes in `path` that the IN_ bits of `mask` select. Return the watch's id."""

    def remove_watch(self, queue_fd: int, watch_id: int) -> None:
        """Cancel `watch_id` of `queue_fd`."""

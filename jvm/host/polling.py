"""The readiness of many descriptors, for selectors. No operation blocks: waiting is the scheduler's job."""

from __future__ import annotations

from typing import Protocol


class Polling(Protocol):
    def poll(self, interests: tuple[tuple[int, int], ...]) -> tuple[int, ...]:
        """Return the POLL bits that are set now for each pair of a descriptor and its events in `interests`."""

    def create_poll_set(self) -> int:
        """Return the descriptor of an empty set of descriptors. It is readable while a member is ready."""

    def update_poll_set(self, set_fd: int, operation: int, fd: int, events: int) -> None:
        """Add (`operation` 1), remove (2) or modify (3) the member `fd` of `set_fd`. `events` has EPOLL bits."""

    def take_ready_members(self, set_fd: int, max_count: int) -> tuple[tuple[int, int], ...]:
        """Return up to `max_count` ready members of `set_fd`, each with its events."""

    def create_event_fd(self) -> int:
        """Return a descriptor that is readable from a call of `set_event_fd` until it is read."""

    def set_event_fd(self, fd: int) -> int:
        """Make `fd` readable. Return the number of bytes written."""

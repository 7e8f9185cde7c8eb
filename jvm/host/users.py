"""Users and groups."""

from __future__ import annotations

from typing import NamedTuple, Protocol


class User(NamedTuple):
    user_id: int
    group_id: int
    name: bytes
    home_directory: bytes


class Users(Protocol):
    def get_user_id(self, *, effective: bool = False) -> int:
        """Return the real user id of this process, or the `effective` one."""

    def get_group_id(self, *, effective: bool = False) -> int:
        """Return the real group id of this process, or the `effective` one."""

    def get_supplementary_group_ids(self) -> tuple[int, ...]:
        """Return the other groups of this process."""

    def find_user(self, id_or_name: int | bytes) -> User | None:
        """Return the user with `id_or_name`, or None if there is none."""

    def find_group_name(self, group_id: int) -> bytes | None:
        """Return the name of `group_id`, or None if there is no such group."""

    def find_group_id(self, name: bytes) -> int | None:
        """Return the id of the group `name`, or None if there is no such group."""

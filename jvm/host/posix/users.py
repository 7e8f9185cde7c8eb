"""Implements `jvm.host.users`."""

from __future__ import annotations

import os
import pwd
from contextlib import suppress
lazy import grp

from jvm.host.users import User


class PosixUsers:
    def get_user_id(self, *, effective: bool = False) -> int:
        return os.geteuid() if effective else os.getuid()

    def get_group_id(self, *, effective: bool = False) -> int:
        return os.getegid() if effective else os.getgid()

    def get_supplementary_group_ids(self) -> tuple[int, ...]:
        return tuple(os.getgroups())

    def find_user(self, id_or_name: int | bytes) -> User | None:
        with suppress(KeyError, OverflowError):
            entry = (
                pwd.getpwuid(id_or_name)
                if isinstance(id_or_name, int)
                else pwd.getpwnam(os.fsdecode(id_or_name))
            )
            return User(entry.pw_uid, entry.pw_gid, os.fsencode(entry.pw_name), os.fsencode(entry.pw_dir))
        return None

    def find_group_name(self, group_id: int) -> bytes | None:
        with suppress(KeyError, OverflowError):
            return os.fsencode(grp.getgrgid(group_id).gr_name)
        return None

    def find_group_id(self, name: bytes) -> int | None:
        with suppress(KeyError):
            return grp.getgrnam(os.fsdecode(name)).gr_gid
        return None

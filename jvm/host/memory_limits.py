"""The limits on this process's memory: its resource limits, and those of its container."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple
lazy import resource

_CGROUP_V1_UNLIMITED = 1 << 62  # it reports nearly 2**63, where version 2 says "max"


class MemoryLimits(NamedTuple):
    """Each limit in bytes, or None if there is none."""

    address_space: int | None = None  # ulimit -v
    data: int | None = None  # ulimit -d
    container: int | None = None


def read_memory_limits() -> MemoryLimits:
    """Return the limits of this process. Only Linux enforces them on mappings."""
    if sys.platform == "linux":
        limits = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
        address_space, data = (None if limit == resource.RLIM_INFINITY else limit for limit in limits)
        return MemoryLimits(address_space, data, read_cgroup_limit())
    return MemoryLimits()


def read_cgroup_limit(proc_directory: str = "/proc/self") -> int | None:
    """Return the lowest memory limit of the cgroup of the process at `proc_directory` and of its ancestors, or None."""
    limits = []
    with suppress(OSError):  # /proc is not mounted
        for path in _list_limit_files(proc_directory):
            with suppress(OSError, ValueError):  # the root has no such file, and "max" is no number
                limits.append(int(_read_text(path)))
    return min((limit for limit in limits if limit < _CGROUP_V1_UNLIMITED), default=None)


def _list_limit_files(proc_directory: str) -> Iterator[str]:
    """Yield the path of the memory limit of each cgroup, of version 1 or 2, that contains the process."""
    groups: dict[str, str] = {}  # by controller; that of version 2 is ""
    for line in _read_text(f"{proc_directory}/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        groups |= dict.fromkeys(controllers.split(","), group)
    for line in _read_text(f"{proc_directory}/mountinfo").split("\n"):
        if " - cgroup2 " in line:
            controller, name = "", "memory.max"
        elif " - cgroup " in line and "memory" in line.rpartition(" ")[2].split(","):
            controller, name = "memory", "memory.limit_in_bytes"
        else:
            continue
        root, mount_point = line.split(" ")[3:5]
        # A container may mount only its own subtree. If the group is outside it, the subtree's root applies.
        parts = os.path.relpath(groups.get(controller, root), root).split("/")
        for depth in range(1 if parts[0] in (".", "..") else len(parts) + 1):
            yield os.path.join(mount_point, *parts[:depth], name)


def _read_text(path: str) -> str:
    with open(path, "rb") as file:
        return os.fsdecode(file.read())

"""Find Keystone: the installed wheel or, on a machine for which there is none, a build in the user's data directory."""

from __future__ import annotations

import sys
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
lazy import platform
lazy from pathlib import Path

lazy import platformdirs

lazy from asm.keystone_build import build_keystone

KEYSTONE_VERSION = "0.9.2"


class KeystoneUnavailableError(Exception):
    """Keystone is not installed and cannot be built or loaded. The message says what to do."""


def get_build_directory(machine: str = "") -> Path:
    """Return the directory of the build for `machine`, by default this one. It suits every version of Python."""
    name = f"keystone-{KEYSTONE_VERSION}-{sys.platform}-{machine or platform.machine()}"
    try:
        return platformdirs.user_data_path("hotplate") / name
    except RuntimeError:  # neither HOME nor an entry in the password database
        raise KeystoneUnavailableError("cannot build Keystone without a home directory; set HOME") from None


@cache
def load_keystone() -> ModuleType:
    """Return the module `keystone`, after building it if necessary. Raises KeystoneUnavailableError."""
    if find_spec("keystone"):
        return import_module("keystone")
    if sys.platform == "win32":
        raise KeystoneUnavailableError("Keystone has no wheel for this Windows machine; use Hotplate in WSL")
    if not (directory := get_build_directory()).exists():
        build_keystone(directory)
    sys.path.append(str(directory))
    try:
        return import_module("keystone")
    except ImportError:
        raise KeystoneUnavailableError(
            f"cannot load the build of Keystone; delete {directory}, and run this command again"
        ) from None

"""Implements `jvm.host.environment`."""

from __future__ import annotations

import locale
import os
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path

from jvm.host.process_settings import ProcessSetting, ProcessSettings
lazy from jvm.host.environment import LocaleCategory

_NOT_ZONE_IDS = {"localtime", "posixrules", "ROC"}


def _write_ctype_variable(value: bytes | None) -> None:
    if value is None:
        os.environb.pop(b"LC_CTYPE", None)
    else:
        os.environb[b"LC_CTYPE"] = value


_LOCALE = ProcessSetting(
    "locale", partial(locale.setlocale, locale.LC_ALL), partial(locale.setlocale, locale.LC_ALL)
)
_CTYPE_VARIABLE = ProcessSetting("LC_CTYPE", lambda: os.environb.get(b"LC_CTYPE"), _write_ctype_variable)


class PosixEnvironment:
    def __init__(self) -> None:
        self._settings = ProcessSettings()

    def get_variable(self, name: str) -> str | None:
        return os.environ.get(name)

    def get_variables(self) -> tuple[tuple[bytes, bytes], ...]:
        return tuple(os.environb.items())

    def adopt_user_locale(self) -> None:
        self._settings.change(_CTYPE_VARIABLE, self.get_original_ctype())
        try:
            self._settings.change(_LOCALE, "")
        except locale.Error:  # it fails for all categories if the locale of one is not installed
            self._settings.change(_LOCALE, "C")

    def get_original_ctype(self) -> bytes | None:
        """Return LC_CTYPE. Python sets it to replace the C locale (PEP 538), and only Linux shows the old value."""
        return os.environb.get(b"LC_CTYPE")

    def get_locale_name(self, category: LocaleCategory) -> str:
        return locale.setlocale(getattr(locale, category))

    def get_encoding(self) -> str:
        return locale.getencoding()

    def encode_system_text(self, text: str) -> bytes:
        return os.fsencode(text)

    def get_time_zone_id(self) -> str | None:
        return find_zone_id(Path("/etc/localtime"), Path("/usr/share/zoneinfo"))

    def close(self) -> None:
        self._settings.restore()


def find_zone_id(local_time: Path, zone_directory: Path) -> str | None:
    """Return the id of the file in `zone_directory` that `local_time` is a link to or a copy of, or None."""
    if (
        zone_id := os.path.realpath(local_time)
        .replace("zoneinfo.default/", "zoneinfo/")
        .partition("zoneinfo/")[2]
    ):
        return zone_id
    with suppress(OSError):
        rules = local_time.read_bytes()
        for file in chain([zone_directory / "UTC", zone_directory / "GMT"], zone_directory.rglob("*")):
            if file.name not in _NOT_ZONE_IDS and file.is_file() and file.read_bytes() == rules:
                return str(file.relative_to(zone_directory))
    return None

"""The locale and the encoding on macOS."""

from __future__ import annotations

from jvm.host.posix.environment import PosixEnvironment
lazy from jvm.host.environment import LocaleCategory


class DarwinEnvironment(PosixEnvironment):
    def get_locale_name(self, category: LocaleCategory) -> str:
        name = super().get_locale_name(category)
        return "C" if name == "UTF-8" else name  # that locale has no language

    def get_encoding(self) -> str:
        return "UTF-8"  # of file names, in every locale

"""Environment variables, the locale and the time zone."""

from __future__ import annotations

from typing import Literal, Protocol

type LocaleCategory = Literal["LC_CTYPE", "LC_MESSAGES"]


class Environment(Protocol):
    def get_variable(self, name: str) -> str | None:
        """Return the value of the variable `name`, or None if it is not set."""

    def get_variables(self) -> tuple[tuple[bytes, bytes], ...]:
        """Return the name and the value of every variable."""

    def adopt_user_locale(self) -> None:
        """Use the locale that the variables name, until the host is closed."""

    def get_locale_name(self, category: LocaleCategory) -> str:
        """Return the locale of `category`, as language_COUNTRY.encoding@modifier, "C" or "POSIX"."""

    def get_encoding(self) -> str:
        """Return the name of the locale's character encoding."""

    def encode_system_text(self, text: str) -> bytes:
        """Return the original bytes of `text`, which Python has decoded from the command line or the system."""

    def get_time_zone_id(self) -> str | None:
        """Return the system's time zone, such as Europe/Oslo, or None if it is unknown. TZ is not considered."""

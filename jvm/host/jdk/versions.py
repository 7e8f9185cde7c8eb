"""The supported releases of the JDK, and their version numbers."""

from itertools import takewhile

type Version = tuple[int, ...]

PREFERRED_RELEASE = 25

# By release, in order of preference: the newest update that has passed `python -m tools.check_jdk` and the tests.
NEWEST_CHECKED_UPDATES = {PREFERRED_RELEASE: "25.0.5.1", 21: "21.0.13.1"}
RELEASES: tuple[int, ...] = tuple(NEWEST_CHECKED_UPDATES)


def parse_version(text: str) -> Version:
    """Return the leading numbers of `text`: (25, 0, 6) for "25.0.6-ea", and () if it has none."""
    return tuple(map(int, takewhile(str.isdecimal, text.replace("-", ".").replace("+", ".").split("."))))


def is_checked_update(text: str) -> bool:
    """Return whether the version `text` is no newer than its release's entry in NEWEST_CHECKED_UPDATES."""
    version = parse_version(text)
    return version <= parse_version(NEWEST_CHECKED_UPDATES[version[0]])

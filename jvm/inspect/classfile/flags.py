"""The names of the access flags.

A bit's name depends on whether it belongs to a class, a field, a method or a module.
"""

from __future__ import annotations

from templates.layouts.metadata import Access

FlagNames = dict[int, str]


def _create_flag_names(names: str) -> FlagNames:
    return {getattr(Access, name): name for name in names.split()}


_MANDATED = {0x8000: "MANDATED"}
CLASS_FLAGS = _create_flag_names("PUBLIC FINAL SUPER INTERFACE ABSTRACT SYNTHETIC ANNOTATION ENUM MODULE")
INNER_CLASS_FLAGS = _create_flag_names(
    "PUBLIC PRIVATE PROTECTED STATIC FINAL INTERFACE ABSTRACT SYNTHETIC ANNOTATION ENUM"
)
FIELD_FLAGS = _create_flag_names("PUBLIC PRIVATE PROTECTED STATIC FINAL VOLATILE TRANSIENT SYNTHETIC ENUM")
METHOD_FLAGS = _create_flag_names(
    "PUBLIC PRIVATE PROTECTED STATIC FINAL SYNCHRONIZED BRIDGE VARARGS NATIVE ABSTRACT STRICT SYNTHETIC"
)
PARAMETER_FLAGS = _create_flag_names("FINAL") | _MANDATED | _create_flag_names("SYNTHETIC")
EXPORTS_FLAGS = _MANDATED | _create_flag_names("SYNTHETIC")
MODULE_FLAGS = {0x20: "OPEN"} | EXPORTS_FLAGS
REQUIRES_FLAGS = {0x20: "TRANSITIVE", 0x40: "STATIC_PHASE"} | _create_flag_names("SYNTHETIC") | _MANDATED
RESOLUTION_FLAGS = {
    1: "DO_NOT_RESOLVE_BY_DEFAULT",
    2: "WARN_DEPRECATED",
    4: "WARN_DEPRECATED_FOR_REMOVAL",
    8: "WARN_INCUBATING",
}

_LATEST_RELEASE = 25
_RELEASE_OFFSET = 44  # from a release to its major version
_FIRST_PREVIEW_RELEASE = 12
_FLAGS_BY_LOCATION = {
    "CLASS": CLASS_FLAGS,
    "INNER_CLASS": INNER_CLASS_FLAGS,
    "FIELD": FIELD_FLAGS,
    "METHOD": METHOD_FLAGS,
}
_RELEASES_BY_FLAG = dict.fromkeys(
    ("SYNTHETIC", "ANNOTATION", "ENUM", "BRIDGE", "VARARGS"), range(5, _LATEST_RELEASE + 1)
)
_RELEASES_BY_FLAG |= {"MODULE": range(9, _LATEST_RELEASE + 1), "STRICT": range(2, 17)}

_KEYWORDS = "public private protected static final synchronized volatile transient native abstract"
_MODIFIERS = {keyword.upper(): keyword for keyword in _KEYWORDS.split()} | {"STRICT": "strictfp"}


def check_flags(flags: int, location: str, version: tuple[int, int]) -> tuple[int, str | None]:
    """Return the bits of `flags` that are defined for `location`, and javap's error message if there are others.

    `version` is the class file's major and minor version.
    """
    release = version[0] - _RELEASE_OFFSET
    if not 1 <= release <= _LATEST_RELEASE or (release >= _FIRST_PREVIEW_RELEASE and version[1]):
        release = _LATEST_RELEASE
    names = _FLAGS_BY_LOCATION[location]
    mask = sum(bit for bit, name in names.items() if release in _RELEASES_BY_FLAG.get(name, (release,)))
    if not flags & ~mask:
        return flags, None
    return flags & mask, (
        f"Access Flags: Unmatched bit position {flags & ~mask:#x} for location {location} "
        f"for class file format RELEASE_{release}"
    )


def get_flag_names(flags: int, names: FlagNames) -> list[str]:
    return [name for bit, name in names.items() if flags & bit]


def format_flags(flags: int, names: FlagNames, separator: str = ", ") -> str:
    """Return the ACC_ names of the bits that are set in `flags`, joined by `separator`."""
    return separator.join(f"ACC_{name}" for name in get_flag_names(flags, names))


def get_modifiers(flags: int, names: FlagNames) -> list[str]:
    """Return the Java keywords for the bits that are set in `flags`."""
    return [_MODIFIERS[name] for name in get_flag_names(flags, names) if name in _MODIFIERS]

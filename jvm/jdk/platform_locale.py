"""The user's locale and its encoding, as `java` reports and uses them."""

from __future__ import annotations

lazy from jvm.host.environment import LocaleCategory
lazy from jvm.vm import VM

# By the modifier of a locale's name, such as sr_RS@latin.
_SCRIPTS = {"latin": "Latn", "cyrillic": "Cyrl", "devanagari": "Deva", "arabic": "Arab", "iqtelif": "Latn"}
_VARIANTS = {"nynorsk": "NY"}


def encode_platform_string(vm: VM, text: str) -> bytes:
    """Return `text` as the C string that the JDK's natives would pass to the system, in sun.jnu.encoding."""
    return text.encode(vm.host.environment.get_encoding(), "replace").partition(b"\0")[0]


def decode_platform_string(vm: VM, data: bytes) -> str:
    """Return `data` decoded from sun.jnu.encoding."""
    return data.decode(vm.host.environment.get_encoding(), "replace")


def recode_system_text(vm: VM, text: str) -> str:
    """Return `text` from the command line or the system as Java decodes it. Only Python keeps undecodable bytes."""
    return (
        text if text.isascii() else decode_platform_string(vm, vm.host.environment.encode_system_text(text))
    )


def get_native_encoding(vm: VM) -> str:
    """Return the value of the property native.encoding."""
    name = vm.host.environment.get_encoding()
    return "EUC-JP-LINUX" if name == "EUC-JP" else name


def get_locale_parts(vm: VM, category: LocaleCategory) -> dict[str, str | None]:
    """Return the language, country, script and variant of the locale of `category`."""
    name = vm.host.environment.get_locale_name(category)
    base_name, _, modifier = ("en_US" if name in ("C", "POSIX") else name).partition("@")
    language, _, country = base_name.partition(".")[0].partition("_")
    return {
        "language": "en" if language in ("C", "POSIX") else language,
        "country": country or None,
        "script": _SCRIPTS.get(modifier),
        "variant": _VARIANTS.get(modifier),
    }

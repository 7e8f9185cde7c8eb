"""The differences between the releases of the JDK.

The VM is written for the preferred release, which `Release` describes. Every other release has a module in this
package that overrides the differences and imports the natives that only that release declares.

Updates of one release differ too. A native that an update adds or renames only needs another declaration. Where
its behavior changes and its descriptor does not, a property of `Release` compares versions.
"""

from __future__ import annotations

from collections.abc import Mapping
from importlib import import_module

from jvm.host.jdk.versions import PREFERRED_RELEASE, Version, parse_version
lazy from asm.layout import Struct
lazy from asm.memory import Memory
lazy from jvm.oops.handles import Handle
lazy from jvm.oops.klass import InstanceKlass


class Release:
    """The properties of one JDK version that the VM depends on. The defaults describe the preferred release."""

    number = PREFERRED_RELEASE
    first_free_thread_id = 4  # the main thread's id is 3
    native_encoding_slot = "native_encoding"  # in SystemProps.Raw
    has_birthtime_available_field = True  # in UnixFileAttributes
    first_update_with_birth_times: Version = (25,)
    first_update_with_ipv6_message: Version = (25, 0, 3)
    first_update_with_connect_detail: Version = (25, 0, 4)
    source_launcher = "jdk.compiler/com.sun.tools.javac.launcher.SourceLauncher"
    continues_inherited_references = True  # in the layout of a class whose superclass ends with a reference

    # Overrides for the entries of the two tables in `injected_fields`, by class name.
    injected_layouts: Mapping[str, type[Struct[Memory]]] = {}
    injected_descriptors: Mapping[str, Mapping[str, str]] = {}

    def __init__(self, version: Version) -> None:
        self.version = version

    @property
    def has_birth_times(self) -> bool:
        """Whether the library reads a file's creation time on Linux, rather than its modification time."""
        return self.version >= self.first_update_with_birth_times

    @property
    def ipv6_unavailable_message(self) -> str:
        """The message of the SocketException for an IPv6 address on an IPv4 socket."""
        if self.version >= self.first_update_with_ipv6_message:
            return "IPv6 protocol family unavailable"
        return "Protocol family unavailable"

    def format_connect_error(self, error_text: str, detail: str) -> str:
        """Return the message for a pending connection that failed. Later updates append `detail`."""
        return (
            f"{error_text} ({detail})"
            if self.version >= self.first_update_with_connect_detail
            else error_text
        )

    @property
    def class_file_version(self) -> int:
        """The highest major class file version that this release loads."""
        return self.number + 44

    def has_main_parameter(self, launcher_helper: InstanceKlass) -> bool:
        """Return whether the main method that `launcher_helper` selected has a String[] parameter."""
        return not launcher_helper.get_static("noArgMain")

    def is_magic_accessor(self, klass: InstanceKlass) -> bool:
        """Return whether `klass` is a reflection accessor, which is exempt from verification and access checks."""
        return False

    def get_frame_method(self, frame_info: Handle) -> Handle:
        """Return the ResolvedMethodName of the StackFrameInfo `frame_info`."""
        method: Handle = frame_info["classOrMemberName"]
        return method


def create_release(version_text: str) -> Release:
    """Return the Release for a version of a supported release, such as "21.0.2"."""
    version = parse_version(version_text)
    if version[0] == PREFERRED_RELEASE:
        return Release(version)
    release: Release = getattr(import_module(f"{__name__}.jdk{version[0]}"), f"Jdk{version[0]}")(version)
    return release

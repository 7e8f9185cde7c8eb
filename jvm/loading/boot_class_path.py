"""-Xbootclasspath/a: the directories and jars in which the boot loader looks for classes outside its modules."""

from __future__ import annotations

from typing import NamedTuple

from jvm.host import errno
from jvm.host.attributes import S_IFDIR
from jvm.throwables import ClassFormatError
lazy from jvm.host.interface import Host


class AppendedClass(NamedTuple):
    data: bytes
    entry: str  # the directory or jar that holds it


def read_appended_class(host: Host, entries: tuple[str, ...], class_name: str) -> AppendedClass | None:
    """Read `class_name` from the first of `entries` that has it. Entries that cannot be opened are skipped."""
    file_name, encode_text = f"{class_name}.class", host.environment.encode_system_text
    if {"", ".", ".."}.intersection(class_name.split("/")):
        return None
    for entry in entries:
        try:
            path = encode_text(entry or ".")
            if host.attributes.get_status(path).file_type == S_IFDIR:
                return AppendedClass(host.files.read_file(path + b"/" + encode_text(file_name)), entry)
            return AppendedClass(host.files.read_zip_entry(path, file_name), entry)
        except ValueError:  # the name is not a valid path
            continue
        except OSError as error:
            if error.errno == errno.EBADMSG:
                raise ClassFormatError(f"Cannot read {file_name} from {entry}: {error.strerror}") from None
    return None

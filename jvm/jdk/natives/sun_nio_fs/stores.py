"""File stores: the table of mounted file systems, and their sizes."""

from __future__ import annotations

import re
from io import BytesIO

from jvm.jdk.native_memory import read_c_string
from jvm.jdk.natives.sun_nio_fs.dispatchers import linux, unix
from jvm.oops.handles import Handle
from jvm.runtime.values import to_signed
from jvm.vm import VM

_MOUNT_FIELDS = "name", "dir", "fstype", "opts"


@unix("statvfs0(JLsun/nio/fs/UnixFileStoreAttributes;)V")
def read_store_attributes(vm: VM, path: int, attributes: Handle) -> None:
    usage = vm.host.attributes.get_file_system_usage(read_c_string(vm, path))
    for name, value in zip(("f_frsize", "f_blocks", "f_bfree", "f_bavail"), usage, strict=True):
        attributes[name] = to_signed(value, 64)


@linux("setmntent0(JJ)J")
def open_mount_table(vm: VM, path: int, _mode: int) -> int:
    return vm.resources.add(BytesIO(vm.host.files.read_mount_table(read_c_string(vm, path))))


@unix("getlinelen(J)I")
def skip_line(vm: VM, table_id: int) -> int:
    """Return the length of the next line of `table_id`, or -1 at its end."""
    return len(vm.resources.get(table_id, BytesIO).readline()) or -1


@unix("rewind(J)V")
def rewind_mount_table(vm: VM, table_id: int) -> None:
    vm.resources.get(table_id, BytesIO).seek(0)


@linux("getmntent0(JLsun/nio/fs/UnixMountEntry;JI)I")
def read_mount_entry(vm: VM, table_id: int, entry: Handle, _buffer: int, _size: int) -> int:
    """Fill `entry` from the next line of `table_id`. Return 0, or -1 at its end."""
    for line in vm.resources.get(table_id, BytesIO):
        columns = line.split()
        if len(columns) >= len(_MOUNT_FIELDS) and not columns[0].startswith(b"#"):
            for name, column in zip(_MOUNT_FIELDS, columns, strict=False):  # a space is escaped as \040
                entry[name] = re.sub(rb"\\([0-3][0-7]{2})", lambda escape: bytes([int(escape[1], 8)]), column)
            return 0
    return -1


@linux("endmntent(J)V")
def close_mount_table(vm: VM, table_id: int) -> None:
    vm.resources.release(table_id, BytesIO)

"""The natives of UnixFileSystem, which implements java.io.File. Most report a failure as false or 0."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

from jvm.host import errno
from jvm.host.errno import create_os_error
from jvm.host.flags import O_CREAT, O_EXCL, O_RDWR, PATH_MAX, W_OK
from jvm.jdk.native_registry import Natives
from jvm.jdk.platform_locale import decode_platform_string, encode_platform_string
from jvm.oops.handles import Handle
from jvm.vm import VM
lazy from jvm.host.attributes import S_IFDIR, S_IFREG, FileStatus

natives = Natives("java/io/UnixFileSystem")
natives.declare_no_ops("initIDs()V")

_EXISTS, _REGULAR, _DIRECTORY = 1, 2, 4
_SPACE_TOTAL, _SPACE_FREE, _SPACE_USABLE = range(3)
_DEFAULT_NAME_MAX = 255


def _get_path(vm: VM, file: Handle) -> bytes:
    return encode_platform_string(vm, vm.strings.read_string(file["path"]))


def _find_status(vm: VM, file: Handle) -> FileStatus | None:
    with suppress(OSError):
        return vm.host.attributes.get_status(_get_path(vm, file))
    return None


def _try_operation[*Ts](
    vm: VM, operation: Callable[[bytes, *Ts], object], file: Handle, *arguments: *Ts
) -> bool:
    """Call `operation` with the path of `file` and `arguments`. Return whether it has succeeded."""
    with suppress(OSError):
        operation(_get_path(vm, file), *arguments)
        return True
    return False


@natives("canonicalize0(Ljava/lang/String;)Ljava/lang/String;")
def canonicalize(vm: VM, _system: Handle, path: str) -> str:
    """Return `path` with the links in its longest existing prefix resolved, and the suffix normalized."""
    prefix, suffix = encode_platform_string(vm, path), b""
    if len(prefix) > PATH_MAX:
        raise create_os_error(errno.ENAMETOOLONG)
    while prefix:
        try:
            prefix = vm.host.files.resolve_path(prefix)
            break
        except OSError as error:
            if suffix and error.errno not in (errno.ENOENT, errno.ENOTDIR, errno.EACCES):
                raise  # any error is ignored for the last name, but not for its parent directories
            prefix, separator, name = prefix.rpartition(b"/")
            suffix = separator + name + suffix
    return decode_platform_string(vm, vm.host.files.normalize_path(prefix.rstrip(b"/") + suffix or b"/"))


@natives("getBooleanAttributes0(Ljava/io/File;)I")
def get_boolean_attributes(vm: VM, _system: Handle, file: Handle) -> int:
    status = _find_status(vm, file)
    return _EXISTS | {S_IFREG: _REGULAR, S_IFDIR: _DIRECTORY}.get(status.file_type, 0) if status else 0


@natives("checkAccess0(Ljava/io/File;I)Z")
def check_access(vm: VM, _system: Handle, file: Handle, access: int) -> bool:
    return _try_operation(vm, vm.host.attributes.check_access, file, access)  # the library's bits are POSIX's


@natives("getLastModifiedTime0(Ljava/io/File;)J")
def get_last_modified_time(vm: VM, _system: Handle, file: Handle) -> int:
    status = _find_status(vm, file)
    return status.modification_time_ns // 1_000_000 if status else 0


@natives("getLength0(Ljava/io/File;)J")
def get_length(vm: VM, _system: Handle, file: Handle) -> int:
    status = _find_status(vm, file)
    return status.size if status else 0


@natives("setPermission0(Ljava/io/File;IZZ)Z")
def set_permission(
    vm: VM, _system: Handle, file: Handle, access: int, enable: bool, owner_only: bool
) -> bool:
    if not (status := _find_status(vm, file)):
        return False
    bits = access * (0o100 if owner_only else 0o111)
    mode = status.mode | bits if enable else status.mode & ~bits
    return _try_operation(vm, vm.host.attributes.set_permissions, file, mode)


@natives("setReadOnly0(Ljava/io/File;)Z")
def set_read_only(vm: VM, system: Handle, file: Handle) -> bool:
    return set_permission(vm, system, file, W_OK, enable=False, owner_only=False)


@natives("setLastModifiedTime0(Ljava/io/File;J)Z")
def set_last_modified_time(vm: VM, _system: Handle, file: Handle, milliseconds: int) -> bool:
    if not (status := _find_status(vm, file)):
        return False
    return _try_operation(vm, vm.host.attributes.set_times, file, status.access_time_ns, milliseconds * 10**6)


@natives("createFileExclusively0(Ljava/lang/String;)Z")
def create_file_exclusively(vm: VM, _system: Handle, path: str) -> bool:
    with suppress(FileExistsError):
        vm.host.descriptors.close(
            vm.host.files.open(encode_platform_string(vm, path), O_RDWR | O_CREAT | O_EXCL)
        )
        return True
    return False


@natives("delete0(Ljava/io/File;)Z")
def delete(vm: VM, _system: Handle, file: Handle) -> bool:
    files = vm.host.files
    return _try_operation(vm, files.remove_file, file) or _try_operation(vm, files.remove_directory, file)


@natives("list0(Ljava/io/File;)[Ljava/lang/String;")
def list_directory(vm: VM, _system: Handle, file: Handle) -> list[str] | None:
    with suppress(OSError):
        return [
            decode_platform_string(vm, name) for name in vm.host.files.list_directory(_get_path(vm, file))
        ]
    return None


@natives("createDirectory0(Ljava/io/File;)Z")
def create_directory(vm: VM, _system: Handle, file: Handle) -> bool:
    return _try_operation(vm, vm.host.files.create_directory, file)


@natives("rename0(Ljava/io/File;Ljava/io/File;)Z")
def rename(vm: VM, _system: Handle, file: Handle, target: Handle) -> bool:
    return _try_operation(vm, vm.host.files.rename, file, _get_path(vm, target))


@natives("getSpace0(Ljava/io/File;I)J")
def get_space(vm: VM, _system: Handle, file: Handle, space_kind: int) -> int:
    with suppress(OSError):
        block_size, total, free, available = vm.host.attributes.get_file_system_usage(_get_path(vm, file))
        return {_SPACE_TOTAL: total, _SPACE_FREE: free, _SPACE_USABLE: available}[space_kind] * block_size
    return 0


@natives("getNameMax0(Ljava/lang/String;)J")
def get_name_max(vm: VM, _system: Handle, path: str | None) -> int:
    with suppress(OSError):
        return vm.host.attributes.get_max_name_length(encode_platform_string(vm, path or "."))
    return _DEFAULT_NAME_MAX

"""A file's status, permissions, owners, times and extended attributes. A `path` is the address of a C string."""

from __future__ import annotations

from jvm.host import errno
from jvm.host.errno import create_os_error
from jvm.host.flags import AT_FDCWD
from jvm.jdk.native_memory import get_native_bytes, read_c_string
from jvm.jdk.natives.sun_nio_fs.dispatchers import unix
from jvm.oops.handles import Handle
from jvm.runtime.values import to_signed
from jvm.vm import VM


def _fill_attributes(
    vm: VM, attributes: Handle, file: int | bytes, directory_fd: int = AT_FDCWD, *, follow_links: bool = True
) -> None:
    """Store the status of `file` in the UnixFileAttributes `attributes`."""
    status = vm.host.attributes.get_status(file, directory_fd, follow_links=follow_links)
    attributes["st_mode"], attributes["st_nlink"] = status.mode, to_signed(status.link_count, 32)
    attributes["st_uid"], attributes["st_gid"] = to_signed(status.user_id, 32), to_signed(status.group_id, 32)
    attributes["st_ino"], attributes["st_dev"] = to_signed(status.inode, 64), to_signed(status.device, 64)
    attributes["st_rdev"], attributes["st_size"] = to_signed(status.special_device, 64), status.size
    times = {
        "atime": status.access_time_ns,
        "mtime": status.modification_time_ns,
        "ctime": status.change_time_ns,
    }
    if vm.release.has_birth_times:
        birth_time = vm.host.attributes.get_birth_time(file, directory_fd, follow_links=follow_links)
        times["birthtime"] = status.modification_time_ns if birth_time is None else birth_time
        if vm.release.has_birthtime_available_field:
            attributes["birthtime_available"] = birth_time is not None
    for name, nanoseconds in times.items():
        attributes[f"st_{name}_sec"], attributes[f"st_{name}_nsec"] = divmod(nanoseconds, 10**9)


@unix("stat0(JLsun/nio/fs/UnixFileAttributes;)I")
def read_status(vm: VM, path: int, attributes: Handle) -> int:
    """Return the error number or 0, since a missing file is too common for an exception."""
    try:
        _fill_attributes(vm, attributes, read_c_string(vm, path))
    except OSError as error:
        return error.errno or 0
    return 0


@unix("lstat0(JLsun/nio/fs/UnixFileAttributes;)V")
def read_link_status(vm: VM, path: int, attributes: Handle) -> None:
    _fill_attributes(vm, attributes, read_c_string(vm, path), follow_links=False)


@unix("fstat0(ILsun/nio/fs/UnixFileAttributes;)V")
def read_descriptor_status(vm: VM, fd: int, attributes: Handle) -> None:
    _fill_attributes(vm, attributes, fd)


@unix("fstatat0(IJILsun/nio/fs/UnixFileAttributes;)V")
def read_status_at(vm: VM, directory_fd: int, path: int, no_follow: int, attributes: Handle) -> None:
    _fill_attributes(vm, attributes, read_c_string(vm, path), directory_fd, follow_links=not no_follow)


# Permissions


@unix("access0(JI)I")
def check_access(vm: VM, path: int, mode: int) -> int:
    """Return the error number, or 0 if the user has the access `mode` to `path`."""
    try:
        vm.host.attributes.check_access(read_c_string(vm, path), mode)
    except OSError as error:
        return error.errno or 0
    return 0


@unix("chmod0(JI)V")
def set_permissions(vm: VM, path: int, mode: int) -> None:
    vm.host.attributes.set_permissions(read_c_string(vm, path), mode)


@unix("fchmod0(II)V")
def set_descriptor_permissions(vm: VM, fd: int, mode: int) -> None:
    vm.host.attributes.set_permissions(fd, mode)


@unix("fchmodat0(IJII)V")
def set_permissions_at(vm: VM, directory_fd: int, path: int, mode: int, no_follow: int) -> None:
    vm.host.attributes.set_permissions(
        read_c_string(vm, path), mode, directory_fd, follow_links=not no_follow
    )


@unix("fchmodatNoFollowSupported0()Z")
def supports_link_permissions(vm: VM) -> bool:
    return vm.host.attributes.supports_link_permissions()


# Owners. An id is unsigned on the host and signed in Java.


@unix("chown0(JII)V")
def set_owner(vm: VM, path: int, user_id: int, group_id: int) -> None:
    vm.host.attributes.set_owner(read_c_string(vm, path), user_id, group_id)


@unix("lchown0(JII)V")
def set_link_owner(vm: VM, path: int, user_id: int, group_id: int) -> None:
    vm.host.attributes.set_owner(read_c_string(vm, path), user_id, group_id, follow_links=False)


@unix("fchown0(III)V")
def set_descriptor_owner(vm: VM, fd: int, user_id: int, group_id: int) -> None:
    vm.host.attributes.set_owner(fd, user_id, group_id)


@unix("getpwuid(I)[B")
def get_user_name(vm: VM, user_id: int) -> bytes:
    if user := vm.host.users.find_user(user_id & 0xFFFF_FFFF):
        return user.name
    raise create_os_error(errno.ENOENT)


@unix("getgrgid(I)[B")
def get_group_name(vm: VM, group_id: int) -> bytes:
    if name := vm.host.users.find_group_name(group_id & 0xFFFF_FFFF):
        return name
    raise create_os_error(errno.ENOENT)


@unix("getpwnam0(J)I")
def find_user_id(vm: VM, name: int) -> int:
    user = vm.host.users.find_user(read_c_string(vm, name))
    return user.user_id if user else -1


@unix("getgrnam0(J)I")
def find_group_id(vm: VM, name: int) -> int:
    group_id = vm.host.users.find_group_id(read_c_string(vm, name))
    return -1 if group_id is None else group_id


# Times


def _check_times(*times_ns: int) -> None:
    """Raise EINVAL for a fraction of a second before 1970, as the JDK's natives do. The library then stores 0."""
    if any(time_ns < 0 and time_ns % 10**9 for time_ns in times_ns):
        raise create_os_error(errno.EINVAL)


@unix("futimens0(IJJ)V")
def set_descriptor_times(vm: VM, fd: int, access_ns: int, modification_ns: int) -> None:
    _check_times(access_ns, modification_ns)
    vm.host.attributes.set_times(fd, access_ns, modification_ns)


@unix("utimensat0(IJJJI)V")
def set_times_at(
    vm: VM, directory_fd: int, path: int, access_ns: int, modification_ns: int, no_follow: int
) -> None:
    _check_times(access_ns, modification_ns)
    file = read_c_string(vm, path)
    vm.host.attributes.set_times(file, access_ns, modification_ns, directory_fd, follow_links=not no_follow)


# Extended attributes. The library enlarges its buffer after ERANGE.


@unix("fgetxattr0(IJJI)I")
def read_extended_attribute(vm: VM, fd: int, name: int, address: int, size: int) -> int:
    buffer = get_native_bytes(vm, address, size)
    return vm.host.attributes.read_extended_attribute(fd, read_c_string(vm, name), buffer)


@unix("fsetxattr0(IJJI)V")
def write_extended_attribute(vm: VM, fd: int, name: int, address: int, size: int) -> None:
    value = get_native_bytes(vm, address, size).tobytes()
    vm.host.attributes.write_extended_attribute(fd, read_c_string(vm, name), value)


@unix("fremovexattr0(IJ)V")
def remove_extended_attribute(vm: VM, fd: int, name: int) -> None:
    vm.host.attributes.remove_extended_attribute(fd, read_c_string(vm, name))


@unix("flistxattr(IJI)I")
def list_extended_attributes(vm: VM, fd: int, address: int, size: int) -> int:
    return vm.host.attributes.list_extended_attributes(fd, get_native_bytes(vm, address, size))

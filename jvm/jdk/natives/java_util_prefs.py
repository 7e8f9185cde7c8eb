"""The natives of java.util.prefs. They return the error number of a failure, and 0 for success."""

from __future__ import annotations

from jvm.host import errno
from jvm.host.files import FileRange
from jvm.host.flags import O_CREAT, O_RDONLY, O_WRONLY
from jvm.jdk.native_registry import Natives
from jvm.jdk.platform_locale import encode_platform_string
from jvm.vm import VM

natives = Natives("java/util/prefs/FileSystemPreferences")


@natives("chmod(Ljava/lang/String;I)I")
def set_permissions(vm: VM, path: str, mode: int) -> int:
    try:
        vm.host.attributes.set_permissions(encode_platform_string(vm, path), mode)
    except OSError as error:
        return error.errno or errno.EIO
    return 0


@natives("lockFile0(Ljava/lang/String;IZ)[I")
def lock_file(vm: VM, path: str, mode: int, shared: bool) -> list[int]:
    """Return a locked descriptor for `path` or 0, and the error number. All users share the system's lock file."""
    files, fd, flags = vm.host.files, 0, O_RDONLY if shared else O_WRONLY | O_CREAT
    try:
        fd = vm.descriptors.open(
            lambda: files.open_without_umask(encode_platform_string(vm, path), flags, mode)
        )
        files.lock(fd, FileRange(), shared=shared)
    except OSError as error:
        if fd:
            vm.descriptors.close(fd)
        return [0, error.errno or errno.EIO]
    return [fd, 0]


@natives("unlockFile0(I)I")
def unlock_file(vm: VM, fd: int) -> int:
    try:
        vm.descriptors.close(fd)  # which releases the lock
    except OSError as error:
        return error.errno or errno.EIO
    return 0

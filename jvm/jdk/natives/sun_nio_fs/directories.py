"""Creating, removing and reading directories. A `path` is the address of a C string."""

from __future__ import annotations

from jvm.host.flags import O_DIRECTORY, O_RDONLY
from jvm.jdk.native_memory import read_c_string
from jvm.jdk.natives.sun_nio_fs.dispatchers import unix
from jvm.vm import VM


class OpenDirectory:
    """The counterpart of C's DIR. It owns its descriptor."""

    def __init__(self, vm: VM, fd: int) -> None:
        vm.host.files.open_listing(fd)
        self._vm, self.fd = vm, fd

    def close(self) -> None:
        self._vm.host.files.close_listing(self.fd)
        self._vm.descriptors.close(self.fd)


@unix("getcwd()[B")
def get_working_directory(vm: VM) -> bytes:
    return vm.host.files.get_working_directory()


@unix("mkdir0(JI)V")
def create_directory(vm: VM, path: int, mode: int) -> None:
    vm.host.files.create_directory(read_c_string(vm, path), mode)


@unix("rmdir0(J)V")
def remove_directory(vm: VM, path: int) -> None:
    vm.host.files.remove_directory(read_c_string(vm, path))


@unix("opendir0(J)J")
def open_directory(vm: VM, path: int) -> int:
    fd = vm.descriptors.open(lambda: vm.host.files.open(read_c_string(vm, path), O_RDONLY | O_DIRECTORY))
    return open_directory_from_fd(vm, fd)


@unix("fdopendir(I)J")
def open_directory_from_fd(vm: VM, fd: int) -> int:
    return vm.resources.add(OpenDirectory(vm, fd))


@unix("readdir0(J)[B")
def read_entry(vm: VM, directory_id: int) -> bytes | None:
    return vm.host.files.read_entry(vm.resources.get(directory_id, OpenDirectory).fd)


@unix("closedir(J)V")
def close_directory(vm: VM, directory_id: int) -> None:
    vm.resources.release(directory_id, OpenDirectory)

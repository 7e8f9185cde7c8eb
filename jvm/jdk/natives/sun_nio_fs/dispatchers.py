"""The classes that declare these natives. A native throws the error number, and the library formats the message."""

from __future__ import annotations

from jvm.host.errno import create_os_error
from jvm.jdk.native_registry import Natives
from jvm.throwables import Thrown
from jvm.vm import VM


def create_unix_exception(vm: VM, error: OSError) -> Thrown:
    return Thrown(vm.load_boot_class("sun/nio/fs/UnixException").construct_instance("(I)V", error.errno))


unix = Natives("sun/nio/fs/UnixNativeDispatcher", on_os_error=create_unix_exception)
linux = Natives("sun/nio/fs/LinuxNativeDispatcher", on_os_error=create_unix_exception)
linux.declare_no_ops("init()V")


@unix("init()I")
def get_capabilities(vm: VM) -> int:
    """Return the sum of the library's SUPPORTS_ constants, whose values differ between JDKs."""
    klass = vm.load_boot_class("sun/nio/fs/UnixNativeDispatcher")
    names = {field.name for field in klass.fields.values() if field.name.startswith("SUPPORTS_")}
    if not vm.release.has_birth_times:
        names.remove("SUPPORTS_BIRTHTIME")
    return sum(map(klass.get_static, names))


@unix("strerror(I)[B")
def get_error_message(vm: VM, error_number: int) -> bytes:
    return vm.host.environment.encode_system_text(str(create_os_error(error_number).strerror))

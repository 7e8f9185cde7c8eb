"""The natives of jdk.internal.loader."""

from __future__ import annotations

from typing import NoReturn

from jvm.jdk.native_registry import Natives
from jvm.oops.handles import Handle
from jvm.throwables import UnsatisfiedLinkError, get_throwable_type
from jvm.vm import VM

boot_loader = Natives("jdk/internal/loader/BootLoader")
libraries = Natives("jdk/internal/loader/NativeLibraries")
foreign_libraries = Natives("jdk/internal/loader/RawNativeLibraries", "jdk/internal/loader/NativeLibrary")

libraries.declare_no_ops("unload(Ljava/lang/String;ZJ)V")

# The JDK's libraries whose natives are written in Python.
_BUILT_IN_LIBRARIES = {
    f"lib{name}.so": name
    for name in (
        "java",
        "jimage",
        "net",
        "nio",
        "zip",
        "extnet",
        "jaas",
        "management",
        "management_ext",
        "prefs",
        "rmi",
    )
}
_JNI_VERSION = 0x0001_0008


@boot_loader("setBootLoaderUnnamedModule0(Ljava/lang/Module;)V")
def set_boot_loader_unnamed_module(vm: VM, module: Handle) -> None:
    vm.dictionary.boot_loader.unnamed_module.handle = module.create_weak_handle()


@boot_loader("getSystemPackageNames()[Ljava/lang/String;")
def get_system_package_names(vm: VM) -> list[str]:
    """Return the boot loader's packages that have a class loaded from a file.

    The package of a generated class, such as a proxy, has no location and is omitted.
    """
    classes = vm.dictionary.boot_loader.dictionary.values()
    return sorted(
        {klass.package for klass in classes if klass.is_library} | vm.dictionary.appended_packages.keys()
    )


@boot_loader("getSystemPackageLocation(Ljava/lang/String;)Ljava/lang/String;")
def get_system_package_location(vm: VM, name: str) -> str | None:
    package = vm.dictionary.boot_loader.packages.get(name)
    if package is None:
        return vm.dictionary.appended_packages.get(name)
    return package.module.location if name in get_system_package_names(vm) else None


@libraries("findBuiltinLib(Ljava/lang/String;)Ljava/lang/String;")
def find_builtin_lib(vm: VM, file_name: str) -> str | None:
    if file_name == "libawt.so":
        raise UnsatisfiedLinkError("Hotplate does not support AWT, Swing or Java 2D")
    return _BUILT_IN_LIBRARIES.get(file_name)


@libraries("load(Ljdk/internal/loader/NativeLibraries$NativeLibraryImpl;Ljava/lang/String;ZZ)Z")
def load(vm: VM, library: Handle, name: str, is_builtin: bool, _throw_if_failed: bool) -> bool:
    if not is_builtin:
        raise UnsatisfiedLinkError(f"{name}: Hotplate cannot load JNI libraries")
    library["handle"], library["jniVersion"] = 1, _JNI_VERSION
    return True


@foreign_libraries(
    "load0(Ljdk/internal/loader/RawNativeLibraries$RawNativeLibraryImpl;Ljava/lang/String;)Z",
    "findEntry0(JLjava/lang/String;)J",
)
def reject_symbol_lookup(*_: object) -> NoReturn:
    raise get_throwable_type("java/lang/UnsupportedOperationException")(
        "Hotplate does not support the foreign-function API"
    )

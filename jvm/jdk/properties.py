"""The system properties that the VM and the platform define."""

from __future__ import annotations

from jvm.errors import LaunchError
from jvm.jdk.platform_locale import (
    decode_platform_string,
    get_locale_parts,
    get_native_encoding,
    recode_system_text,
)
lazy from jvm.vm import VM

# -D does not change these.
_READ_ONLY_PROPERTIES = {
    "java.vm.name",
    "java.vm.vendor",
    "java.vm.version",
    "jdk.debug",
    "jdk.boot.class.path.append",
}
_READ_ONLY_PROPERTIES |= {f"java.vm.specification.{part}" for part in ("name", "vendor", "version")}


def create_vm_properties(vm: VM) -> dict[str, str]:
    """Return the VM's system properties, overridden by those of the command line unless they are read-only."""
    library_path = filter(
        None,
        [
            vm.host.environment.get_variable("LD_LIBRARY_PATH"),
            "/usr/java/packages/lib:/usr/lib64:/lib64:/lib:/usr/lib",
        ],
    )
    properties = {
        "java.home": str(vm.jdk.home),
        "java.class.path": "",
        "java.library.path": ":".join(library_path),
        "sun.boot.library.path": str(vm.jdk.home / "lib"),
        "sun.java.launcher": "SUN_STANDARD",
        # Libraries such as JOL look for "OpenJDK" or "HotSpot" here before they rely on HotSpot's object layout.
        "java.vm.name": "Hotplate 64-Bit VM for OpenJDK",
        "java.vm.vendor": "Hotplate",
        "java.vm.version": vm.jdk.version,
        "java.vm.info": f"{'mixed' if vm.options.use_compiler else 'interpreted'} mode, {vm.options.cpu} CPU",
        "java.vm.specification.name": "Java Virtual Machine Specification",
        "java.vm.specification.vendor": "Oracle Corporation",
        "java.vm.specification.version": str(vm.release.number),
        "java.vm.compressedOopsMode": "Zero based",
        "jdk.debug": "release",
    }
    if vm.options.boot_class_path:  # the library finds resources there, and then hides the property
        properties["jdk.boot.class.path.append"] = ":".join(vm.options.boot_class_path)
    properties |= {name: value for name, value in vm.properties.items() if name not in _READ_ONLY_PROPERTIES}
    return {recode_system_text(vm, name): recode_system_text(vm, value) for name, value in properties.items()}


def create_platform_properties(vm: VM) -> dict[str, str | None]:
    """Return the platform's properties by slot name in SystemProps.Raw (the property name with underscores).

    Raise LaunchError if the working directory does not exist.
    """
    encoding = get_native_encoding(vm)
    os_name, os_version = vm.host.system.get_name_and_release()
    try:
        directory = decode_platform_string(vm, vm.host.files.get_working_directory())
    except OSError as error:
        raise LaunchError(
            f"cannot find the working directory ({error.strerror}); change to another"
        ) from None
    properties: dict[str, str | None] = {
        "file_separator": "/",
        "path_separator": ":",
        "line_separator": "\n",
        "java_io_tmpdir": "/tmp",
        vm.release.native_encoding_slot: encoding,
        "sun_jnu_encoding": encoding,
        "os_arch": "amd64",  # the guest's architecture, on every host
        "os_name": os_name,
        "os_version": os_version,
        "sun_arch_data_model": "64",
        "sun_cpu_endian": "little",
        "sun_io_unicode_encoding": "UnicodeLittle",
        "user_dir": directory,
    }
    for purpose, parts in (
        ("display", get_locale_parts(vm, "LC_MESSAGES")),
        ("format", get_locale_parts(vm, "LC_CTYPE")),
    ):
        properties |= {f"{purpose}_{part}": value for part, value in parts.items()}
    return properties | _get_user_properties(vm)


def _get_user_properties(vm: VM) -> dict[str, str | None]:
    if user := vm.host.users.find_user(vm.host.users.get_user_id()):
        return {
            "user_name": decode_platform_string(vm, user.name),
            "user_home": decode_platform_string(vm, user.home_directory),
        }
    return {
        "user_name": "?",
        "user_home": recode_system_text(vm, vm.host.environment.get_variable("HOME") or "?"),
    }

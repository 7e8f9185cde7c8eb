"""The main thread's work, as in the `java` launcher: boot, find and call `main`, and shut down."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from jvm.classfile.symbols import VmSymbols
from jvm.errors import LaunchError, VmExit
from jvm.jdk.boot import attach_class_library, boot
from jvm.jdk.java_threads import attach_current_thread, install_scheduling_policy, run_and_terminate
from jvm.jdk.platform_locale import recode_system_text
from jvm.oops.handles import Handle
from jvm.oops.klass import InstanceKlass
from jvm.options import LaunchMode, Program, Report
from jvm.throwables import JavaError
lazy from jvm.vm import VM

_APP_CLASS_LOADER = "jdk/internal/loader/ClassLoaders$AppClassLoader"
_LATE_COMPILE_ERROR_STATUS = 2


def launch(vm: VM, program: Program, main: Callable[[VM, Program], None] | None = None) -> int:
    """Run `program` on `vm` until it exits, and return its exit status.

    `main`, if given, is called instead of `call_main`. Raise LaunchError if the class library fails to start.
    """
    attach_class_library(vm)
    vm.host.environment.adopt_user_locale()
    if program.mode is LaunchMode.SOURCE:
        program = Program(vm.release.source_launcher, (program.name, *program.arguments), program.mode)
    _set_launcher_properties(vm, program)

    def run_main_thread() -> NoReturn:
        try:
            main_group = boot(vm)
        except JavaError as error:
            raise LaunchError(f"the class library failed to start: {error}") from None
        install_scheduling_policy(vm)
        for listener in vm.boot_listeners:
            listener()
        succeeded = run_and_terminate(vm, lambda: (main or call_main)(vm, program))
        _destroy_java_vm(vm, main_group)
        raise VmExit(0 if succeeded else 1)

    return vm.run(run_main_thread)


def _set_launcher_properties(vm: VM, program: Program) -> None:
    vm.properties.setdefault("sun.java.command", " ".join((program.name, *program.arguments)))
    if program.mode in (LaunchMode.MODULE, LaunchMode.SOURCE):
        vm.properties["jdk.module.main"] = program.name.partition("/")[0]
    if program.mode is LaunchMode.SOURCE:
        index = len(vm.options.get_numbered_properties("jdk.module.addmods."))
        vm.properties[f"jdk.module.addmods.{index}"] = "ALL-DEFAULT"


def _reject_patched_boot_modules(vm: VM, patches: list[str]) -> None:
    """Raise LaunchError if one of `patches` (`module=path`) names a module of the boot loader.

    The library patches the modules of its own loaders, but the VM's boot loader reads only the module image.
    """
    for module in (patch.partition("=")[0] for patch in patches):
        boot_modules = vm.load_boot_class("jdk/internal/module/ModuleLoaderMap").get_method("bootModules")()
        if boot_modules.call_virtual("contains", "(Ljava/lang/Object;)Z", module):
            raise LaunchError(f"--patch-module cannot patch {module}, since the boot loader defines it")


def _print_report(vm: VM, launcher_helper: InstanceKlass, report: Report) -> None:
    """Print the output of an informational option such as -version or --list-modules."""
    options, to_stderr = vm.options, not report.option.startswith("--")
    match report.option:
        case "-XshowSettings":
            sizes = options.initial_heap_size, options.max_heap_size, options.thread_stack_size
            launcher_helper.get_method("showSettings")(to_stderr, report.subject, *sizes)
        case "--list-modules":
            launcher_helper.get_method("listModules")()
        case "--describe-module":
            launcher_helper.get_method("describeModule")(recode_system_text(vm, report.subject))
        case "--validate-modules":
            pass  # the module system validated them during its initialization
        case "-fullversion" | "--full-version":
            version = vm.strings.read_string(
                vm.load_boot_class("java/lang/VersionProps").get_static("java_runtime_version")
            )
            if to_stderr:
                vm.write(2, f'openjdk full version "{version}"\n')
            else:
                vm.write(1, f"openjdk {version}\n")
        case "-Xinternalversion":
            vm.write(1, f"Hotplate 64-Bit VM for linux-amd64 JRE ({vm.jdk.version}), {options.cpu} CPU\n")
        case _:
            vm.load_boot_class("java/lang/VersionProps").get_method("print", "(Z)V")(to_stderr)


def call_main(vm: VM, program: Program) -> None:
    """Print the requested reports, then load the main class of `program` and call its `main` method."""
    _reject_patched_boot_modules(vm, vm.options.get_numbered_properties("jdk.module.patch."))
    launcher_helper = vm.load_boot_class("sun/launcher/LauncherHelper")
    for report in vm.options.reports:
        _print_report(vm, launcher_helper, report)
    if program.mode is LaunchMode.NONE:
        return
    klass = vm.mirrors.get_klass(
        launcher_helper.get_method("checkAndLoadMain")(
            True, program.mode, recode_system_text(vm, program.name)
        )
    )
    assert isinstance(klass, InstanceKlass)
    if vm.options.dry_run:
        return
    if source_launch := vm.source_launch:  # the application class loader has already read this property
        vm.load_boot_class("java/lang/System").get_method("setProperty")(
            "java.class.path", recode_system_text(vm, source_launch.class_path)
        )
    klass.initialize()
    arguments = [
        vm.heap.new_array_of(
            vm.load_boot_class(VmSymbols.STRING),
            [recode_system_text(vm, argument) for argument in program.arguments],
        )
    ]
    descriptor = "([Ljava/lang/String;)V"
    if not vm.release.has_main_parameter(launcher_helper):
        arguments, descriptor = [], "()V"
    main = vm.link_resolver.find_method(klass, ("main", descriptor))
    assert main, "LauncherHelper.checkAndLoadMain has checked that the main method exists"
    main(*([] if main.is_static else [klass.construct_instance()]), *arguments)


def compile_source_on_demand(vm: VM, loader: Handle, class_name: str) -> None:
    """In a source launch, compile the file that declares `class_name` before `loader` searches for the class.

    Exit the program if the compilation fails.
    """
    source_launch = vm.source_launch
    if (
        source_launch
        and loader.klass.name == _APP_CLASS_LOADER
        and not source_launch.compile_class(class_name)
    ):
        vm.load_boot_class("java/lang/System").get_method("exit")(_LATE_COMPILE_ERROR_STATUS)


def _destroy_java_vm(vm: VM, group: Handle) -> None:
    """Wait for all other non-daemon threads to end, then run the shutdown hooks."""
    with suppress(JavaError):  # if no new Thread can be allocated, the old one remains in use
        attach_current_thread(vm, group, "DestroyJavaVM")
    vm.scheduler.wait_for_other_user_threads()
    with suppress(JavaError):
        vm.load_boot_class("java/lang/Shutdown").get_method("shutdown")()

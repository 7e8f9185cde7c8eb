"""Initialization of the class library, in the order that it expects from HotSpot."""

from __future__ import annotations

from contextlib import suppress
from functools import partial

from asm.memory import PAGE_SIZE
from jvm.classfile.symbols import VmSymbols
from jvm.errors import VmExit
from jvm.host.flags import STDOUT_FD
from jvm.host.signals import SIGQUIT
from jvm.jdk.java_threads import THREAD, attach_current_thread, start_service_thread
from jvm.jdk.native_registry import NativeLookup
from jvm.jdk.releases import create_release
from jvm.oops.handles import Handle
from jvm.throwables import JavaError
from templates.kinds import PRIMITIVES
lazy from jvm.jdk.thread_dump import format_thread_dump
lazy from jvm.vm import VM

SYSTEM = "java/lang/System"


def attach_class_library(vm: VM) -> None:
    """Supply `vm` with the natives, and with what depends on the release of its JDK. Call this before it runs."""
    vm.release = vm.universe.release = create_release(vm.jdk.version)
    vm.natives.find_implementation = NativeLookup(vm).find_implementation


def boot(vm: VM) -> Handle:
    """Initialize the class library on the current (main) thread, and return the main ThreadGroup.

    Raise VmExit if the module system fails to start.
    """
    if not vm.archive:
        genesis(vm)
    vm.collected_heap.start_stress(vm.options.stress_gc)
    _initialize_classes(vm, VmSymbols.STRING)
    vm.load_boot_class(VmSymbols.STRING).set_static("COMPACT_STRINGS", vm.options.compact_strings)
    _initialize_classes(vm, SYSTEM, VmSymbols.CLASS, "java/lang/ThreadGroup", THREAD)
    group_class = vm.load_boot_class("java/lang/ThreadGroup")
    system_group = group_class.construct_instance()
    main_group = group_class.construct_instance(
        "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V", system_group, "main"
    )
    attach_current_thread(vm, main_group, "main")
    _initialize_classes(vm, "java/lang/Module")
    _set_unsafe_constants(vm)
    _initialize_classes(vm, "java/lang/reflect/Method", "java/lang/ref/Finalizer")

    system = vm.load_boot_class(SYSTEM)
    system.get_method("initPhase1")()  # properties and the standard streams
    vm.exceptions.preallocate_errors()
    _initialize_classes(
        vm, *(f"java/lang/invoke/{name}" for name in ("MethodHandle", "MemberName", "MethodHandleNatives"))
    )
    if system.get_method("initPhase2")(False, False):  # the module system, which prints its own errors
        raise VmExit(1)
    if vm.archive:
        vm.archive.adopt_other_modules()
    system.get_method("initPhase3")()  # the application class loader

    start_service_thread(
        vm, "Signal Dispatcher", lambda: vm.signals.dispatch_forever(partial(_handle_signal, vm))
    )
    vm.scheduler.yield_cpu()  # lets the service threads run until they block
    _enable_fast_paths(vm)
    return main_group


def _enable_fast_paths(vm: VM) -> None:
    """Let generated code cache natives' results, which do not change once the modules exist, and read the clocks."""
    state, options = vm.universe.fast_paths, vm.options
    state.eetop_offset = vm.load_boot_class(THREAD).get_field("eetop").offset
    state.is_caching = options.cache_native_results
    if options.use_fast_clocks and options.cpu == "host":
        state.clock_gettime = vm.host.clock.get_clock_gettime_address()


def genesis(vm: VM) -> None:
    """Load the classes and record the field offsets that generated code requires (HotSpot's Universe::genesis)."""
    vm.mirrors.bootstrap()
    object_class = vm.load_boot_class(VmSymbols.OBJECT)
    vm.linker.link_class(object_class)
    for kind in PRIMITIVES:
        vm.primitives[kind].get_array_klass()
    vm.globals.object_array_klass = object_class.get_array_klass().address

    string = vm.load_boot_class(VmSymbols.STRING)
    reference, throwable = (
        vm.load_boot_class("java/lang/ref/Reference"),
        vm.load_boot_class(VmSymbols.THROWABLE),
    )
    vm.globals.value_offset = string.get_field("value").offset
    vm.globals.coder_offset = string.get_field("coder").offset
    vm.globals.hash_offset = string.get_field("hash").offset
    vm.globals.hash_is_zero_offset = string.get_field("hashIsZero").offset
    vm.globals.referent_offset = reference.get_field("referent").offset
    vm.globals.next_offset = reference.get_field("next").offset
    vm.globals.discovered_offset = reference.get_field("discovered").offset
    vm.globals.backtrace_offset = throwable.get_field("backtrace").offset
    vm.globals.cause_offset = throwable.get_field("cause").offset
    vm.globals.detail_message_offset = throwable.get_field("detailMessage").offset
    vm.globals.depth_offset = throwable.get_field("depth").offset
    # Methods are called on mirrors before Class is initialized.
    vm.linker.link_class(vm.load_boot_class(VmSymbols.CLASS))


def _handle_signal(vm: VM, number: int) -> None:
    """Print a thread dump for SIGQUIT, and pass any other signal to the library."""
    if number == SIGQUIT:
        vm.write(STDOUT_FD, format_thread_dump(vm))
    else:
        with suppress(JavaError):  # such as a heap too full to start the handler's thread
            vm.load_boot_class("jdk/internal/misc/Signal").get_method("dispatch")(number)


def _initialize_classes(vm: VM, *class_names: str) -> None:
    for name in class_names:
        vm.load_boot_class(name).initialize()


def _set_unsafe_constants(vm: VM) -> None:
    constants = vm.load_boot_class("jdk/internal/misc/UnsafeConstants")
    constants.initialize()  # the static initializer sets every constant to zero
    constants.set_static("ADDRESS_SIZE0", 8)
    constants.set_static("PAGE_SIZE", PAGE_SIZE)
    constants.set_static("UNALIGNED_ACCESS", True)

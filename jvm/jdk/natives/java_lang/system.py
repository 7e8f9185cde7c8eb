"""The natives of System, Runtime and Shutdown."""

from __future__ import annotations

from jvm.errors import VmExit
from jvm.jdk.native_registry import Natives
from jvm.oops.handles import Handle
from jvm.oops.klass import ArrayKlass
from jvm.throwables import ArrayIndexOutOfBoundsException, ArrayStoreException
from jvm.vm import VM
from templates.kinds import OBJECT
from templates.linkage import MAX_ARRAYCOPY_LENGTH

system = Natives("java/lang/System")
runtime = Natives("java/lang/Runtime")
shutdown = Natives("java/lang/Shutdown")

system.declare_no_ops("registerNatives()V")
shutdown.declare_no_ops("beforeHalt()V")


@system("setIn0(Ljava/io/InputStream;)V")
def set_in(vm: VM, stream: Handle | None) -> None:
    vm.load_boot_class("java/lang/System").set_static("in", stream)


@system("setOut0(Ljava/io/PrintStream;)V")
def set_out(vm: VM, stream: Handle | None) -> None:
    vm.load_boot_class("java/lang/System").set_static("out", stream)


@system("setErr0(Ljava/io/PrintStream;)V")
def set_err(vm: VM, stream: Handle | None) -> None:
    vm.load_boot_class("java/lang/System").set_static("err", stream)


@system("currentTimeMillis()J")
def current_time_millis(vm: VM) -> int:
    return vm.scheduler.program_clock.get_epoch_ns() // 1_000_000


@system("nanoTime()J")
def nano_time(vm: VM) -> int:
    return vm.scheduler.program_clock.get_monotonic_ns()


@system("mapLibraryName(Ljava/lang/String;)Ljava/lang/String;")
def map_library_name(vm: VM, name: str) -> str:
    return f"lib{name}.so"


@system("arraycopy(Ljava/lang/Object;ILjava/lang/Object;II)V")
def arraycopy(
    vm: VM, source: Handle, source_start: int, target: Handle, target_start: int, length: int
) -> None:
    """Split a long copy into chunks for the intrinsic, or throw the exception for a copy that fails.

    The intrinsic performs every short copy that succeeds, and calls this native for all others.
    """
    for role, array in (("source", source), ("destination", target)):
        if not isinstance(array.klass, ArrayKlass):
            raise ArrayStoreException(f"arraycopy: {role} type {array.klass.external_name} is not an array")
    kinds = source.array_klass.element_kind, target.array_klass.element_kind
    source_name, target_name = ("object array" if kind is OBJECT else kind.name for kind in kinds)
    if source_name != target_name:
        raise ArrayStoreException(
            f"arraycopy: type mismatch: can not copy {source_name}[] into {target_name}[]"
        )

    ranges = ("source", source_start, source.length), ("destination", target_start, target.length)
    errors = [
        f"{role} index {start} out of bounds for {source_name}[{size}]"
        for role, start, size in ranges
        if start < 0
    ]
    errors += [f"length {length} is negative"] if length < 0 else []
    for role, start, size in ranges:
        if start + length > size:
            errors.append(f"last {role} index {start + length} out of bounds for {source_name}[{size}]")
    if errors:
        raise ArrayIndexOutOfBoundsException(f"arraycopy: {errors[0]}")

    if length > MAX_ARRAYCOPY_LENGTH:
        arraycopy_method = vm.thread.get_last_frame().method
        offsets = range(0, length, MAX_ARRAYCOPY_LENGTH)
        for offset in reversed(offsets) if source == target and source_start < target_start else offsets:
            count = min(MAX_ARRAYCOPY_LENGTH, length - offset)
            arraycopy_method(source, source_start + offset, target, target_start + offset, count)
            vm.scheduler.yield_cpu()
        return

    # An element is not assignable to the target's component type. The elements before it are still copied.
    source_component, target_component = source.array_klass.component, target.array_klass.component
    for offset in range(length):
        element = source[source_start + offset]
        if element and not element.klass.is_subtype_of(target_component):
            break
        target[target_start + offset] = element
    source_component_name, target_component_name = (
        source_component.external_name,
        target_component.external_name,
    )
    if not target_component.is_subtype_of(source_component):
        raise ArrayStoreException(
            f"arraycopy: type mismatch: can not copy {source_component_name}[] into {target_component_name}[]"
        )
    raise ArrayStoreException(
        f"arraycopy: element type mismatch: can not cast one of the elements of {source_component_name}[] "
        f"to the type of the destination array, {target_component_name}"
    )


@runtime("availableProcessors()I")
def available_processors(vm: VM, _runtime: Handle) -> int:
    return vm.processor_count


@runtime("maxMemory()J")
def max_memory(vm: VM, _runtime: Handle) -> int:
    return vm.collected_heap.limit


@runtime("totalMemory()J")
def total_memory(vm: VM, _runtime: Handle) -> int:
    return vm.collected_heap.capacity


@runtime("freeMemory()J")
def free_memory(vm: VM, _runtime: Handle) -> int:
    return max(0, vm.collected_heap.capacity - vm.collected_heap.used)


@runtime("gc()V")
def gc(vm: VM, _runtime: Handle) -> None:
    if vm.options.disable_explicit_gc:
        return
    vm.collected_heap.collect_explicitly()
    vm.scheduler.yield_cpu()  # lets the Reference Handler run, as it would on another processor


@shutdown("halt0(I)V")
def halt(vm: VM, status: int) -> None:
    raise VmExit(status)

"""The natives of Unsafe, except for its accessors, which are intrinsics."""

from __future__ import annotations

from array import array

from jvm.jdk.java_threads import find_java_thread
from jvm.jdk.native_registry import Natives
from jvm.jdk.natives.java_lang.loaders import define_class_from_array
from jvm.jdk.reflection import get_field
from jvm.oops.handles import Handle
from jvm.oops.klass import ArrayKlass, InstanceKlass, Klass
from jvm.oops.universe import check_native_range
from jvm.runtime.thread_status import ThreadStatus, block_with_status
from jvm.throwables import InstantiationException, InternalError, OutOfMemoryError, Thrown
from jvm.vm import VM
from templates.layouts.metadata import SLOW_PATH_BIT, ClassState

natives = Natives("jdk/internal/misc/Unsafe")
natives.declare_no_ops("registerNatives()V")


@natives("arrayBaseOffset0(Ljava/lang/Class;)I")
def array_base_offset(vm: VM, _unsafe: Handle, klass: ArrayKlass) -> int:
    return vm.header.get_array_base(klass.element_kind)


@natives("arrayIndexScale0(Ljava/lang/Class;)I")
def array_index_scale(vm: VM, _unsafe: Handle, klass: ArrayKlass) -> int:
    return klass.element_kind.size


@natives("objectFieldOffset0(Ljava/lang/reflect/Field;)J", "staticFieldOffset0(Ljava/lang/reflect/Field;)J")
def get_field_offset(vm: VM, _unsafe: Handle, field: Handle) -> int:
    return get_field(vm, field).offset


@natives("objectFieldOffset1(Ljava/lang/Class;Ljava/lang/String;)J")
def get_field_offset_by_name(vm: VM, _unsafe: Handle, klass: InstanceKlass, name: str) -> int:
    for field in klass.fields.values():
        if field.name == name:
            return field.offset
    raise InternalError(name)


@natives("staticFieldBase0(Ljava/lang/reflect/Field;)Ljava/lang/Object;")
def static_field_base(vm: VM, _unsafe: Handle, field: Handle) -> Klass:
    return get_field(vm, field).holder


@natives("shouldBeInitialized0(Ljava/lang/Class;)Z")
def should_be_initialized(vm: VM, _unsafe: Handle, klass: Klass) -> bool:
    return isinstance(klass, InstanceKlass) and klass.state is not ClassState.FULLY_INITIALIZED


@natives("ensureClassInitialized0(Ljava/lang/Class;)V")
def ensure_class_initialized(vm: VM, _unsafe: Handle, klass: Klass) -> None:
    klass.initialize()


@natives("allocateInstance(Ljava/lang/Class;)Ljava/lang/Object;")
def allocate_instance(vm: VM, _unsafe: Handle, klass: Klass) -> Handle:
    if not isinstance(klass, InstanceKlass) or klass.struct.layout_helper & SLOW_PATH_BIT:
        raise InstantiationException(klass.external_name)
    klass.initialize()
    return vm.heap.new_instance(klass)


@natives(
    "defineClass0(Ljava/lang/String;[BIILjava/lang/ClassLoader;Ljava/security/ProtectionDomain;)Ljava/lang/Class;"
)
def define_class(
    vm: VM,
    _unsafe: Handle,
    name: str | None,
    data: Handle,
    offset: int,
    length: int,
    loader: Handle | None,
    domain: Handle | None,
) -> Klass:
    return define_class_from_array(vm, loader, name, data, offset, length, domain, None)


@natives("getUncompressedObject(J)Ljava/lang/Object;")
def get_uncompressed_object(vm: VM, _unsafe: Handle, address: int) -> Handle | None:
    """Return the object whose full-width oop is stored at `address`."""
    oop = int.from_bytes(vm.memory.read(_get_checked_address(vm, None, address, 8), 8), "little")
    return Handle(vm.handles, oop) if oop else None


@natives("throwException(Ljava/lang/Throwable;)V")
def throw_exception(vm: VM, _unsafe: Handle, exception: Handle) -> None:
    raise Thrown(exception)


@natives("getLoadAverage0([DI)I")
def get_load_average(vm: VM, _unsafe: Handle, averages: Handle, count: int) -> int:
    for index, load in enumerate(vm.host.system.get_load_averages()[:count]):
        averages[index] = load
    return count


# Native memory


@natives("allocateMemory0(J)J")
def allocate_memory(vm: VM, _unsafe: Handle, size: int) -> int:
    try:
        return vm.c_heap.allocate(size)
    except OutOfMemoryError:
        return 0  # the library throws the OutOfMemoryError


@natives("freeMemory0(J)V")
def free_memory(vm: VM, _unsafe: Handle, address: int) -> None:
    _get_block_size(vm, address)
    vm.c_heap.free(address)


@natives("reallocateMemory0(JJ)J")
def reallocate_memory(vm: VM, unsafe: Handle, address: int, size: int) -> int:
    copy_size = min(size, _get_block_size(vm, address))
    if new_address := allocate_memory(vm, unsafe, size):
        vm.memory.copy(new_address, address, copy_size)
        vm.c_heap.free(address)
    return new_address


def _get_block_size(vm: VM, address: int) -> int:
    """Return the size of the native memory block at `address`. Raise InternalError if no block starts there."""
    if address not in vm.c_heap.sizes:
        raise InternalError(f"{address:#x} is not the start of allocated native memory")
    return vm.c_heap.sizes[address]


def _get_checked_address(vm: VM, base: Handle | None, offset: int, size: int) -> int:
    """Return the address at `offset` from `base`, which may be null, after checking a range of `size` bytes."""
    address = (base.address if base else 0) + offset
    check_native_range(vm.memory, address, size)
    return address


@natives("setMemory0(Ljava/lang/Object;JJB)V")
def set_memory(vm: VM, _unsafe: Handle, base: Handle | None, offset: int, size: int, value: int) -> None:
    vm.memory.fill(_get_checked_address(vm, base, offset, size), size, value)


@natives("copySwapMemory0(Ljava/lang/Object;JLjava/lang/Object;JJJ)V")
def copy_swap_memory(
    vm: VM,
    _unsafe: Handle,
    source: Handle | None,
    source_offset: int,
    target: Handle | None,
    target_offset: int,
    size: int,
    element_size: int,
) -> None:
    elements = array(
        {2: "H", 4: "I", 8: "Q"}[element_size],
        vm.memory.read(_get_checked_address(vm, source, source_offset, size), size),
    )
    elements.byteswap()
    vm.memory.write(_get_checked_address(vm, target, target_offset, size), elements.tobytes())


# Parking


@natives("park(ZJ)V")
def park(vm: VM, _unsafe: Handle, is_absolute: bool, time_value: int) -> None:
    """Block the current thread until it has a permit or the timeout expires.

    `time_value` is in milliseconds since the epoch if `is_absolute`, and otherwise a duration in nanoseconds,
    where 0 means no timeout.
    """
    thread = vm.thread
    timeout = (
        time_value / 1e3 - vm.scheduler.program_clock.get_epoch_ns() / 1e9
        if is_absolute
        else time_value / 1e9
        if time_value
        else None
    )
    if not thread.struct.has_permit and not thread.object["interrupted"]:
        with block_with_status(thread, ThreadStatus.PARKED if timeout is None else ThreadStatus.PARKED_TIMED):
            thread.struct.is_parked = True
            vm.scheduler.wait_until(lambda: thread.struct.has_permit, timeout)
            thread.struct.is_parked = False
    thread.struct.has_permit = False


@natives("unpark(Ljava/lang/Object;)V")
def unpark(vm: VM, _unsafe: Handle, obj: Handle | None) -> None:
    if thread := obj and find_java_thread(vm, obj):
        thread.struct.has_permit = True
        vm.scheduler.wake(thread)

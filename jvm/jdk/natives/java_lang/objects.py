"""The natives of Object and String. Intrinsics handle the common cases of clone, hashCode and notify."""

from __future__ import annotations

from jvm.classfile.symbols import VmSymbols
from jvm.jdk.native_registry import Natives
from jvm.oops.handles import Handle
from jvm.oops.klass import InstanceKlass
from jvm.throwables import CloneNotSupportedException, IllegalArgumentException
from jvm.vm import VM

objects = Natives("java/lang/Object")
strings = Natives("java/lang/String")
system = Natives("java/lang/System")


@objects("clone()Ljava/lang/Object;")
def clone(vm: VM, original: Handle) -> Handle:
    klass = original.klass
    if not klass.is_subtype_of(vm.load_boot_class(VmSymbols.CLONEABLE)) or klass.struct.reference_type:
        raise CloneNotSupportedException(klass.external_name)
    copy = vm.heap.copy_object(original)
    if isinstance(klass, InstanceKlass) and klass.has_finalizer:
        vm.load_boot_class("java/lang/ref/Finalizer").get_method("register")(copy)
    return copy


@objects("hashCode()I")
@system("identityHashCode(Ljava/lang/Object;)I")
def get_identity_hash(vm: VM, obj: Handle) -> int:
    """Inflate the stack lock on `obj`, so that the intrinsic can keep the hash in the monitor."""
    vm.monitors.inflate(obj)
    return int(vm.thread.get_last_frame().method(obj))


@objects("notify()V")
def notify(vm: VM, obj: Handle) -> None:
    vm.monitors.notify(obj, all_waiters=False)


@objects("notifyAll()V")
def notify_all(vm: VM, obj: Handle) -> None:
    vm.monitors.notify(obj, all_waiters=True)


@objects("wait0(J)V")
def wait(vm: VM, obj: Handle, milliseconds: int) -> None:
    if milliseconds < 0:
        raise IllegalArgumentException("timeout value is negative")
    vm.monitors.wait(obj, milliseconds / 1e3 if milliseconds else None)


@strings("intern()Ljava/lang/String;")
def intern(vm: VM, string: Handle) -> Handle:
    return vm.strings.intern(vm.strings.read_string(string), string)

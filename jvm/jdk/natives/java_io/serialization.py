"""The natives of ObjectStreamClass."""

from __future__ import annotations

from jvm.classfile.symbols import VmSymbols
from jvm.jdk.native_registry import Natives
from jvm.oops.klass import InstanceKlass, Klass
from jvm.vm import VM

natives = Natives("java/io/ObjectStreamClass")
natives.declare_no_ops("initNative()V")


@natives("hasStaticInitializer(Ljava/lang/Class;)Z")
def has_static_initializer(vm: VM, klass: Klass) -> bool:
    klass.initialize()
    return isinstance(klass, InstanceKlass) and VmSymbols.CLASS_INITIALIZER in klass.methods

"""The fields that the VM adds to classes of the library. Reflection does not show them.

They take the bytes that HotSpot's injected fields take, so the declared fields have HotSpot's offsets.
"""

from __future__ import annotations

from asm.layout import At, Struct, u32
from asm.memory import Memory
from jvm.classfile.parser import MemberInfo
from jvm.classfile.symbols import VmSymbols
from jvm.oops.field import Field
from templates.layouts.headers import FIRST_INJECTED_WORD, MemberName, Mirror, ResolvedMethodName
lazy from jvm.oops.klass import InstanceKlass

_REFERENCE = "Ljava/lang/Object;"
_DESCRIPTORS_BY_SIZE = {1: "Z", 2: "C", 4: "I"}


class ClassLoader(Struct[At]):
    loader_data = u32("the number of its ClassLoaderData", offset=FIRST_INJECTED_WORD)
    dependencies = u32("a reference that keeps its classes alive")


# These have fixed offsets, within the words in which HotSpot keeps its native pointers and sizes.
_FIXED_LAYOUTS: dict[str, type[Struct[Memory]]] = {
    VmSymbols.CLASS: Mirror,
    "java/lang/ClassLoader": ClassLoader,
    "java/lang/invoke/MemberName": MemberName,
    "java/lang/invoke/ResolvedMethodName": ResolvedMethodName,
}

# HotSpot's other injected fields, with their descriptors. They are laid out like declared fields, and stay zero.
_RESERVED_FIELDS = {
    VmSymbols.CLASS: {"source_file": _REFERENCE, "init_lock": _REFERENCE},
    "java/lang/String": {"flags": "B"},
    "java/lang/Thread": {
        "jvmti_thread_state": "J",
        "jvmti_VTMS_transition_disable_count": "I",
        "jvmti_is_in_VTMS_transition": "Z",
        "jfr_epoch": "S",
    },
    "java/lang/VirtualThread": {"objectWaiter": "J"},
    "java/lang/Module": {"module_entry": "J"},
    "java/lang/InternalError": {"during_unsafe_access": "Z"},
    "java/lang/StackFrameInfo": {"version": "S"},
    "java/lang/invoke/CallSite": {"vmdependencies": "J", "last_cleanup": "J"},
    "jdk/internal/vm/StackChunk": {
        "cont": _REFERENCE,
        "flags": "B",
        "pc": "J",
        "maxThawingSize": "I",
        "lockStackSize": "B",
    },
}


def create_injected_fields(klass: InstanceKlass) -> list[Field]:
    """Return the injected fields of `klass`. Those without a fixed offset have the offset 0."""
    if not klass.loader.is_boot:
        return []
    release, fields = klass.universe.release, []
    if layout := release.injected_layouts.get(klass.name) or _FIXED_LAYOUTS.get(klass.name):
        for declared in klass.universe.header.adapt(layout).FIELDS:
            descriptor = (
                _REFERENCE if declared.name == "dependencies" else _DESCRIPTORS_BY_SIZE[declared.size]
            )
            fields.append(field := Field(klass, -1, MemberInfo(0, declared.name, descriptor)))
            field.offset = declared.offset
    descriptors = release.injected_descriptors.get(klass.name, _RESERVED_FIELDS.get(klass.name, {}))
    return fields + [Field(klass, -1, MemberInfo(0, *member)) for member in descriptors.items()]

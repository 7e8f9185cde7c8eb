"""Writing the Klass of an instance class or an array class into metaspace."""

from __future__ import annotations

from array import array
from collections.abc import Iterable

from jvm.classfile.symbols import VmSymbols
from jvm.oops import java_classes
from jvm.oops.const_method import ParseListener
from jvm.oops.constant_pool import ConstantPool
from jvm.oops.field_layout import compute_oop_map_blocks
from jvm.oops.klass import ArrayKlass, InstanceKlass, Klass, PrimitiveType
from templates.layouts import metadata
from templates.layouts.metadata import (
    PRIMARY_SUPER_LIMIT,
    SLOW_PATH_BIT,
    Access,
    ClassState,
    KlassFlag,
    KlassKind,
    ReferenceType,
    VtableIndex,
    array_layout_helper,
)
from templates.layouts.thread import Globals


def allocate_instance_klass(klass: InstanceKlass, parse_listener: ParseListener | None) -> None:
    """Allocate and fill the Klass, the pool and the Methods of `klass`. `parse_listener` sees each ConstMethod."""
    universe, layout = klass.universe, klass.layout
    reference_type = java_classes.get_reference_type(klass)
    oop_offsets = layout.oop_offsets
    if reference_type is not ReferenceType.NONE:  # the collector processes the referent separately
        oop_offsets = [offset for offset in oop_offsets if offset != klass.get_field("referent").offset]
    oop_maps = array("I", [*compute_oop_map_blocks(oop_offsets), 0, 0]).tobytes()
    is_primary = not klass.is_interface
    secondaries = [*(klass.super.secondary_supers if klass.super else ()), *klass.transitive_interfaces]
    primaries = klass.super.primary_supers if klass.super else []
    oop_maps_address = _allocate_klass(
        klass, primaries, secondaries, is_primary, klass.tables.size, len(oop_maps)
    )

    struct = klass.struct
    struct.oop_maps = oop_maps_address
    universe.memory.write(oop_maps_address, oop_maps)
    is_mirror = klass.name == VmSymbols.CLASS and klass.loader.is_boot
    needs_runtime = is_mirror or klass.access_flags & (Access.INTERFACE | Access.ABSTRACT)
    struct.layout_helper = layout.instance_size | (SLOW_PATH_BIT if needs_runtime else 0)
    struct.reference_type = reference_type
    is_reference = reference_type > ReferenceType.OTHER
    struct.kind = (
        KlassKind.MIRROR if is_mirror else KlassKind.REFERENCE if is_reference else KlassKind.INSTANCE
    )
    is_cloneable = any(interface.name == VmSymbols.CLONEABLE for interface in klass.transitive_interfaces)
    is_cloneable_fast = is_cloneable and not klass.has_finalizer and not reference_type
    struct.misc_flags = (
        (KlassFlag.HAS_FINALIZER if klass.has_finalizer else 0)
        | (KlassFlag.IS_CLONEABLE_FAST if is_cloneable_fast else 0)
        | (KlassFlag.IS_HIDDEN if klass.is_hidden else 0)
    )

    klass.constants = ConstantPool(klass)
    klass.constants.struct.pool_holder = klass.address
    struct.constants = klass.constants.address
    _allocate_methods(klass, parse_listener)


def _allocate_methods(klass: InstanceKlass, parse_listener: ParseListener | None) -> None:
    methods = klass.methods.values()
    count, size = len(methods), metadata.Method.SIZE
    first_method = metadata.Method(klass.universe.memory, klass.allocate_metadata(count * size))
    for method, address in zip(
        methods, range(first_method.address, first_method.address + count * size, size), strict=True
    ):
        method.address = address
        klass.universe.method_at[address] = method
    first_method.get_column(metadata.Method.holder, count)[:] = array("Q", [klass.address]) * count
    first_method.get_column(metadata.Method.vtable_index, count)[:] = (
        array("i", [VtableIndex.GARBAGE]) * count
    )
    first_method.get_column(metadata.Method.access_flags, count)[:] = array(
        "H", [method.access_flags for method in methods]
    )
    if not klass.defers_methods:
        for method in methods:
            method.create_const_method(parse_listener)


def _allocate_klass(
    klass: Klass,
    primaries: list[Klass],
    secondaries: Iterable[Klass],
    may_be_primary: bool,
    tables_size: int,
    extra_size: int,
) -> int:
    """Allocate a Klass with its method tables and supertypes. Return the address of the `extra_size` bytes after."""
    klass.primary_supers = list(primaries)
    klass.secondary_supers = dict.fromkeys(secondaries)
    if may_be_primary and len(primaries) < PRIMARY_SUPER_LIMIT:
        klass.primary_supers.append(klass)
        check_offset = metadata.Klass.primary_supers.offset + 8 * len(primaries)
    else:
        klass.secondary_supers[klass] = None
        check_offset = metadata.Klass.secondary_super_cache.offset

    universe, secondaries_size = klass.universe, 8 * (len(klass.secondary_supers) + 1)
    klass.address = klass.allocate_metadata(
        metadata.Klass.SIZE + tables_size + secondaries_size + extra_size, universe.header.klass_alignment
    )
    universe.klass_at[klass.address] = klass
    struct = klass.struct
    struct.super_check_offset = check_offset
    struct.super = klass.super.address if klass.super else 0
    struct.access_flags = klass.access_flags
    struct.secondary_supers = secondaries_address = klass.address + metadata.Klass.SIZE + tables_size
    primaries_address = klass.address + metadata.Klass.primary_supers.offset
    for address, supers in (
        (primaries_address, klass.primary_supers),
        (secondaries_address, klass.secondary_supers),
    ):
        universe.memory.write(address, array("Q", [supertype.address for supertype in supers]).tobytes())
    return secondaries_address + secondaries_size


def create_array_klass(component: Klass) -> ArrayKlass:
    """Return the new class of arrays of `component`.

    Arrays are covariant: the supertypes of C[] are Object, two interfaces, and the arrays of C's supertypes.
    """
    universe, klass = component.universe, ArrayKlass(component)
    klass.super = object_klass = universe.load_boot_class(VmSymbols.OBJECT)
    klass.interfaces = [
        universe.load_boot_class(VmSymbols.CLONEABLE),
        universe.load_boot_class(VmSymbols.SERIALIZABLE),
    ]
    supers = [
        object_klass,
        *(
            supertype.get_array_klass()
            for supertype in component.primary_supers
            if supertype is not component
        ),
    ]
    secondaries: list[Klass] = [
        supertype.get_array_klass() for supertype in component.secondary_supers if supertype is not component
    ]
    secondaries += [*supers[PRIMARY_SUPER_LIMIT:], *klass.interfaces]
    may_be_primary = component not in component.secondary_supers
    _allocate_klass(
        klass, supers[:PRIMARY_SUPER_LIMIT], secondaries, may_be_primary, object_klass.tables.size, 0
    )
    object_klass.tables.copy_to_array_klass(klass)

    struct = klass.struct
    struct.layout_helper = array_layout_helper(component.kind, universe.header)
    struct.misc_flags = KlassFlag.IS_CLONEABLE_FAST
    struct.init_state = ClassState.FULLY_INITIALIZED
    struct.element_klass = component.address
    struct.oop_maps = object_klass.struct.oop_maps  # empty
    struct.kind = KlassKind.OBJ_ARRAY if component.address else KlassKind.TYPE_ARRAY
    mirror = universe.mirrors.create_mirror(klass)
    assert mirror
    universe.mirrors.keep_alive(component.mirror, mirror)

    if isinstance(component, PrimitiveType):
        component.mirror["array_klass"] = klass.address
        universe.globals.get_table(Globals.type_array_klasses)[component.kind.basic_type] = klass.address
    else:
        component.struct.array_klass = klass.address
    return klass

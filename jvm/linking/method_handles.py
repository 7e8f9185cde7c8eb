"""Linking invokedynamic, invokehandle and dynamic constants, through upcalls into java.lang.invoke."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from jvm.classfile.descriptors import format_method_name, parse_signature
from jvm.classfile.symbols import VmSymbols
from jvm.linking.cache_resolution import create_direct_call
from jvm.linking.member_names import RefKind, get_target_method
from jvm.linking.polymorphic_methods import INTRINSIC_NAMES, find_signature_polymorphic
from jvm.loading.access import check_class_access
from jvm.oops.handles import Handle
from jvm.oops.java_classes import box_primitive
from jvm.oops.klass import InstanceKlass, Klass
from jvm.oops.method import Method
from jvm.throwables import IncompatibleClassChangeError, JavaError
from templates.bytecodes import Op
from templates.entry_formats.format import Entry
from templates.kinds import DOUBLE, FLOAT, INT, LONG
from templates.layouts.metadata import Tag
lazy from jvm.linking.link_resolver import LinkResolver
lazy from jvm.linking.linker import Linker
lazy from jvm.loading.system_dictionary import SystemDictionary
lazy from jvm.oops.universe import Universe

_NUMBER_KINDS = {Tag.INTEGER: INT, Tag.FLOAT: FLOAT, Tag.LONG: LONG, Tag.DOUBLE: DOUBLE}


class MethodHandles:
    def __init__(
        self, universe: Universe, dictionary: SystemDictionary, linker: Linker, resolver: LinkResolver
    ) -> None:
        self._universe = universe
        self._dictionary = dictionary
        self._linker = linker
        self._resolver = resolver
        self._natives_klass = universe.load_boot_class("java/lang/invoke/MethodHandleNatives")

    # Calls

    def link_polymorphic_call(self, caller: InstanceKlass, entry: Entry) -> None:
        """Resolve the cache `entry` of `caller` for an invokehandle."""
        pool = caller.constants
        class_index, name, descriptor = pool.symbols.get_member(entry.pool_index)
        klass = pool.klass_at(class_index)
        if name in INTRINSIC_NAMES:
            intrinsic = self._resolver.resolve_method(
                caller, klass, (name, descriptor), in_interface=False, is_static=False
            )
            self._fill_entry(caller, entry, Op.INVOKEHANDLE, intrinsic, None)
            return
        method_type = self.resolve_method_type(caller, descriptor)
        self._link_adapter(
            caller, entry, Op.INVOKEHANDLE, "linkMethod", RefKind.INVOKE_VIRTUAL, klass, name, method_type
        )

    def link_call_site(self, caller: InstanceKlass, entry: Entry) -> None:
        """Resolve the cache `entry` of `caller` for an invokedynamic, by running its bootstrap method."""
        try:
            with _cache_linkage_error(caller, ~entry.index):
                self._run_bootstrap_method(caller, entry)
        except JavaError:
            if ~entry.index in caller.constants.errors:
                entry.mark_failed()
            raise

    def _run_bootstrap_method(self, caller: InstanceKlass, entry: Entry) -> None:
        bootstrap, name, descriptor = caller.file.constants.get_member(entry.pool_index)
        method = self.resolve_constant(caller, caller.bootstrap_methods[bootstrap].method_handle)
        method_type = self.resolve_method_type(caller, descriptor)
        arguments = self._resolve_static_arguments(caller, bootstrap)
        self._link_adapter(
            caller, entry, Op.INVOKEDYNAMIC, "linkCallSite", method, name, method_type, arguments
        )

    def _link_adapter(
        self, caller: InstanceKlass, entry: Entry, op: Op, upcall: str, *arguments: object
    ) -> None:
        """Call the library's method `upcall`, and store the adapter and the appendix that it returns in `entry`."""
        universe = self._universe
        appendix = universe.heap.new_array_of(universe.load_boot_class(VmSymbols.OBJECT), [None])
        member = self._natives_klass.get_method(upcall)(caller, *arguments, appendix)
        adapter = get_target_method(member["method"])
        adapter.holder.initialize()
        if op not in entry.resolved_opcodes:  # otherwise another thread linked it first
            universe.mirrors.keep_alive(caller.mirror, member)
            self._fill_entry(caller, entry, op, adapter, appendix[0])

    def _fill_entry(
        self, caller: InstanceKlass, entry: Entry, op: Op, adapter: Method, appendix: Handle | None
    ) -> None:
        index = caller.cache.rewriter.appendix_index[entry.ARRAY_NAME, entry.index]
        if appendix:
            caller.cache.resolved_references[index] = appendix
        call = create_direct_call(adapter)
        entry.set_call(op, call._replace(is_final=True, appendix_index=index, has_appendix=bool(appendix)))
        entry.mark_resolved(op)

    # Constants

    def resolve_constant(self, klass: InstanceKlass, index: int) -> Handle | None:
        """Return the loadable constant at `index` of `klass` as an object (JVMS 5.1)."""
        universe, symbols = self._universe, klass.file.constants
        tag = Tag(symbols.tags[index])
        if tag in _NUMBER_KINDS:
            return box_primitive(universe, _NUMBER_KINDS[tag], symbols.get_number(index))
        if tag is Tag.CLASS:
            return klass.constants.klass_at(index).mirror
        if tag is Tag.STRING:
            return universe.strings.intern(symbols.get_symbol(index))

        cache = klass.cache
        slot = cache.rewriter.reference_index[index]
        if slot not in cache.resolved_slots:
            with _cache_linkage_error(klass, index):
                value = self._resolve_uncached(klass, index, tag)
            if slot not in cache.resolved_slots:  # otherwise another thread resolved it first
                cache.resolved_slots.add(slot)
                cache.resolved_references[slot] = value
        resolved: Handle | None = cache.resolved_references[slot]
        return resolved

    def _resolve_uncached(self, klass: InstanceKlass, index: int, tag: Tag) -> object:
        symbols = klass.file.constants
        if tag is Tag.METHOD_TYPE:
            return self.resolve_method_type(klass, symbols.get_symbol(index))
        if tag is Tag.DYNAMIC:
            bootstrap, name, descriptor = symbols.get_member(index)
            method = self.resolve_constant(klass, klass.bootstrap_methods[bootstrap].method_handle)
            type_ = self._resolve_accessible_type(klass, descriptor)
            arguments = self._resolve_static_arguments(klass, bootstrap)
            return self._natives_klass.get_method("linkDynamicConstant")(
                klass, method, name, type_, arguments
            )

        kind, member_index = symbols.get_method_handle(index)
        class_index, name, descriptor = symbols.get_member(member_index)
        owner = klass.constants.klass_at(class_index)
        if isinstance(owner, InstanceKlass):
            self._linker.link_class(owner)
        # The member is resolved before the types in its descriptor, so its error comes first (JVMS 5.4.3.5).
        if kind < RefKind.INVOKE_VIRTUAL:
            # No accessor is passed, because the library checks access.
            self._resolver.resolve_field(None, owner, name, descriptor, is_static=None)
            member_type = self._resolve_accessible_type(klass, descriptor).mirror
        else:
            if owner.is_interface != (symbols.tags[member_index] == Tag.INTERFACE_METHODREF):
                actual, expected = ("", "Interface") if owner.is_interface else ("Interface", "")
                raise IncompatibleClassChangeError(
                    f"Inconsistent constant pool data in classfile for class {owner.name}. Method "
                    f"'{format_method_name(None, name, descriptor)}' at index {index} is CONSTANT_{actual}MethodRef "
                    f"and should be CONSTANT_{expected}MethodRef"
                )
            if not (isinstance(owner, InstanceKlass) and find_signature_polymorphic(owner, name)):
                is_static = kind == RefKind.INVOKE_STATIC
                self._resolver.resolve_method(klass, owner, (name, descriptor), owner.is_interface, is_static)
            member_type = self.resolve_method_type(klass, descriptor)
        return self._natives_klass.get_method("linkMethodHandleConstant")(
            klass, kind, owner, name, member_type
        )

    def _resolve_static_arguments(self, klass: InstanceKlass, bootstrap: int) -> Handle | None:
        arguments = [
            self.resolve_constant(klass, index) for index in klass.bootstrap_methods[bootstrap].arguments
        ]
        return (
            self._universe.heap.new_array_of(self._universe.load_boot_class(VmSymbols.OBJECT), arguments)
            if arguments
            else None
        )

    def resolve_method_type(self, accessor: InstanceKlass, descriptor: str) -> Handle:
        """Return the MethodType for `descriptor`, whose classes `accessor` loads and must be able to access."""
        signature = parse_signature(descriptor)
        *parameters, result = (
            self._resolve_accessible_type(accessor, type_descriptor)
            for type_descriptor in (*signature.parameters, signature.result)
        )
        classes = self._universe.heap.new_array_of(
            self._universe.load_boot_class(VmSymbols.CLASS), parameters
        )
        method_type: Handle = self._natives_klass.get_method("findMethodHandleType")(result, classes)
        return method_type

    def _resolve_accessible_type(self, accessor: InstanceKlass, descriptor: str) -> Klass:
        klass = self._dictionary.resolve_descriptor(descriptor, accessor.loader)
        check_class_access(accessor, klass)
        return klass


@contextmanager
def _cache_linkage_error(klass: InstanceKlass, key: int) -> Iterator[None]:
    """Repeat or record the LinkageError for `key`, which is a pool index or a complemented cache index."""
    if error := klass.constants.errors.get(key):
        raise error.copy() if key >= 0 else type(error)(error.message)  # a call site drops the cause
    try:
        yield
    except JavaError as error:
        klass.constants.record_error(key, error)
        raise

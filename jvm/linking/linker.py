"""Linking a class, in HotSpot's order: supertypes, verification, rewriting, entries, method tables, statics."""

from __future__ import annotations

import struct
from array import array

from jvm.linking.intrinsics import find_barrier_intrinsic, find_intrinsic
from jvm.linking.rewriter import Rewriter
from jvm.linking.trivial_methods import prepare_trivial_entry
from jvm.linking.verifier.class_verifier import verify_class
from jvm.oops import java_classes
from jvm.oops.cp_cache import ConstantPoolCache
from jvm.oops.klass import InstanceKlass
from jvm.oops.method import Method
from jvm.runtime.events import Events, Step
from jvm.throwables import VerifyError
from templates.kinds import BOOLEAN, OBJECT
from templates.layouts import metadata
from templates.layouts.metadata import Access, ClassState
from templates.linkage import MethodKind, Runtime
lazy from jvm.loading.system_dictionary import SystemDictionary
lazy from jvm.oops.universe import Universe


class Linker:
    def __init__(self, universe: Universe, dictionary: SystemDictionary, events: Events) -> None:
        self._universe, self._options = universe, universe.options
        self._dictionary = dictionary
        self._events = events
        self.disabled_intrinsics: frozenset[tuple[str, str, str]] = frozenset()

    def link_class(self, klass: InstanceKlass) -> None:
        """Link `klass` and its supertypes, unless they are linked (JVMS 5.4)."""
        if klass.state >= ClassState.LINKED:
            return
        step = self._events.report_step
        with step(Step.LINK, klass):
            for supertype in filter(None, (klass.super, *klass.interfaces)):
                self.link_class(supertype)
            # Verification runs class loaders. They, or other threads, can link the same classes meanwhile.
            # It changes nothing, so it needs no lock, and a class that fails it will fail it again.
            if klass.state < ClassState.LINKED and self._needs_verification(klass):
                with step(Step.VERIFY, klass):
                    verify_class(klass, self._dictionary)
            if klass.state < ClassState.LINKED:
                self._link_verified_class(klass)

    def _needs_verification(self, klass: InstanceKlass) -> bool:
        if self._universe.release.is_magic_accessor(klass):
            return False
        if self._options.verify == "remote":
            return not (klass.is_library or klass.loader.is_boot)
        return self._options.verify == "all"

    def _link_verified_class(self, klass: InstanceKlass) -> None:
        """Take the steps after verification. They run no Java code, so no thread sees `klass` partly linked."""
        step = self._events.report_step
        with step(Step.REWRITE, klass):
            klass.cache = ConstantPoolCache(klass, Rewriter(klass))
            for method in () if klass.defers_methods else klass.methods.values():
                self._rewrite_method(method)
        with step(Step.LINK_METHODS, klass):
            self._link_methods(klass)
        with step(Step.INSTALL_TABLES, klass):
            klass.tables.install(self._dictionary.constraints)
        with step(Step.PREPARE_STATICS, klass):
            self._prepare_statics(klass)
        klass.set_state(ClassState.LINKED)

    def _link_methods(self, klass: InstanceKlass) -> None:
        methods = list(klass.methods.values())
        if not methods:
            return
        first_method, count = methods[0].struct, len(methods)
        first_method.get_column(metadata.Method.vtable_index, count)[:] = array(
            "i", [method.vtable_index for method in methods]
        )
        if klass.defers_methods:
            unlinked_entry = self._universe.interpreter.get_address(MethodKind.UNLINKED)
            first_method.get_column(metadata.Method.from_interpreted_entry, count)[:] = (
                array("Q", [unlinked_entry]) * count
            )
        else:
            for method in methods:
                self._set_entry(method)

    def link_method(self, method: Method) -> None:
        """Rewrite `method` and set its entry point, if these were deferred until its first call."""
        if not method.is_linked:
            self._rewrite_method(method)
            self._set_entry(method)

    def _rewrite_method(self, method: Method) -> None:
        if method.is_rewritten:  # by an attempt to link its class that failed at a later step
            return
        bytecodes = method.create_const_method(self._events.parse_listener).bytecodes
        try:
            with self._events.report_step(Step.REWRITE_METHOD, method.holder, method):
                bytecodes[:] = method.holder.cache.rewriter.rewrite(method, bytecodes.tobytes())
                method.is_rewritten = True
        except KeyError, IndexError, ValueError, struct.error:  # only under -Xverify:none
            raise VerifyError(f"Bad instruction or operand in method {method}") from None

    def _set_entry(self, method: Method) -> None:
        interpreter, method_struct = self._universe.interpreter, method.struct
        method_struct.flags = java_classes.compute_method_flags(method)
        method_struct.result_type = method.signature.result_kind.basic_type
        method_struct.i2i_entry = method_struct.from_interpreted_entry = interpreter.get_address(
            _get_method_kind(method)
        )
        if method.is_native:
            method_struct.native_function = interpreter.get_address(Runtime.NATIVE_CALL)
        intrinsic = None if _get_qualified_key(method) in self.disabled_intrinsics else find_intrinsic(method)
        intrinsic = intrinsic or find_barrier_intrinsic(method)
        if not (intrinsic or method.needs_frame):
            intrinsic = prepare_trivial_entry(method, self._options)
        if intrinsic:
            if intrinsic in interpreter.native_functions:
                method_struct.native_function = interpreter.get_address(intrinsic)
            else:
                method_struct.from_interpreted_entry = interpreter.get_address(intrinsic)
        if self._options.compile_everything:  # its first call must reach the runtime
            method.entry_when_linked = method_struct.from_interpreted_entry
            method_struct.from_interpreted_entry = interpreter.get_address(MethodKind.UNLINKED)
        method.is_linked = True

    def disable_intrinsics(self, keys: frozenset[tuple[str, str, str]]) -> None:
        """Run the bytecodes of the methods in `keys` (class, name, descriptor), and all other intrinsics as usual."""
        changed_keys, self.disabled_intrinsics = keys ^ self.disabled_intrinsics, keys
        for method in self._universe.method_at.values() if changed_keys else ():
            if method.is_linked and _get_qualified_key(method) in changed_keys:
                self._set_entry(method)

    def disable_trivial_entry(self, method: Method) -> None:
        """Run the bytecodes of `method` from now on, even if it is a getter or is empty."""
        if not method.needs_frame:
            method.needs_frame = True
            if method.is_linked:
                self._set_entry(method)

    def _prepare_statics(self, klass: InstanceKlass) -> None:
        """Set each static field of `klass` that has a ConstantValue. The others stay zero."""
        universe, constants, mirror = self._universe, klass.file.constants, klass.mirror
        for field in klass.fields.values():
            if field.is_static and (index := field.attributes.read_index("ConstantValue")):
                if field.kind is OBJECT:
                    universe.heap.store(
                        mirror, OBJECT, field.offset, universe.strings.intern(constants.get_symbol(index))
                    )
                else:
                    bits = constants.get_bits(index) & (1 if field.kind is BOOLEAN else -1)
                    universe.memory.write(
                        mirror.address + field.offset, bits.to_bytes(8, "little")[: field.kind.size]
                    )


def _get_qualified_key(method: Method) -> tuple[str, str, str]:
    return method.holder.name, method.name, method.descriptor


def _get_method_kind(method: Method) -> MethodKind:
    is_synchronized = method.access_flags & Access.SYNCHRONIZED
    if method.is_abstract:
        return MethodKind.ABSTRACT
    if method.is_native:
        return MethodKind.NATIVE_SYNCHRONIZED if is_synchronized else MethodKind.NATIVE
    return MethodKind.ZEROLOCALS_SYNCHRONIZED if is_synchronized else MethodKind.ZEROLOCALS

"""Creating a class: parse it, load its supertypes, lay out its fields, fill in its Klass and create its mirror."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from jvm.classfile.format.checker import FormatChecker
from jvm.classfile.parser import ClassFile
from jvm.classfile.symbols import VmSymbols
from jvm.loading.klass_metadata import allocate_instance_klass
from jvm.loading.supertypes import load_supertypes
from jvm.loading.vtables import MethodTables
from jvm.oops.field_layout import FieldLayout, read_contention
from jvm.oops.klass import InstanceKlass
from jvm.runtime.events import Events, Step
from jvm.throwables import JavaError, NoClassDefFoundError, SecurityException, UnsupportedClassVersionError
from templates.bytecodes import Op
from templates.layouts.metadata import ClassState
lazy from jvm.classfile.memo import ClassMemo, MemoizedClassFile, MemoPart, encode_structure
lazy from jvm.loading.metaspace_gc import MetaspaceGc
lazy from jvm.loading.system_dictionary import SystemDictionary
lazy from jvm.oops.handles import Handle
lazy from jvm.oops.loader_data import ClassLoaderData
lazy from jvm.oops.universe import Universe


class ClassDefinition(NamedTuple):
    """A request to define a class from the class file `data`."""

    data: bytes
    name: str | None  # the name that the requester expects
    loader: ClassLoaderData
    source: str
    protection_domain: Handle | None = None
    is_hidden: bool = False
    is_privileged: bool = False
    class_data: Handle | None = None
    nest_host: InstanceKlass | None = None
    is_library: bool = False


class KlassFactory:
    def __init__(
        self, universe: Universe, dictionary: SystemDictionary, events: Events, metaspace_gc: MetaspaceGc
    ) -> None:
        self._universe, self._options = universe, universe.options
        self._dictionary = dictionary
        self._events = events
        self._metaspace_gc = metaspace_gc
        # The application cache replaces this.
        self.find_memo: Callable[[bytes, bool, bool], ClassMemo | None] = (
            lambda data, is_library, is_trusted: None
        )

    def create_klass(self, definition: ClassDefinition) -> InstanceKlass:
        """Return the loaded class for `definition`. Unless it is hidden, it is recorded in the dictionary."""
        universe, loader, step = self._universe, definition.loader, self._events.report_step
        # The boot loader's other classes are those that the library generates.
        is_trusted = (definition.is_library or loader.is_boot) and self._options.verify != "all"
        memo = self.find_memo(definition.data, definition.is_library, is_trusted)
        with self._events.report_step_by_name(Step.PARSE, definition.name or "", loader) as event:
            klass = event.klass = InstanceKlass(
                universe, self._parse_class_file(definition, is_trusted, memo), loader
            )
            klass.is_library, klass.memo = definition.is_library, memo
        klass.is_hidden = definition.is_hidden
        klass.is_privileged = loader.is_privileged or definition.is_privileged
        klass.defers_methods = klass.is_library or self._can_defer_methods(klass)
        if definition.nest_host:
            klass.nest_host = definition.nest_host

        with step(Step.LOAD_SUPERTYPES, klass):
            load_supertypes(klass, self._dictionary)
        if not klass.is_hidden:
            self._dictionary.check_not_loaded(klass.name, loader)
        with step(Step.LAY_OUT_FIELDS, klass):
            klass.layout = FieldLayout(klass, list(klass.fields.values()), read_contention(klass))
        klass.tables = MethodTables(klass)
        klass.has_finalizer = self._options.finalization and _has_finalizer(klass)
        try:
            with step(Step.FILL_KLASS, klass):
                allocate_instance_klass(klass, self._events.parse_listener)
            if klass.is_hidden:
                klass.name = f"{definition.name or klass.name}+{klass.address:#018x}"
            with step(Step.CREATE_MIRROR, klass):
                mirror = universe.mirrors.create_mirror(
                    klass, definition.protection_domain, definition.class_data
                )
            if not klass.is_hidden:
                self._dictionary.record_class(klass, loader)
        except JavaError:
            universe.free_klass(klass)
            raise
        klass.set_state(ClassState.LOADED)

        if mirror and not klass.is_hidden:
            universe.mirrors.keep_alive(loader.object, mirror)
        return klass

    def _parse_class_file(
        self, definition: ClassDefinition, is_trusted: bool, memo: ClassMemo | None
    ) -> ClassFile:
        """Parse the class file of `definition`, and check its format unless `is_trusted`. `memo` can save both."""
        file: ClassFile
        if structure := memo and memo.results.get(MemoPart.STRUCTURE):
            file = MemoizedClassFile(definition.data, definition.name, structure)
        else:
            file = ClassFile(definition.data, definition.name, self._universe.release.class_file_version)
        if file.uses_preview_features and not self._options.enable_preview:
            raise UnsupportedClassVersionError(
                f"Preview features are not enabled for {file.name} (class file version "
                f"{file.major_version}.{file.minor_version}). Try running with '--enable-preview'"
            )
        checker = None if is_trusted or structure else FormatChecker(file)
        if checker:
            checker.check_identity()
        if definition.name not in (None, file.name) and not definition.is_hidden:
            raise NoClassDefFoundError(f"{definition.name} (wrong name: {file.name})")
        if checker:
            checker.check_body()
        if file.name.startswith("java/") and not definition.loader.is_privileged:
            package = file.name.rpartition("/")[0].replace("/", ".")
            raise SecurityException(f"Prohibited package name: {package}")
        if memo and not structure:
            memo.store(MemoPart.STRUCTURE, encode_structure(file))
        return file

    def _can_defer_methods(self, klass: InstanceKlass) -> bool:
        """Return whether the methods of `klass` may be rewritten at their first calls.

        A first call cannot throw, so the rewriting must be certain to succeed.
        """
        if not self._options.defer_method_rewriting or self._options.verify == "none" or klass.is_hidden:
            return False
        fits_operands = 2 * len(klass.file.constants) <= 0xFFFF  # a constant can have two cache entries
        return fits_operands and self._metaspace_gc.reserve_deferred_methods(klass.file)


def _has_finalizer(klass: InstanceKlass) -> bool:
    """Return whether `klass` has or inherits a finalize method. An empty one, like Object's, does not count."""
    if method := klass.methods.get(VmSymbols.FINALIZE):
        return not (code := method.code) or code.bytecodes != bytes([Op.RETURN])
    return klass.super is not None and klass.super.has_finalizer

"""Starting a VM from the archive."""

from __future__ import annotations

import marshal
from collections.abc import Iterable
from typing import NamedTuple

from asm.memory import Region
from jvm.archive.records import JAVA_BASE, KlassRecord, encode_string_key
from jvm.archive.restored import RestoredArrayKlass, RestoredKlass
from jvm.classfile.symbols import VmSymbols
from jvm.errors import InvalidMetadataError
from jvm.oops import java_classes
from jvm.oops.handles import Handle, WeakHandle
from jvm.oops.klass import InstanceKlass, Klass
from jvm.oops.method import Method
from templates.address_map import METASPACE
from templates.kinds import KIND_OF
from templates.layouts import metadata
from templates.layouts.objects import OOP_SHIFT
lazy from jvm.archive.storage import ArchiveContents
lazy from jvm.gc.collected_heap import CollectedHeap
lazy from jvm.linking.initializer import Initializer
lazy from jvm.loading.system_dictionary import SystemDictionary
lazy from jvm.oops.loader_data import ClassLoaderData
lazy from jvm.oops.universe import Universe


class _Mirrors(NamedTuple):
    """Java arrays with the mirrors of one module."""

    of_classes: Handle
    of_other_types: Handle


class Archive:
    """An archive whose sections are mapped. Its classes count as loaded and linked, but not as initialized."""

    def __init__(
        self,
        contents: ArchiveContents,
        universe: Universe,
        heap: CollectedHeap,
        dictionary: SystemDictionary,
        initializer: Initializer,
    ) -> None:
        """Restore the state of `universe` and `heap`, and register the lookups of archived classes and strings."""
        self._index = index = contents.tables
        self.module = contents.module
        self._universe, self._heap, self._dictionary = universe, heap, dictionary
        self._loaders = {JAVA_BASE: universe.boot_loader}  # of the modules whose classes can be found
        self._registered_packages: set[str] = set()
        self._metadata = Region("archived metadata", METASPACE.start, index["metaspace_top"])

        universe.klass_at.restore, universe.method_at.restore = self._restore_klass, self._restore_method
        universe.strings.find_archived = self._find_interned_string
        dictionary.find_archived = self._find_class
        initializer.request_listeners.append(self.register_package)

        universe.metaspace.top, universe.weak_handles.top = index["metaspace_top"], index["weak_handles_top"]
        heap.adopt_objects(index["object_ranges"])
        for descriptor, slot in index["primitives"].items():
            universe.primitives[KIND_OF[descriptor]].mirror_handle = WeakHandle.adopt_slot(
                universe.weak_handles, slot
            )
        self._mirrors = {
            module: _Mirrors(Handle(universe.handles, classes), Handle(universe.handles, other_types))
            for module, (classes, other_types) in index["mirrors"].items()
        }
        universe.mirrors.bootstrap_from_archive()

    def adopt_java_base(self, module: Handle) -> None:
        """Store `module`, the Module object of java.base, in the mirrors of its archived classes."""
        self._set_field(self._mirrors[JAVA_BASE], "module", module)

    def adopt_other_modules(self) -> None:
        """Assign the classes of the other modules to the loaders that the library has chosen.

        They refer to each other, so none is used if an option has replaced or omitted one of the modules.
        """
        dictionary, archived_modules = self._dictionary, self._mirrors.keys() - {JAVA_BASE}
        entries = {
            name: entry
            for loader in (dictionary.boot_loader, *dictionary.loaders.values())
            for name, entry in loader.modules.items()
            if name in archived_modules and entry.location == f"jrt:/{name}"
        }
        if entries.keys() != archived_modules:
            return
        for name, entry in entries.items():
            mirrors = self._mirrors[name]
            self._set_field(mirrors, "module", entry.object)
            if loader := entry.loader.object:
                self._set_field(mirrors, "classLoader", loader)
                domain = java_classes.get_protection_domain(loader, f"jrt:/{name}")
                self._set_field([mirrors.of_classes], "protectionDomain", domain)
        self._loaders |= {name: entry.loader for name, entry in entries.items()}

    def register_package(self, klass: Klass | None) -> None:
        """Register the package of an archived `klass` with its loader, as defining the class would have done."""
        if (
            isinstance(klass, RestoredKlass)
            and not klass.loader.is_boot
            and klass.package not in self._registered_packages
        ):
            register = self._universe.load_boot_class("java/lang/ClassLoader").get_method("getNamedPackage")
            register(klass.loader.object, klass.package.replace("/", "."), klass.module.object)
            self._registered_packages.add(klass.package)

    def _find_class(self, name: str, loader: ClassLoaderData) -> InstanceKlass | None:
        address, module = self._index["names"].get(name, (0, ""))
        klass = self._universe.klass_at[address] if self._loaders.get(module) is loader else None
        return klass if isinstance(klass, InstanceKlass) else None

    def _restore_klass(self, address: int) -> Klass:
        if not (encoded := self._index["klasses"].get(address)):
            raise InvalidMetadataError(address)
        record = KlassRecord(*marshal.loads(encoded))
        loader = self._loaders[record.module]
        if record.component:
            return RestoredArrayKlass(self._universe, address, record, loader)
        klass = RestoredKlass(self._universe, self._dictionary.image, address, record, loader)
        self._dictionary.record_class(klass, loader)
        return klass

    def _restore_method(self, address: int) -> Method:
        is_archived = self._metadata.contains(address, metadata.Method.SIZE)
        holder = (
            self._universe.klass_at[metadata.Method(self._universe.memory, address).holder]
            if is_archived
            else None
        )
        if not isinstance(holder, RestoredKlass):
            raise InvalidMetadataError(address)
        return holder.restore_method(address)

    def _find_interned_string(self, text: str) -> Handle | None:
        slot = self._index["strings"].get(encode_string_key(text))
        return self._universe.resolve_weak_handle(slot) if slot else None

    def _set_field(self, arrays: Iterable[Handle], name: str, value: Handle | None) -> None:
        """Set the field `name`, which is null, to `value` in each mirror of `arrays`."""
        universe = self._universe
        offset = universe.load_boot_class(VmSymbols.CLASS).get_field(name).offset
        assert value
        u32, narrow_oop = universe.memory.u32, value.address >> OOP_SHIFT
        for array in arrays:
            for mirror in array.view_bytes().cast("I"):
                u32[((mirror << OOP_SHIFT) + offset) >> 2] = narrow_oop
        for region in self._heap.list_old_regions():
            universe.barrier_set.write_region(region.start, region.size)

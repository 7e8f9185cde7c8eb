"""Mirrors: the java.lang.Class object of each type, which also holds the type's static fields.

A class lives as long as its mirror. The Klass has only a weak handle to the mirror, and the loader a strong one.
"""

from __future__ import annotations

from jvm.classfile.symbols import VmSymbols
from jvm.oops import java_classes
from jvm.oops.handles import Handle
from jvm.oops.klass import ArrayKlass, InstanceKlass, Klass
from templates.kinds import VOID
lazy from jvm.oops.universe import Universe


class Mirrors:
    def __init__(self, universe: Universe) -> None:
        self._universe = universe
        self._klass_offset = universe.header.Mirror.mirrored_klass.offset
        self._class_klass: InstanceKlass | None = None
        self._boot_loader_roots: list[Handle] = []

    def bootstrap(self) -> None:
        """Load java.lang.Class, and create the mirrors of the classes that had to be loaded before it."""
        universe = self._universe
        self._class_klass = universe.load_boot_class(VmSymbols.CLASS)
        universe.globals.static_fields_offset = self._class_klass.instance_size
        for klass in (*universe.klass_at.values(), *universe.primitives.values()):
            mirror = self.create_mirror(klass)
            assert mirror
            self.keep_alive(None, mirror)

    def bootstrap_from_archive(self) -> None:
        """Like `bootstrap`, when the archive holds the mirrors already."""
        self._class_klass = self._universe.load_boot_class(VmSymbols.CLASS)

    def create_mirror(
        self, klass: Klass, protection_domain: Handle | None = None, class_data: Handle | None = None
    ) -> Handle | None:
        """Create and return the mirror of `klass`. Return None before `bootstrap`, which creates it later."""
        if not self._class_klass:
            return None
        size, static_oop_count = self._class_klass.instance_size, 0
        if isinstance(klass, InstanceKlass):
            size = klass.layout.lay_out_statics(size)
            static_oop_count = klass.layout.static_oop_count
        mirror = self._universe.heap.allocate(self._class_klass, size)
        injected = self._universe.header.Mirror(self._universe.memory, mirror.address)
        injected.mirrored_klass, injected.oop_size = klass.address, size
        injected.static_oop_field_count = static_oop_count

        klass.mirror_handle = mirror.create_weak_handle()
        if klass.address:
            klass.struct.java_mirror = klass.mirror_handle.slot_address
        if isinstance(klass, InstanceKlass):
            klass.constants.struct.java_mirror = klass.mirror_handle.slot_address
        java_classes.initialize_mirror(mirror, klass, protection_domain, class_data)
        return mirror

    def get_klass(self, mirror: Handle) -> Klass:
        """Return the type that `mirror` represents."""
        universe = self._universe
        if address := universe.memory.u32[(mirror.address + self._klass_offset) >> 2]:
            return universe.klass_at[address]
        # A primitive type has no Klass, but its array class has one. Only void has no array class.
        injected = universe.header.Mirror(universe.memory, mirror.address)
        array_klass = injected.array_klass and universe.klass_at[injected.array_klass]
        return array_klass.component if isinstance(array_klass, ArrayKlass) else universe.primitives[VOID]

    def keep_alive(self, owner: Handle | None, obj: Handle) -> None:
        """Keep `obj` reachable as long as `owner` is. `owner` is a mirror, a loader, or None for the boot loader."""
        if owner is None:
            self._boot_loader_roots.append(obj)
        elif dependencies := owner["dependencies"]:
            object_klass = self._universe.load_boot_class(VmSymbols.OBJECT)
            owner["dependencies"] = self._universe.heap.new_array_of(object_klass, (obj, dependencies))
        else:
            owner["dependencies"] = obj

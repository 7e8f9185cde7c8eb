"""Python's objects for archived classes, each created on first use.

Most archived classes are used by generated code alone. For the others, most attributes come from the record and
from guest memory, and the class file is parsed only if that is not enough.
"""

from __future__ import annotations

import marshal
from functools import cached_property

from jvm.archive.records import KlassRecord
from jvm.classfile.constants import Constants
from jvm.classfile.parser import ClassFile, MemberInfo
from jvm.errors import InvalidMetadataError
from jvm.linking.rewriter import Rewriter
from jvm.loading.vtables import MethodTables
from jvm.oops.const_method import ConstMethod
from jvm.oops.constant_pool import ConstantPool
from jvm.oops.cp_cache import ConstantPoolCache
from jvm.oops.field import Field
from jvm.oops.field_layout import FieldLayout
from jvm.oops.handles import WeakHandle
from jvm.oops.klass import ArrayKlass, InstanceKlass, Klass
from jvm.oops.method import Method, MethodKey
from templates.kinds import KIND_OF
from templates.layouts import metadata
from templates.layouts.metadata import SLOW_PATH_BIT, ClassState
lazy from jvm.host.jdk.image import ModuleImage
lazy from jvm.oops.loader_data import ClassLoaderData
lazy from jvm.oops.universe import Universe


class _Restored(Klass):
    def _restore(
        self, universe: Universe, address: int, record: KlassRecord, loader: ClassLoaderData
    ) -> None:
        self.universe, self.address, self._record = universe, address, record
        self.name, self.access_flags, self.loader = record.name, record.access_flags, loader
        self.metadata = []
        self.super = self._get_instance_klasses((record.super,))[0] if record.super else None
        self.mirror_handle = WeakHandle.adopt_slot(universe.weak_handles, self.struct.java_mirror)

    def _get_instance_klasses(self, addresses: tuple[int, ...]) -> list[InstanceKlass]:
        klasses = map(self.universe.klass_at.__getitem__, addresses)
        return [klass for klass in klasses if isinstance(klass, InstanceKlass)]

    @cached_property
    def interfaces(self) -> list[InstanceKlass]:  # type: ignore[override]
        return self._get_instance_klasses(self._record.interfaces)

    @cached_property
    def primary_supers(self) -> list[Klass]:  # type: ignore[override]
        return [self.universe.klass_at[address] for address in self._record.primary_supers]

    @cached_property
    def secondary_supers(self) -> dict[Klass, None]:  # type: ignore[override]
        return {self.universe.klass_at[address]: None for address in self._record.secondary_supers}


class RestoredArrayKlass(_Restored, ArrayKlass):
    def __init__(
        self, universe: Universe, address: int, record: KlassRecord, loader: ClassLoaderData
    ) -> None:
        self._restore(universe, address, record, loader)
        component = record.component
        self.component = (
            universe.klass_at[component]
            if isinstance(component, int)
            else universe.primitives[KIND_OF[component]]
        )
        self.element_kind, self._bottom = self.component.kind, self.component.bottom


class RestoredKlass(_Restored, InstanceKlass):
    is_library = defers_methods = True

    def __init__(
        self,
        universe: Universe,
        image: ModuleImage,
        address: int,
        record: KlassRecord,
        loader: ClassLoaderData,
    ) -> None:
        self._restore(universe, address, record, loader)
        self._image = image
        self.is_privileged = loader.is_privileged
        self.package = record.name.rpartition("/")[0]
        self.state = ClassState(self.struct.init_state)
        self.has_finalizer = record.has_finalizer
        self.synthetic_methods, self._fields_by_name = [], {}

    @cached_property
    def file(self) -> ClassFile:  # type: ignore[override]
        data = self._image.read(f"/{self._record.module}/{self.name}.class")
        assert data, "the archive is keyed by the image"
        return _RestoredClassFile(data, self._record)

    @cached_property
    def transitive_interfaces(self) -> dict[InstanceKlass, None]:  # type: ignore[override]
        return dict.fromkeys(self._get_instance_klasses(self._record.transitive_interfaces))

    @cached_property
    def instance_size(self) -> int:
        return self.struct.layout_helper & ~SLOW_PATH_BIT

    @cached_property
    def layout(self) -> FieldLayout:  # type: ignore[override]
        declared_fields = [
            Field(self, index, info) for index, info in enumerate(_load_field_infos(self._record))
        ]
        layout = FieldLayout(self, declared_fields, dict(self._record.contention))
        layout.lay_out_statics(self.universe.globals.static_fields_offset)
        return layout

    @cached_property
    def fields(self) -> dict[tuple[str, str], Field]:  # type: ignore[override]
        return {(field.name, field.descriptor): field for field in self.layout.fields if field.index >= 0}

    @cached_property
    def _method_infos(self) -> list[bytes]:
        return list(marshal.loads(self._record.methods))

    @cached_property
    def _method_indexes(self) -> dict[str, int]:
        return dict(marshal.loads(self._record.method_indexes))

    def restore_method(self, address: int) -> Method:
        """Return a new view of this class's Method at `address`. Raise InvalidMetadataError if there is none."""
        index, misalignment = divmod(address - self._record.first_method, metadata.Method.SIZE)
        if misalignment or not 0 <= index < len(self._method_infos):
            raise InvalidMetadataError(address)
        return RestoredMethod(
            self, index, MemberInfo._make(marshal.loads(self._method_infos[index])), address
        )

    def _method_at(self, index: int) -> Method:
        address, method_at = self._record.first_method + metadata.Method.SIZE * index, self.universe.method_at
        return method_at.get(address) or method_at.setdefault(address, self.restore_method(address))

    def find_declared_method(self, key: MethodKey) -> Method | None:
        index = self._method_indexes.get(key[0] + key[1])
        return None if index is None else self._method_at(index)

    @cached_property
    def methods(self) -> dict[MethodKey, Method]:  # type: ignore[override]
        return {method.key: method for method in map(self._method_at, range(len(self._method_infos)))}

    @property
    def class_initializer(self) -> Method | None:
        return (
            self.universe.method_at[self._record.class_initializer]
            if self._record.class_initializer
            else None
        )

    @property
    def has_default_methods(self) -> bool:
        return self._record.has_default_methods

    @cached_property
    def tables(self) -> MethodTables:  # type: ignore[override]
        return MethodTables(self)

    @cached_property
    def constants(self) -> ConstantPool:  # type: ignore[override]
        return _RestoredPool(self)

    @cached_property
    def cache(self) -> ConstantPoolCache:  # type: ignore[override]
        return _RestoredCache(self, self._record)


def _load_field_infos(record: KlassRecord) -> list[MemberInfo]:
    return list(map(MemberInfo._make, marshal.loads(record.fields)))


class _RestoredClassFile(ClassFile):
    """A class file that is parsed only for its constants and attributes. Its members come from the record."""

    def __init__(self, data: bytes, record: KlassRecord) -> None:
        self._record = record
        super().__init__(data)

    def _parse_fields_and_methods(self, position: int) -> int:
        return self._record.attributes_position

    @cached_property
    def fields(self) -> list[MemberInfo]:  # type: ignore[override]
        return _load_field_infos(self._record)

    @cached_property
    def methods(self) -> list[MemberInfo]:  # type: ignore[override]
        return [MemberInfo._make(marshal.loads(info)) for info in marshal.loads(self._record.methods)]


class RestoredMethod(Method):
    is_rewritten = is_linked = True

    def __init__(self, holder: InstanceKlass, index: int, info: MemberInfo, address: int) -> None:
        super().__init__(holder, index, info)
        self.address = address

    @cached_property
    def vtable_index(self) -> int:  # type: ignore[override]
        return self.struct.vtable_index

    @cached_property
    def const_method(self) -> ConstMethod:
        return _RestoredConstMethod(self)


class _RestoredConstMethod(ConstMethod):
    def __init__(self, method: Method) -> None:
        self._attach(method.holder.universe.memory, method.struct.const_method)


class _RestoredPool(ConstantPool):
    def __init__(self, holder: InstanceKlass) -> None:
        self._attach(holder, holder.struct.constants)

    @cached_property
    def symbols(self) -> Constants:  # type: ignore[override]
        return self.holder.file.constants


class _RestoredCache(ConstantPoolCache):
    def __init__(self, klass: InstanceKlass, record: KlassRecord) -> None:
        self._record = record
        self._attach(klass.universe, klass.constants.struct.cache)

    @cached_property
    def rewriter(self) -> Rewriter:  # type: ignore[override]
        return _RestoredRewriter(self._record)


class _RestoredRewriter(Rewriter):
    """Every method is rewritten already, so it has only the numbers that resolution needs."""

    def __init__(self, record: KlassRecord) -> None:
        numbering = marshal.loads(record.numbering)
        self.resolved_references_map, self.reference_index, self.appendix_index = numbering

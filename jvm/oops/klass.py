"""Classes: instance classes, array classes and the primitive types."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from asm.memory import Memory
from jvm.classfile.attributes import BootstrapMethod, parse_bootstrap_methods
from jvm.classfile.descriptors import get_class_descriptor
from jvm.classfile.parser import ClassFile
from jvm.classfile.symbols import VmSymbols
from jvm.oops.arena import GRANULE
from jvm.oops.field import Field
from jvm.oops.handles import Handle, WeakHandle
from jvm.oops.method import Method, MethodKey
from jvm.throwables import JavaError, NoSuchFieldError, NoSuchMethodError
from templates.kinds import OBJECT, Kind
from templates.layouts import metadata
from templates.layouts.metadata import Access, ClassState
lazy from jvm.classfile.memo import ClassMemo
lazy from jvm.oops.constant_pool import ConstantPool
lazy from jvm.oops.cp_cache import ConstantPoolCache
lazy from jvm.oops.field_layout import FieldLayout
lazy from jvm.oops.loader_data import ClassLoaderData
lazy from jvm.oops.modules import ModuleEntry
lazy from jvm.oops.universe import Universe

if TYPE_CHECKING:
    from jvm.loading.vtables import MethodTables
    from jvm.runtime.threads import JavaThread

_FULLY_INITIALIZED = ClassState.FULLY_INITIALIZED  # a global is faster to read than an enum member


class Klass:
    """Any type that a java.lang.Class can represent."""

    address = 0  # of the Klass in metaspace; a primitive type has none
    kind = OBJECT
    access_flags = Access.PUBLIC | Access.FINAL | Access.ABSTRACT
    super: InstanceKlass | None = None
    is_hidden = False
    higher_dimension: ArrayKlass | None = None
    mirror_handle: WeakHandle

    def __init__(self, universe: Universe, name: str, loader: ClassLoaderData) -> None:
        self.universe = universe
        self.name = name
        self.loader = loader
        self.interfaces: list[InstanceKlass] = []
        # Every supertype, this one included, is either primary (a shallow class, by depth) or secondary.
        self.primary_supers: list[Klass] = []
        self.secondary_supers: dict[Klass, None] = {}
        self.metadata: list[int] = []  # the metaspace blocks to free when the class is unloaded

    def __repr__(self) -> str:
        return f"<class {self.external_name}>"

    @property
    def external_name(self) -> str:
        """The name that Class.getName returns."""
        name = self.name.replace("/", ".")
        return "/".join(name.rsplit("+", 1)) if self.bottom.is_hidden else name

    @property
    def descriptor(self) -> str:
        return get_class_descriptor(self.name)

    @property
    def bottom(self) -> Klass:
        """The class of an array's innermost elements. For any other type, the type itself."""
        return self

    @property
    def module(self) -> ModuleEntry:
        return self.universe.modules.java_base

    @property
    def is_interface(self) -> bool:
        return bool(self.access_flags & Access.INTERFACE)

    @property
    def kind_name(self) -> str:
        """What error messages call this type: an interface, an abstract class or a class."""
        if self.is_interface:
            return "interface"
        return "abstract class" if self.access_flags & Access.ABSTRACT else "class"

    @property
    def modifiers(self) -> int:
        return self.access_flags

    @property
    def struct(self) -> metadata.Klass[Memory]:
        return metadata.Klass(self.universe.memory, self.address)

    @property
    def is_unloaded(self) -> bool:
        return hasattr(self, "mirror_handle") and not self.mirror_handle.address

    @property
    def mirror(self) -> Handle:
        universe, address = self.universe, self.mirror_handle.address
        universe.barrier_set.keep_alive(address)
        return Handle(universe.handles, address)

    def allocate_metadata(self, size: int, alignment: int = GRANULE) -> int:
        """Return the address of `size` zero bytes in metaspace, aligned to `alignment` and freed with this class."""
        self.metadata.append(address := self.universe.metaspace.allocate(size, alignment))
        return address

    def iterate_superclasses(self) -> Iterator[InstanceKlass]:
        """Yield this class, if it is an instance class, and then each of its superclasses."""
        klass = self if isinstance(self, InstanceKlass) else self.super
        while klass:
            yield klass
            klass = klass.super

    def is_subtype_of(self, other: Klass) -> bool:
        return other is self or other in self.secondary_supers or other in self.primary_supers

    def get_array_klass(self) -> ArrayKlass:
        """Return the class of arrays of this type, creating it on first use."""
        if not self.higher_dimension:
            universe = self.universe
            address = self.struct.array_klass if self.address else self.mirror["array_klass"]
            self.higher_dimension = (
                cast("ArrayKlass", universe.klass_at[address])
                if address
                else universe.upcalls.create_array_klass(self)
            )
        return self.higher_dimension

    def get_field(self, name: str) -> Field:
        raise NoSuchFieldError(name)

    def initialize(self) -> None:
        """Initialize the class (JVMS 5.5). Only an instance class has an initializer."""


class PrimitiveType(Klass):
    def __init__(self, universe: Universe, kind: Kind) -> None:
        super().__init__(universe, kind.name, universe.boot_loader)
        self.kind = kind

    @property
    def descriptor(self) -> str:
        return self.kind.descriptor


class ArrayKlass(Klass):
    def __init__(self, component: Klass) -> None:
        super().__init__(component.universe, f"[{component.descriptor}", component.loader)
        self.component = component
        self.element_kind = component.kind
        self._bottom = component.bottom
        visibility = component.modifiers & (Access.PUBLIC | Access.PRIVATE | Access.PROTECTED)
        self.access_flags = visibility | Access.FINAL | Access.ABSTRACT

    @property
    def bottom(self) -> Klass:
        return self._bottom

    @property
    def module(self) -> ModuleEntry:
        return self._bottom.module


class InstanceKlass(Klass):
    # Set while the class is loaded.
    layout: FieldLayout
    tables: MethodTables
    constants: ConstantPool
    is_privileged = False  # whether its annotations may instruct the VM
    is_library = False  # whether it comes from the JDK's image
    defers_methods = False  # whether a method gets its ConstMethod, and is rewritten, only when it is needed
    memo: ClassMemo | None = None  # its entry in the application cache
    has_finalizer = False
    nest_host_error: str | None = None  # why the NestHost attribute was rejected, if it was

    # Set by linking and initialization.
    cache: ConstantPoolCache
    state = ClassState.ALLOCATED
    init_thread: JavaThread | None = None
    init_error: WeakHandle | None = None

    def __init__(self, universe: Universe, file: ClassFile, loader: ClassLoaderData) -> None:
        super().__init__(universe, file.name, loader)
        self.file = file
        self.access_flags = file.access_flags & 0x7631  # the defined bits
        self.package = file.name.rpartition("/")[0]
        self.transitive_interfaces: dict[InstanceKlass, None] = {}
        self.fields = {
            (info.name, info.descriptor): Field(self, index, info) for index, info in enumerate(file.fields)
        }
        self.methods = {
            (info.name, info.descriptor): Method(self, index, info) for index, info in enumerate(file.methods)
        }
        self.synthetic_methods: list[Method] = []
        self._fields_by_name: dict[str, Field] = {}

    @property
    def instance_size(self) -> int:
        return self.layout.instance_size

    @property
    def module(self) -> ModuleEntry:
        return self.universe.modules.get_module(self.loader, self.package)

    @property
    def is_user_class(self) -> bool:
        """Whether it is neither in the JDK nor generated by it, as a lambda's class is."""
        return not (self.is_library or self.is_hidden or self.loader.is_boot)

    @property
    def class_initializer(self) -> Method | None:
        return self.methods.get(VmSymbols.CLASS_INITIALIZER)

    @property
    def has_default_methods(self) -> bool:
        return any(not (method.is_abstract or method.is_static) for method in self.methods.values())

    @property
    def is_record(self) -> bool:
        return (
            self.super is not None
            and self.super.name == "java/lang/Record"
            and "Record" in self.file.attributes
        )

    @cached_property
    def inner_class_row(self) -> tuple[int, ...] | None:
        """This class's own row in InnerClasses: itself, its outer class, its simple name and its flags."""
        rows, constants = self.file.attributes.read_rows("InnerClasses", 4), self.file.constants
        return next((row for row in rows if constants.get_class_name(row[0]) == self.file.name), None)

    @property
    def modifiers(self) -> int:
        """The modifiers in the source. For a nested class they differ from the access flags."""
        row = self.inner_class_row
        return (row[3] if row else self.access_flags) & 0x761F

    @cached_property
    def bootstrap_methods(self) -> list[BootstrapMethod]:
        return parse_bootstrap_methods(self.file.attributes)

    @cached_property
    def nest_host(self) -> InstanceKlass:
        """The nest host (JVMS 5.4.4). If the named host does not list this class, the class is its own host."""
        if not (index := self.file.attributes.read_index("NestHost")):
            return self
        try:
            host = self.constants.klass_at(index)
        except JavaError as error:
            if self.universe.is_error_instance_of(error, "java/lang/VirtualMachineError"):
                raise
            host_name = self.file.constants.get_class_name(index)
            self.nest_host_error = (
                f"Nest host resolution of {self.external_name} with host {host_name} failed: {error}"
            )
            return self
        if not isinstance(host.bottom, InstanceKlass) or not host.bottom.is_same_package(self):
            reason = "types are in different packages"
        elif not isinstance(host, InstanceKlass):
            reason = "host is not an instance class"
        elif self.name in map(
            host.file.constants.get_class_name, host.file.attributes.read_indexes("NestMembers")
        ):
            return host
        else:
            reason = "current type is not listed as a nest member"
        self.nest_host_error = (
            f"Type {self.external_name} (loader: {self.loader.name_and_id}) is not a nest member of type "
            f"{host.external_name} (loader: {host.loader.name_and_id}): {reason}"
        )
        return self

    def is_same_package(self, other: InstanceKlass) -> bool:
        """Return whether `other` is in the same run-time package: the same loader and package name."""
        return self.loader is other.loader and self.package == other.package

    def set_state(self, state: ClassState) -> None:
        """Store `state` in this view and in the Klass."""
        self.state = self.struct.init_state = state

    def initialize(self) -> None:
        if self.state is not _FULLY_INITIALIZED:
            self.universe.upcalls.initialize_class(self)

    # The VM's own use of the library's classes

    def get_field(self, name: str) -> Field:
        """Return the topmost field called `name`, so that no subclass can hide a library's field from the VM."""
        if field := self._fields_by_name.get(name):
            return field
        matches = [
            field
            for klass in self.iterate_superclasses()
            for field in klass.layout.fields
            if field.name == name
        ]
        if not matches:
            raise NoSuchFieldError(f"{self.external_name}.{name}")
        self._fields_by_name[name] = matches[-1]
        return matches[-1]

    def get_static(self, name: str) -> Any:
        """Return the value of the static field `name`, without initializing the class."""
        field = self.get_field(name)
        return self.universe.heap.load(field.holder.mirror, field.kind, field.offset)

    def set_static(self, name: str, value: object) -> None:
        """Store `value` in the static field `name`, without initializing the class."""
        field = self.get_field(name)
        self.universe.heap.store(field.holder.mirror, field.kind, field.offset, value)

    def find_declared_method(self, key: MethodKey) -> Method | None:
        """Return the method `key` that this class itself declares, or None."""
        return self.methods.get(key)

    def find_method(self, key: MethodKey) -> Method | None:
        """Return the method `key` of this class or of its nearest superclass that has one, or None."""
        klass: InstanceKlass | None = self
        while klass:
            if method := klass.find_declared_method(key):
                return method
            klass = klass.super
        return None

    def get_method(self, name: str, descriptor: str = "") -> Method:
        """Return a method called `name` whose descriptor starts with `descriptor`, or raise NoSuchMethodError."""
        if method := self.find_method((name, descriptor)):
            return method
        for klass in self.iterate_superclasses():
            for method in klass.methods.values():
                if method.name == name and method.descriptor.startswith(descriptor):
                    return method
        raise NoSuchMethodError(f"{self.external_name}.{name}{descriptor}")

    def construct_instance(self, descriptor: str = "()V", *arguments: object) -> Handle:
        """Initialize the class, and return an instance on which the constructor `descriptor` has run."""
        self.initialize()
        instance = self.universe.heap.new_instance(self)
        self.get_method("<init>", descriptor)(instance, *arguments)
        return instance

"""The SystemDictionary: from a name and a loader to a class, calling the loader if necessary."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from jvm.classfile.descriptors import MAX_DIMENSIONS
from jvm.host.jdk.image import ModuleImage
from jvm.loading.access import check_class_access, describe_loader_chains
from jvm.loading.constraints import LoaderConstraints
from jvm.loading.klass_factory import ClassDefinition, KlassFactory
from jvm.loading.metaspace_gc import MetaspaceGc
from jvm.oops import java_classes
from jvm.oops.handles import Handle
from jvm.oops.klass import InstanceKlass, Klass
from jvm.oops.loader_data import ClassLoaderData
from jvm.runtime.events import Events, Step
from jvm.throwables import (
    ClassCircularityError,
    ClassFormatError,
    ClassNotFoundException,
    JavaError,
    LinkageError,
    NoClassDefFoundError,
    UnsupportedClassVersionError,
)
from templates.kinds import KIND_OF, PRIMITIVES
from templates.layouts.metadata import Tag
lazy from jvm.host.interface import Host
lazy from jvm.loading.boot_class_path import read_appended_class
lazy from jvm.oops.universe import Universe
lazy from jvm.runtime.monitors import Monitors
lazy from jvm.runtime.scheduler import Scheduler
lazy from jvm.runtime.threads import JavaThread

_PRIMITIVE_DESCRIPTORS = {kind.descriptor for kind in PRIMITIVES}


class SystemDictionary:
    def __init__(
        self,
        universe: Universe,
        image: ModuleImage,
        host: Host,
        scheduler: Scheduler,
        monitors: Monitors,
        events: Events,
    ) -> None:
        self._universe = universe
        self._host = host
        self._scheduler = scheduler
        self._monitors = monitors
        self._events = events
        self._metaspace_gc = MetaspaceGc(universe)
        self.factory = KlassFactory(universe, self, events, self._metaspace_gc)
        self._last_loader_number = 0
        self._placeholders: set[tuple[JavaThread, Step, ClassLoaderData, str]] = set()
        self.image = image
        self.boot_loader = universe.boot_loader
        self.loaders: dict[int, ClassLoaderData] = {}  # by the number stored in each ClassLoader
        self.appended_packages: dict[str, str] = {}  # the entry of -Xbootclasspath/a that each came from
        self.constraints = LoaderConstraints(self.find_loaded)
        # An archive replaces this.
        self.find_archived: Callable[[str, ClassLoaderData], InstanceKlass | None] = lambda name, loader: None

    def get_loader_data(self, loader: Handle | None) -> ClassLoaderData:
        """Return the data of the ClassLoader `loader`, creating it on first use. None is the boot loader."""
        if loader is None:
            return self.boot_loader
        if not (number := loader["loader_data"]):
            number = loader["loader_data"] = self._last_loader_number = self._last_loader_number + 1
            self.loaders[number] = java_classes.create_loader_data(loader)
        return self.loaders[number]

    def remove_dead_loaders(self) -> None:
        """Drop the data and the constraints of the loaders that a collection has freed."""
        dead_numbers = [number for number, loader in self.loaders.items() if not loader.is_alive]
        self.constraints.remove_loaders({self.loaders.pop(number) for number in dead_numbers})

    def resolve_class(self, name: str, loader: ClassLoaderData) -> Klass:
        """Return the class that `name` denotes for `loader`, loading it if necessary, or raise NoClassDefFoundError."""
        if klass := loader.dictionary.get(name):
            return klass
        try:
            if loaded := self.find_class(name, loader):
                return loaded
        except JavaError as error:
            if self._universe.is_error_instance_of(error, ClassNotFoundException.class_name):
                raise NoClassDefFoundError(name, error) from None
            raise
        raise NoClassDefFoundError(name)

    def resolve_class_constant(self, holder: InstanceKlass, index: int) -> Klass:
        """Resolve the Class constant at `index` of `holder`, check access, and store the result or the error."""
        pool = holder.constants
        with self._events.report_step(Step.RESOLVE_CLASS, holder, index):
            name = pool.symbols.get_class_name(index)
            try:
                if holder.is_hidden and index == holder.file.this_class:
                    klass: Klass = holder  # no loader can find it by name
                else:
                    klass = self.resolve_class(name, holder.loader)
                    check_class_access(holder, klass)
            except JavaError as error:
                pool.record_error(index, error)
                raise
            pool.set_entry(index, Tag.CLASS, klass.address)
            return klass

    def resolve_descriptor(self, descriptor: str, loader: ClassLoaderData) -> Klass:
        """Like `resolve_class`, for a field descriptor or "V"."""
        if len(descriptor) == 1:
            return self._universe.primitives[KIND_OF[descriptor]]
        return self.resolve_class(descriptor[1:-1] if descriptor[0] == "L" else descriptor, loader)

    def find_class(self, name: str, loader: ClassLoaderData) -> Klass | None:
        """Like `resolve_class`, but return None for a missing class, and propagate whatever the loader throws."""
        if not name.startswith("["):
            return loader.dictionary.get(name) or self._load_class(name, loader)
        element = name.lstrip("[")
        dimension_count = len(name) - len(element)
        klass: Klass | None = None
        if dimension_count > MAX_DIMENSIONS:
            return None
        if element in _PRIMITIVE_DESCRIPTORS:
            klass = self._universe.primitives[KIND_OF[element]]
        elif element[:1] == "L" and element[-1] == ";" and element[1] not in "[;":
            klass = self.find_class(element[1:-1], loader)
        for _ in range(dimension_count):
            klass = klass and klass.get_array_klass()
        return klass

    def find_loaded(self, name: str, loader: ClassLoaderData) -> InstanceKlass | None:
        """Return the class `name` if `loader` has loaded it or the archive has it, without calling `loader`."""
        return loader.dictionary.get(name) or self.find_archived(name, loader)

    def _load_class(self, name: str, loader: ClassLoaderData) -> InstanceKlass | None:
        with self._events.report_step_by_name(Step.LOAD, name, loader) as event:
            event.klass = self._call_loader(name, loader)
        return event.klass

    def _call_loader(self, name: str, loader: ClassLoaderData) -> InstanceKlass | None:
        loader_object = loader.object
        if loader_object is None:
            return self._load_from_image(name)
        is_parallel_capable = loader_object["parallelLockMap"] is not None
        with nullcontext() if is_parallel_capable else self._lock_loader(name, loader, loader_object):
            if klass := loader.dictionary.get(name):  # another thread loaded it first
                return klass
            mirror = loader_object.call_virtual(
                "loadClass", "(Ljava/lang/String;)Ljava/lang/Class;", name.replace("/", ".")
            )
            loaded = mirror and self._universe.mirrors.get_klass(mirror)
            if not isinstance(loaded, InstanceKlass) or loaded.name != name:
                return None
            if loaded.loader is not loader and loader.dictionary.get(name) is not loaded:
                self.record_class(loaded, loader)
                if not loaded.loader.is_privileged:
                    self._universe.mirrors.keep_alive(loader_object, mirror)
            return loaded

    @contextmanager
    def _lock_loader(self, name: str, loader: ClassLoaderData, loader_object: Handle) -> Iterator[None]:
        """Lock `loader`, which is not parallel capable. A recursive request for `name` is a ClassCircularityError."""
        with self.hold_placeholder(Step.LOAD, name, loader), self._monitors.hold_lock(loader_object):
            yield

    @contextmanager
    def hold_placeholder(self, step: Step, name: str, loader: ClassLoaderData) -> Iterator[None]:
        """Mark `step` for the class `name` as in progress on this thread. Raise ClassCircularityError on re-entry."""
        key = self._scheduler.current_thread, step, loader, name
        if key in self._placeholders:
            raise ClassCircularityError(name)
        self._placeholders.add(key)
        try:
            yield
        finally:
            self._placeholders.remove(key)

    def _load_from_image(self, name: str) -> InstanceKlass | None:
        if archived := self.find_loaded(name, self.boot_loader):
            return archived
        module = self._universe.modules.get_module(self.boot_loader, name.rpartition("/")[0]).name
        if module is None:
            return self._load_appended(name)
        if not (data := self.image.read(f"/{module}/{name}.class")):
            return None
        try:
            return self.define_class(
                ClassDefinition(data, name, self.boot_loader, f"jrt:/{module}", is_library=True)
            )
        except (ClassFormatError, UnsupportedClassVersionError) as error:
            raise self.image.create_error(f"is damaged ({error.message})") from None

    def _load_appended(self, name: str) -> InstanceKlass | None:
        entries = self._universe.options.boot_class_path
        if not (entries and (appended := read_appended_class(self._host, entries, name))):
            return None
        klass = self.define_class(ClassDefinition(appended.data, name, self.boot_loader, appended.entry))
        self.appended_packages.setdefault(klass.package, appended.entry)
        return klass

    def _is_from_image(self, definition: ClassDefinition) -> bool:
        """Return whether `definition` is a class of the image. Any caller can claim a source, so compare the bytes."""
        if not definition.loader.is_builtin or not definition.source.startswith("jrt:/"):
            return False
        entry = f"{definition.source.removeprefix('jrt:')}/{definition.name}.class"
        return definition.data == self.image.read(entry)

    def define_class(self, definition: ClassDefinition) -> InstanceKlass:
        """Create the class for `definition`. Nothing keeps a hidden class alive, so take its mirror at once."""
        if self._is_from_image(definition):
            definition = definition._replace(is_library=True)
        elif not definition.loader.is_boot:
            self._metaspace_gc.ensure_capacity()
        name, loader, source = definition.name or "", definition.loader, definition.source
        with self._events.report_step_by_name(Step.DEFINE, name, loader, source) as event:
            klass = event.klass = self.factory.create_klass(definition)
        return klass

    def check_not_loaded(self, name: str, loader: ClassLoaderData) -> None:
        """Raise LinkageError if `loader` already has a class called `name`."""
        if previous := loader.dictionary.get(name):
            raise LinkageError(
                f"loader {loader.name_and_id} attempted duplicate {previous.kind_name} definition for "
                f"{previous.external_name}. ({describe_loader_chains(previous)})"
            )

    def record_class(self, klass: InstanceKlass, loader: ClassLoaderData) -> None:
        """Record `klass` under `loader`, which has defined it or has delegated to the loader that did."""
        self.check_not_loaded(klass.name, loader)
        if conflict := self.constraints.record_loaded(loader, klass):
            raise LinkageError(
                f"loader constraint violation: loader {loader.name_and_id} wants to load {klass.kind_name} "
                f"{klass.external_name}. A different {conflict.kind_name} with the same name was previously loaded by "
                f"{conflict.loader.name_and_id}. ({describe_loader_chains(conflict)})"
            )
        loader.dictionary[klass.name] = klass

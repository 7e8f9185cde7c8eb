"""What objects and metadata need from the layers above them. The VM supplies the implementations."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

lazy from asm.layout import Struct
lazy from asm.memory import Memory
lazy from jvm.oops.klass import ArrayKlass, InstanceKlass, Klass
lazy from jvm.oops.loader_data import ClassLoaderData
lazy from jvm.oops.method import Method
lazy from jvm.throwables import JavaError


class Upcalls(NamedTuple):
    """Each of these can run Java code, switch threads and move objects."""

    load_class: Callable[[str, ClassLoaderData], Klass]
    resolve_class_constant: Callable[[InstanceKlass, int], Klass]  # given the pool's holder and an index
    create_array_klass: Callable[[Klass], ArrayKlass]  # given the component type
    initialize_class: Callable[[InstanceKlass], None]
    call_method: Callable[[Method, Sequence[Any]], Any]
    yield_if_preempted: Callable[[], None]
    report_out_of_memory: Callable[[str], JavaError]  # given the message; returns the error to raise


class LibraryRelease(Protocol):
    """What loading and linking must know about the release of the class library. See `jvm.jdk.releases`."""

    continues_inherited_references: bool
    injected_layouts: Mapping[str, type[Struct[Memory]]]
    injected_descriptors: Mapping[str, Mapping[str, str]]

    @property
    def class_file_version(self) -> int: ...

    def is_magic_accessor(self, klass: InstanceKlass) -> bool: ...

"""Names for locks that a reader recognizes: a path from a static field of the program, such as `Bank.accounts[0]`."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from functools import cached_property

from jvm.inspect.metadata.objects import get_instance_fields, get_static_fields
from jvm.inspect.metadata.values import (
    find_mirrored_klass,
    find_object_klass,
    format_class_name,
    get_mirror_address,
    is_mirror,
    read_bits,
)
from jvm.inspect.text import escape_unprintable
from jvm.oops.klass import ArrayKlass, InstanceKlass
from templates.kinds import OBJECT
lazy from jvm.vm import VM

_MAX_OBJECT_COUNT, _MAX_ELEMENT_COUNT = 5_000, 100  # that the search visits, in all and in one array


class ObjectPaths:
    """It is valid only while the program is halted."""

    def __init__(self, vm: VM, *, shows_addresses: bool) -> None:
        self._vm, self._shows_addresses = vm, shows_addresses

    def format_name(self, address: int) -> str:
        """Return the shortest path to the object at `address`, or its class. A synchronizer stands for its lock."""
        if not (klass := find_object_klass(self._vm, address)):
            return ""
        if is_mirror(klass) and (mirrored := find_mirrored_klass(self._vm, address)):
            return f"{format_class_name(mirrored)}.class"
        if path := self._paths.get(address):
            return escape_unprintable(path.removesuffix(".sync"))
        class_name = self.format_class_name(address)
        return f"{class_name}@{address:#x}" if self._shows_addresses else f"an instance of {class_name}"

    def format_class_name(self, address: int) -> str:
        """Return the class of the object at `address`. For a library's synchronizer, that is the enclosing class."""
        klass = find_object_klass(self._vm, address)
        assert klass
        if not klass.name.startswith("java/util/concurrent/"):
            return format_class_name(klass)
        outer, _, nested = klass.name.rpartition("/")[2].partition("$")
        return "Condition" if nested == "ConditionObject" else outer

    @cached_property
    def _paths(self) -> dict[int, str]:
        vm, paths = self._vm, dict[int, str]()
        pending = deque(
            (read_bits(vm, OBJECT, mirror + field.offset), str(field))
            for klass in vm.klass_at.values()
            if isinstance(klass, InstanceKlass)
            and klass.is_user_class
            and (mirror := get_mirror_address(klass))
            for field in get_static_fields(klass)
            if field.kind is OBJECT
        )
        while pending and len(paths) < _MAX_OBJECT_COUNT:
            address, path = pending.popleft()
            if address and address not in paths:
                paths[address] = path
                pending += ((child, path + suffix) for child, suffix in self._iterate_references(address))
        return paths

    def _iterate_references(self, address: int) -> Iterator[tuple[int, str]]:
        """Yield each reference in the object at `address`, with its part of a path. Others' internals are left out."""
        vm, klass = self._vm, find_object_klass(self._vm, address)
        if isinstance(klass, ArrayKlass) and klass.element_kind is OBJECT:
            for index in range(min(vm.header.read_length(vm.memory, address), _MAX_ELEMENT_COUNT)):
                yield (
                    read_bits(vm, OBJECT, address + vm.header.get_element_offset(OBJECT, index)),
                    f"[{index}]",
                )
        elif isinstance(klass, InstanceKlass):
            for field in get_instance_fields(klass):
                is_shown = field.holder.is_user_class or field.descriptor.startswith(
                    "Ljava/util/concurrent/locks/"
                )
                if field.kind is OBJECT and (is_shown or field.name == "sync"):
                    yield read_bits(vm, OBJECT, address + field.offset), f".{field.name}"

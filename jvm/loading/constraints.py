"""Loader constraints (JVMS 5.3.4): two loaders that share a signature must resolve its names to the same classes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from jvm.classfile.descriptors import get_class_names
from jvm.oops.loader_data import ClassLoaderData
lazy from jvm.oops.klass import InstanceKlass


@dataclass(eq=False)
class _Constraint:
    loaders: set[ClassLoaderData]
    klass: InstanceKlass | None


class LoaderConstraints:
    def __init__(self, find_loaded: Callable[[str, ClassLoaderData], InstanceKlass | None]) -> None:
        self._find_loaded = find_loaded
        self._constraints: dict[ClassLoaderData, dict[str, _Constraint]] = {}

    def impose(self, descriptor: str, first: ClassLoaderData, second: ClassLoaderData) -> str | None:
        """Require that `first` and `second` agree on each class in `descriptor`.

        Return the name of a class on which they already differ, or None.
        """
        if first is second:
            return None
        for name in get_class_names(descriptor):
            if name.startswith("java/"):  # only the library's own loaders may define these
                continue
            merged, absorbed = self._get_constraint(first, name), self._get_constraint(second, name)
            if merged.klass and absorbed.klass and merged.klass is not absorbed.klass:
                return name
            if merged is not absorbed:
                merged.klass = merged.klass or absorbed.klass
                merged.loaders |= absorbed.loaders
                for loader in absorbed.loaders:
                    self._constraints[loader][name] = merged
        return None

    def _get_constraint(self, loader: ClassLoaderData, name: str) -> _Constraint:
        by_name = self._constraints.setdefault(loader, {})
        if name not in by_name:
            by_name[name] = _Constraint({loader}, self._find_loaded(name, loader))
        return by_name[name]

    def record_loaded(self, loader: ClassLoaderData, klass: InstanceKlass) -> InstanceKlass | None:
        """Record that `loader` has loaded `klass`. If a constraint requires another class, return that class."""
        if constraint := self._constraints.get(loader, {}).get(klass.name):
            if constraint.klass not in (None, klass):
                return constraint.klass
            constraint.klass = klass
        return None

    def remove_loaders(self, loaders: set[ClassLoaderData]) -> None:
        """Remove `loaders`, which have been collected, and their classes from all constraints."""
        for loader in loaders:
            for constraint in self._constraints.pop(loader, {}).values():
                constraint.loaders.discard(loader)
                if constraint.klass and constraint.klass.loader is loader:
                    constraint.klass = None

"""Class unloading: a class is freed when a full collection finds its mirror unreachable."""

from __future__ import annotations

import gc

lazy from jvm.loading.system_dictionary import SystemDictionary
lazy from jvm.oops.handles import Handle
lazy from jvm.oops.universe import Universe
lazy from jvm.runtime.exceptions import Exceptions
lazy from jvm.runtime.unified_log import UnifiedLog

_CLASSES_PER_PYTHON_COLLECTION = 200


class Unloader:
    def __init__(
        self, universe: Universe, dictionary: SystemDictionary, exceptions: Exceptions, log: UnifiedLog
    ) -> None:
        self._universe = universe
        self._dictionary = dictionary
        self._exceptions = exceptions
        self._log = log
        self.unloaded_count = 0

    def pin_classes(self) -> list[Handle]:
        """Under -XX:-ClassUnloading, return handles that keep every class alive."""
        klasses = () if self._universe.options.class_unloading else self._universe.klass_at.values()
        return [klass.mirror for klass in klasses if hasattr(klass, "mirror_handle")]

    def unload_classes(self) -> None:
        """Free the loaders and classes whose weak handles the last collection has cleared."""
        self._dictionary.remove_dead_loaders()
        batch_count = self.unloaded_count // _CLASSES_PER_PYTHON_COLLECTION
        for klass in [klass for klass in self._universe.klass_at.values() if klass.is_unloaded]:
            self._log.write("class,unload", f"unloading class {klass.external_name} {klass.address:#018x}")
            self._universe.free_klass(klass)
            self._exceptions.clear_prototypes()
            self.unloaded_count += 1
        if self.unloaded_count // _CLASSES_PER_PYTHON_COLLECTION > batch_count:
            gc.collect()  # a class and its methods refer to each other, so reference counting cannot free them

"""When defining a class must first collect garbage, so that other classes are unloaded."""

from __future__ import annotations

from asm.memory import M
lazy from jvm.classfile.parser import ClassFile
lazy from jvm.oops.universe import Universe

_FIRST_THRESHOLD = 64 * M
_RESERVE_SIZE = 64 * M  # for deferred methods, which are allocated where no error can be thrown
_MAX_DEFERRED_SIZE = _RESERVE_SIZE // 4  # in bytes of class files from outside the JDK


class MetaspaceGc:
    def __init__(self, universe: Universe) -> None:
        self._universe = universe
        self._max_size = universe.options.max_metaspace_size
        self._threshold = _FIRST_THRESHOLD
        self._deferred_size = 0

    def reserve_deferred_methods(self, file: ClassFile) -> bool:
        """Return whether the methods of `file` may be allocated later. -XX:MaxMetaspaceSize counts them at once."""
        self._deferred_size += len(file.data)
        return self._deferred_size <= _MAX_DEFERRED_SIZE and not self._max_size

    def ensure_capacity(self) -> None:
        """Collect if metaspace has reached its threshold, and raise OutOfMemoryError if it stays at its limit."""
        universe, metaspace = self._universe, self._universe.metaspace
        capacity = metaspace.region.end - metaspace.region.start - _RESERVE_SIZE
        limit = min(capacity, self._max_size or capacity)
        if metaspace.used < min(self._threshold, limit):
            return
        for clear_soft_references in (False, True):
            universe.collected_heap.collect(
                full=True, clear_soft_references=clear_soft_references, cause="Metadata GC Threshold"
            )
            if metaspace.used < limit:
                self._threshold = max(2 * metaspace.used, _FIRST_THRESHOLD)
                return
        raise universe.upcalls.report_out_of_memory("Metaspace")

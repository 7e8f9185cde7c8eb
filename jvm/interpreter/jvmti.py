"""The runtime's side of JVMTI's field hooks, which `templates.jvmti` generates."""

from __future__ import annotations

from functools import cached_property

from jvm.oops.field import Field
from jvm.oops.klass import InstanceKlass
from jvm.runtime.frames import JavaFrame
lazy from jvm.runtime.probes import Probes
lazy from jvm.runtime.scheduler import Scheduler


class FieldPosting:
    """A field access that the thread's last frame is about to make. Its addresses are valid until the thread runs."""

    def __init__(self, scheduler: Scheduler, obj: int, entry: int, value_address: int = 0) -> None:
        self._scheduler, self._entry = scheduler, entry
        self.obj = obj  # 0 for a static field, and for a null reference
        self.value_address = value_address  # of the new value's stack slot; 0 for a read

    @cached_property
    def frame(self) -> JavaFrame:
        return self._scheduler.current_thread.get_last_frame()

    @cached_property
    def field(self) -> Field:
        entry = self.frame.method.holder.cache.find_entry(self._entry)
        info = entry.get_field() if entry else None
        assert info, "a template posts only resolved entries"
        holder = self.frame.universe.klass_at[info.holder]
        assert isinstance(holder, InstanceKlass)
        return next(field for field in holder.fields.values() if field.index == info.field_index)


class JvmtiCalls:
    """The runtime functions that the hooks call once `Probes.set_field_listener` has set their counts."""

    def __init__(self, scheduler: Scheduler, probes: Probes) -> None:
        self._scheduler, self._probes = scheduler, probes

    def post_field_access(self, obj: int, entry: int, *_: int) -> None:
        self._probes.field_listener(FieldPosting(self._scheduler, obj, entry))

    def post_field_modification(self, obj: int, entry: int, value_address: int) -> None:
        self._probes.field_listener(FieldPosting(self._scheduler, obj, entry, value_address))

"""The GcInfo of a collection, and the notifications that carry it to the listeners of a collector's bean."""

from __future__ import annotations

from collections import deque
from contextlib import suppress

from jvm.gc.records import CollectionRecord, HeapUsage, PauseKind
from jvm.jdk.java_threads import start_service_thread
from jvm.jdk.native_registry import Natives
from jvm.jdk.natives.sun_management.memory import create_pool_usage, get_pause_kind
from jvm.oops.handles import Handle
from jvm.oops.java_classes import box_primitive
from jvm.runtime.threads import JavaThread
from jvm.throwables import JavaError
from jvm.vm import VM
from templates.kinds import INT

_BEAN_CLASS = "com/sun/management/internal/GarbageCollectorExtImpl"

builder_natives = Natives("com/sun/management/internal/GcInfoBuilder")
collector_natives = Natives(_BEAN_CLASS)

_COLLECTOR = "Ljava/lang/management/GarbageCollectorMXBean;"
_USAGES = "[Ljava/lang/management/MemoryUsage;"
_ACTIONS = {
    PauseKind.YOUNG: "end of minor GC",
    PauseKind.FULL: "end of major GC",
    PauseKind.CONCURRENT: "end of concurrent GC pause",
}
_GC_THREAD_COUNT = 1  # the value of the only extension attribute

builder_natives.declare_constants({f"getNumGcExtAttributes({_COLLECTOR})I": 1})


@builder_natives(f"fillGcAttributeInfo({_COLLECTOR}I[Ljava/lang/String;[C[Ljava/lang/String;)V")
def fill_attribute_info(
    vm: VM, _builder: Handle, _bean: Handle, _count: int, names: Handle, types: Handle, descriptions: Handle
) -> None:
    names[0], types[0], descriptions[0] = "GcThreadCount", ord("I"), "Number of GC threads"


@builder_natives(
    f"getLastGcInfo0({_COLLECTOR}I[Ljava/lang/Object;[C{_USAGES}{_USAGES})Lcom/sun/management/GcInfo;"
)
def get_last_gc_info(
    vm: VM,
    builder: Handle,
    bean: Handle,
    _count: int,
    _values: Handle,
    _types: Handle,
    _before: Handle,
    _after: Handle,
) -> Handle | None:
    """Return the GcInfo of the last collection of `bean`, or None. Only the C implementation uses the arrays."""
    collector, kind = vm.collected_heap.collector, get_pause_kind(vm, bean)
    record = collector.last_records.get(kind)
    return record and _create_gc_info(vm, builder, record, collector.counts[kind])


def _create_gc_info(vm: VM, builder: Handle, record: CollectionRecord, collection_id: int) -> Handle:
    """Return the GcInfo for `record`. `collection_id` counts the collections of the same kind, from 1."""
    pool_names = [vm.strings.read_string(name) for name in builder["poolNames"].read_elements()]

    def create_usages(usage: HeapUsage) -> Handle:
        usages = [create_pool_usage(vm, name, usage) for name in pool_names]
        return vm.heap.new_array_of(vm.load_boot_class("java/lang/management/MemoryUsage"), usages)

    return vm.load_boot_class("com/sun/management/GcInfo").construct_instance(
        f"(Lcom/sun/management/internal/GcInfoBuilder;JJJ{_USAGES}{_USAGES}[Ljava/lang/Object;)V",
        *(builder, collection_id, int(record.start_time * 1000), int(record.end_time * 1000)),
        *(create_usages(record.before), create_usages(record.after)),
        vm.heap.new_array_of(
            vm.load_boot_class("java/lang/Object"), [box_primitive(vm.universe, INT, _GC_THREAD_COUNT)]
        ),
    )


class GcNotifier:
    """A collector listener that queues each record. The Notification Thread passes it to the bean."""

    def __init__(self, vm: VM) -> None:
        self._vm = vm
        # The beans that have listeners, keyed by the kind of their pauses.
        self.beans: dict[PauseKind, Handle] = {}
        self._pending: deque[tuple[Handle, CollectionRecord, int, int]] = deque()
        self._thread: JavaThread | None = None

    def __call__(self, record: CollectionRecord) -> None:
        if bean := self.beans.get(record.pause.kind):
            collection_id = self._vm.collected_heap.collector.counts[record.pause.kind]
            self._pending.append(
                (bean, record, collection_id, self._vm.host.clock.get_epoch_ns() // 1_000_000)
            )
            if self._thread:
                self._vm.scheduler.wake(self._thread)

    def send_notifications(self) -> None:
        """Send the pending notifications, forever. This is the body of the Notification Thread."""
        self._thread, bean_class = self._vm.thread, self._vm.load_boot_class(_BEAN_CLASS)
        while self._vm.scheduler.wait_until(lambda: self._pending):
            bean, record, collection_id, timestamp = self._pending.popleft()
            with suppress(JavaError):  # such as an OutOfMemoryError while creating the notification
                info = _create_gc_info(
                    self._vm, bean_class.get_method("getGcInfoBuilder")(bean), record, collection_id
                )
                action, cause = _ACTIONS[record.pause.kind], record.pause.cause or "No GC"
                bean_class.get_method("createGCNotification")(
                    bean, timestamp, bean["name"], action, cause, info
                )


@collector_natives("setNotificationEnabled(Lcom/sun/management/GarbageCollectorMXBean;Z)V")
def set_notification_enabled(vm: VM, bean: Handle, _same_bean: Handle, enabled: bool) -> None:
    listeners = vm.collected_heap.collector.listeners
    notifier = next((listener for listener in listeners if isinstance(listener, GcNotifier)), None)
    if notifier is None:
        listeners.append(notifier := GcNotifier(vm))
        start_service_thread(vm, "Notification Thread", notifier.send_notifications)
    if enabled:
        notifier.beans[get_pause_kind(vm, bean)] = bean
    else:
        notifier.beans.pop(get_pause_kind(vm, bean), None)

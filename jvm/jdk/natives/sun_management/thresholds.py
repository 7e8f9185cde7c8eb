"""The usage thresholds of memory pools, and the notifications that are sent when one is crossed."""

from __future__ import annotations

from collections import deque
from contextlib import suppress
from dataclasses import dataclass

from jvm.gc.records import CollectionRecord, HeapUsage
from jvm.jdk.java_threads import start_service_thread
from jvm.jdk.natives.sun_management.memory import create_pool_usage, get_space_usage, pools
from jvm.oops.handles import Handle
from jvm.runtime.threads import JavaThread
from jvm.throwables import JavaError
from jvm.vm import VM


@dataclass
class _Threshold:
    sensor: Handle  # a sun.management.Sensor, which counts and sends the notification
    size: int = 0  # in bytes; 0 disables the threshold
    is_exceeded: bool = False


class LowMemoryDetector:
    """A collector listener that compares pool sizes with their thresholds. A service thread calls the sensors."""

    def __init__(self, vm: VM) -> None:
        self._vm = vm
        self.usage_thresholds: dict[str, _Threshold] = {}  # by pool name
        self.collection_thresholds: dict[str, _Threshold] = {}
        # A sensor, its pool's name, and the usage that triggers it or None to clear it.
        self._pending: deque[tuple[Handle, str, HeapUsage | None]] = deque()
        self._thread: JavaThread | None = None

    def __call__(self, record: CollectionRecord) -> None:
        """Check all thresholds after the collection `record`.

        A collection threshold triggers after every collection of its pool that leaves it exceeded.
        """
        _, collected_pools = self._vm.collected_heap.collector_beans[record.pause.kind]
        for name, threshold in self.collection_thresholds.items():
            if name in collected_pools:
                self._check_threshold(name, threshold, record.after, is_repeating=True)
        self.check_usage()

    def check_usage(self) -> None:
        """Check the usage thresholds. Each triggers once, and again only after the usage has fallen below it."""
        usage = self._vm.collected_heap.measure_usage()
        for name, threshold in self.usage_thresholds.items():
            self._check_threshold(name, threshold, usage, is_repeating=False)

    def _check_threshold(
        self, name: str, threshold: _Threshold, usage: HeapUsage, *, is_repeating: bool
    ) -> None:
        is_exceeded = 0 < threshold.size <= get_space_usage(self._vm, name, usage).used
        if is_exceeded != threshold.is_exceeded or (is_exceeded and is_repeating):
            threshold.is_exceeded = is_exceeded
            self._pending.append((threshold.sensor, name, usage if is_exceeded else None))
            if self._thread:
                self._vm.scheduler.wake(self._thread)

    def update_sensors(self) -> None:
        """Trigger or clear the pending sensors, forever. This is the body of the service thread."""
        vm = self._vm
        self._thread = vm.thread
        while vm.scheduler.wait_until(lambda: self._pending):
            sensor, name, usage = self._pending.popleft()
            with suppress(JavaError):  # such as an OutOfMemoryError while creating the notification
                if usage:
                    descriptor = "(ILjava/lang/management/MemoryUsage;)V"
                    sensor.call_virtual("trigger", descriptor, 1, create_pool_usage(vm, name, usage))
                else:
                    sensor.call_virtual("clear", "()V")


def _get_detector(vm: VM) -> LowMemoryDetector:
    """Return the VM's detector. The first call starts it."""
    spaces = vm.collected_heap
    for listener in spaces.collector.listeners:
        if isinstance(listener, LowMemoryDetector):
            return listener
    detector = LowMemoryDetector(vm)
    spaces.collector.listeners.append(detector)
    spaces.old_allocation_listeners.append(detector.check_usage)
    start_service_thread(vm, "Service Thread", detector.update_sensors)
    return detector


@pools("setPoolUsageSensor(Lsun/management/Sensor;)V")
def set_usage_sensor(vm: VM, pool: Handle, sensor: Handle) -> None:
    _get_detector(vm).usage_thresholds[vm.strings.read_string(pool["name"])] = _Threshold(sensor)


@pools("setPoolCollectionSensor(Lsun/management/Sensor;)V")
def set_collection_sensor(vm: VM, pool: Handle, sensor: Handle) -> None:
    _get_detector(vm).collection_thresholds[vm.strings.read_string(pool["name"])] = _Threshold(sensor)


@pools("setUsageThreshold0(JJ)V")
def set_usage_threshold(vm: VM, pool: Handle, _old_size: int, size: int) -> None:
    detector = _get_detector(vm)
    detector.usage_thresholds[vm.strings.read_string(pool["name"])].size = size
    detector.check_usage()


@pools("setCollectionThreshold0(JJ)V")
def set_collection_threshold(vm: VM, pool: Handle, _old_size: int, size: int) -> None:
    _get_detector(vm).collection_thresholds[vm.strings.read_string(pool["name"])].size = size

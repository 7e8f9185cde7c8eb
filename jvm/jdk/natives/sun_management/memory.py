"""The natives of the memory bean, the memory pool beans and the collector beans."""

from __future__ import annotations

from contextlib import suppress

from asm.memory import CODE
from jvm.gc.records import HeapUsage, PauseKind, SpaceUsage
from jvm.jdk.native_registry import Natives
from jvm.jdk.natives.sun_management.runtime import natives as management
from jvm.oops.handles import Handle
from jvm.throwables import NoClassDefFoundError
from jvm.vm import VM

memory = Natives("sun/management/MemoryImpl")
pools = Natives("sun/management/MemoryPoolImpl")
managers = Natives("sun/management/MemoryManagerImpl")
collectors = Natives("sun/management/GarbageCollectorImpl")

_UNDEFINED = -1

METASPACE, CODE_CACHE = "Metaspace", "CodeCache"
_OTHER_MANAGERS = {"CodeCacheManager": (CODE_CACHE,), "Metaspace Manager": (METASPACE,)}

_FACTORY_HELPER_CLASS = "sun/management/ManagementFactoryHelper"
_EXTENDED_COLLECTOR_CLASS = "com/sun/management/internal/GarbageCollectorExtImpl"


def _get_name(vm: VM, bean: Handle) -> str:
    return vm.strings.read_string(bean["name"])


def _create_memory_usage(vm: VM, used: int, committed: int, limit: int) -> Handle:
    klass = vm.load_boot_class("java/lang/management/MemoryUsage")
    return klass.construct_instance("(JJJJ)V", _UNDEFINED, used, max(used, committed), limit)


def _get_managed_pools(vm: VM) -> dict[str, tuple[str, ...]]:
    """Return the names of the pools that each memory manager manages, by its name."""
    return _OTHER_MANAGERS | dict(vm.collected_heap.collector_beans.values())


def get_pause_kind(vm: VM, bean: Handle) -> PauseKind:
    """Return the kind of the pauses that the collector `bean` counts."""
    beans = vm.collected_heap.collector_beans
    return next(PauseKind(kind) for kind, (name, _) in beans.items() if name == _get_name(vm, bean))


def get_space_usage(vm: VM, name: str, heap_usage: HeapUsage) -> SpaceUsage:
    """Return the part of `heap_usage` that is the pool `name`."""
    return heap_usage[(*vm.collected_heap.pool_names, METASPACE).index(name)]


def create_pool_usage(vm: VM, name: str, heap_usage: HeapUsage) -> Handle:
    """Return the MemoryUsage of the pool `name` at the time of `heap_usage`. The code cache's is always current."""
    if name == CODE_CACHE:
        size = vm.compilation.code_end - CODE.start
        return _create_memory_usage(vm, size, size, CODE.end - CODE.start)
    heap = vm.collected_heap
    used, committed = get_space_usage(vm, name, heap_usage)
    limit = {METASPACE: vm.options.max_metaspace_size or _UNDEFINED, heap.pool_names[-1]: heap.limit}.get(
        name, committed if heap.has_fixed_young_size else _UNDEFINED
    )
    # Metaspace can exceed its limit by the size of the class that exhausts it, which a MemoryUsage cannot express.
    return _create_memory_usage(
        vm, used, committed, limit if limit == _UNDEFINED else max(limit, used, committed)
    )


def _create_recorded_usage(vm: VM, name: str, used: tuple[int, ...], metaspace_used: int) -> Handle:
    """Return a MemoryUsage of the pool `name` with its current capacity and a recorded used size.

    `used` has the sizes of the heap's pools, and `metaspace_used` that of Metaspace.
    """
    pairs = zip((*used, metaspace_used), vm.collected_heap.measure_usage(), strict=True)
    return create_pool_usage(vm, name, HeapUsage(*(current._replace(used=size) for size, current in pairs)))


@memory("getMemoryUsage0(Z)Ljava/lang/management/MemoryUsage;")
def get_memory_usage(vm: VM, _bean: Handle, is_heap: bool) -> Handle:
    spaces = vm.collected_heap
    if is_heap:
        return _create_memory_usage(vm, spaces.used, spaces.capacity, spaces.limit)
    metaspace, code_size = spaces.measure_usage().metaspace, vm.compilation.code_end - CODE.start
    return _create_memory_usage(vm, metaspace.used + code_size, metaspace.capacity + code_size, _UNDEFINED)


@memory("getMemoryPools0()[Ljava/lang/management/MemoryPoolMXBean;")
def create_pools(vm: VM) -> list[Handle]:
    """Return new pool beans. Only Metaspace and the old generation, which fill slowly, support a usage threshold.

    Only the heap's pools support a collection usage threshold.
    """
    create_pool = vm.load_boot_class(_FACTORY_HELPER_CLASS).get_method("createMemoryPool")
    heap_pools = vm.collected_heap.pool_names
    return [
        create_pool(CODE_CACHE, False, _UNDEFINED, _UNDEFINED),
        create_pool(METASPACE, False, 0, _UNDEFINED),
        *(create_pool(name, True, 0 if name == heap_pools[-1] else _UNDEFINED, 0) for name in heap_pools),
    ]


@memory("getMemoryManagers0()[Ljava/lang/management/MemoryManagerMXBean;")
def create_managers(vm: VM) -> list[Handle]:
    factory = helper = vm.load_boot_class(_FACTORY_HELPER_CLASS)
    with suppress(NoClassDefFoundError):  # the module jdk.management is optional
        factory = vm.load_boot_class(_EXTENDED_COLLECTOR_CLASS)
    return [
        factory.get_method("createGarbageCollector")(name, None)
        if name not in _OTHER_MANAGERS
        else helper.get_method("createMemoryManager")(name)
        for name in _get_managed_pools(vm)
    ]


@management("getVerboseGC()Z")
def is_verbose(vm: VM, _management: Handle) -> bool:
    return vm.log.is_verbose("gc")


@memory("setVerboseGC(Z)V")
def set_verbose(vm: VM, _bean: Handle, verbose: bool) -> None:
    vm.log.set_verbose("gc", is_verbose=verbose)


@managers("getMemoryPools0()[Ljava/lang/management/MemoryPoolMXBean;")
def get_manager_pools(vm: VM, manager: Handle) -> list[Handle]:
    all_pools = vm.load_boot_class("sun/management/MemoryImpl").get_method("getMemoryPools")().read_elements()
    return [
        pool for pool in all_pools if _get_name(vm, pool) in _get_managed_pools(vm)[_get_name(vm, manager)]
    ]


@pools("getMemoryManagers0()[Ljava/lang/management/MemoryManagerMXBean;")
def get_pool_managers(vm: VM, pool: Handle) -> list[Handle]:
    all_managers = (
        vm.load_boot_class("sun/management/MemoryImpl").get_method("getMemoryManagers")().read_elements()
    )
    return [
        manager
        for manager in all_managers
        if _get_name(vm, pool) in _get_managed_pools(vm)[_get_name(vm, manager)]
    ]


@pools("getUsage0()Ljava/lang/management/MemoryUsage;")
def get_usage(vm: VM, pool: Handle) -> Handle:
    return create_pool_usage(vm, _get_name(vm, pool), vm.collected_heap.measure_usage())


@pools("getPeakUsage0()Ljava/lang/management/MemoryUsage;")
def get_peak_usage(vm: VM, pool: Handle) -> Handle:
    collector, metaspace = vm.collected_heap.collector, vm.metaspace
    collector.record_peak_usage()
    return _create_recorded_usage(
        vm, _get_name(vm, pool), tuple(collector.peak_usage), metaspace.top - metaspace.region.start
    )


@pools("resetPeakUsage0()V")
def reset_peak_usage(vm: VM, pool: Handle) -> None:
    if (name := _get_name(vm, pool)) in vm.collected_heap.pool_names:
        vm.collected_heap.collector.peak_usage[vm.collected_heap.pool_names.index(name)] = 0


@pools("getCollectionUsage0()Ljava/lang/management/MemoryUsage;")
def get_collection_usage(vm: VM, pool: Handle) -> Handle | None:
    name = _get_name(vm, pool)
    return (
        None
        if name not in vm.collected_heap.pool_names
        else _create_recorded_usage(vm, name, vm.collected_heap.collector.usage_after_collection, 0)
    )


@collectors("getCollectionCount()J")
def get_collection_count(vm: VM, collector: Handle) -> int:
    return vm.collected_heap.collector.counts[get_pause_kind(vm, collector)]


@collectors("getCollectionTime()J")
def get_collection_time(vm: VM, collector: Handle) -> int:
    return int(vm.collected_heap.collector.seconds[get_pause_kind(vm, collector)] * 1000)

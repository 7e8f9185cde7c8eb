"""The Universe: guest memory, and the tables that map its addresses to Python's views of classes, methods and threads.

Each Klass, Handle, frame and thread refers to the Universe of its VM. Where an operation on one of them needs a
higher layer, such as loading a class, it goes through one of the interfaces in `upcalls`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from asm.memory import Memory
from jvm.errors import InvalidMetadataError
from jvm.oops.arena import Arena
from jvm.oops.handles import Handle, HandleTable
from jvm.oops.heap import Heap
from jvm.oops.klass import InstanceKlass, Klass, PrimitiveType
from jvm.oops.loader_data import ClassLoaderData
from jvm.oops.method import Method
from jvm.oops.mirrors import Mirrors
from jvm.oops.modules import Modules
from jvm.oops.strings import Strings
from jvm.throwables import UNSAFE_ACCESS_FAULT, InternalError, JavaError, Thrown
from templates import address_map
from templates.kinds import PRIMITIVES, VOID
from templates.layouts.fast_paths import FastPathState
from templates.layouts.thread import Globals
from templates.linkage import Stub
lazy from jvm.oops.upcalls import LibraryRelease, Upcalls
lazy from jvm.options import VmOptions
lazy from templates.interpreter import Interpreter

if TYPE_CHECKING:
    from jvm.gc.barrier_set import BarrierSet
    from jvm.gc.collected_heap import CollectedHeap
    from jvm.runtime.threads import JavaThread

_HASH_SEED = 0x2545_F491  # any value but 0; it is fixed so that identity hashes repeat in every run


class MetadataTable[T](dict[int, T]):
    """Python's views of metadata, by address in metaspace. A view of archived metadata is created on first use."""

    restore: Callable[[int], T] | None = None

    def __missing__(self, address: int) -> T:
        if not self.restore:
            raise InvalidMetadataError(address)
        restored = self[address] = self.restore(address)
        return restored


class Universe:
    # The VM sets the first three once it has built the higher layers, and the boot sequence sets the last.
    collected_heap: CollectedHeap
    barrier_set: BarrierSet
    upcalls: Upcalls
    release: LibraryRelease

    def __init__(self, memory: Memory, interpreter: Interpreter, options: VmOptions) -> None:
        self.memory = memory
        self.interpreter = interpreter
        self.options = options
        self.strategies = interpreter.options.strategies
        self.header = self.strategies.header
        self.call_stub_return_address = interpreter.get_address(Stub.CALL_STUB_RETURN_ADDRESS)
        self.globals = Globals(memory, address_map.GLOBALS.start)
        self.fast_paths = FastPathState(memory, address_map.FAST_PATH_STATE.start)
        self.globals.hash_state = _HASH_SEED

        self.metaspace = Arena(memory, address_map.METASPACE, "Metaspace", headroom=0)
        self.klass_at = MetadataTable[Klass]()
        self.method_at = MetadataTable[Method]()
        self.thread_at: dict[int, JavaThread] = {}  # the live threads, by the address of their record
        self.boot_loader = ClassLoaderData(None, "'bootstrap'", is_privileged=True)
        self.modules = Modules(self.boot_loader)
        self.primitives = {kind: PrimitiveType(self, kind) for kind in (*PRIMITIVES, VOID)}

        self.handles = HandleTable(self, address_map.HANDLES)
        self.weak_handles = HandleTable(self, address_map.WEAK_HANDLES)
        self.heap = Heap(self)
        self.strings = Strings(self)
        self.mirrors = Mirrors(self)

    def clear_cached_results(self, *, with_strings: bool) -> None:
        """Empty the cache of natives' results, and if `with_strings` is true also that of String.intern."""
        if self.fast_paths.is_caching:
            end = FastPathState.is_caching if with_strings else FastPathState.interned_strings
            self.memory.fill(self.fast_paths.address, end.offset)

    def create_handle(self, address: int) -> Handle | None:
        """Return a handle for the object at `address`, or None if `address` is 0."""
        return Handle(self.handles, address) if address else None

    def resolve_weak_handle(self, slot_address: int) -> Handle | None:
        """Return a strong handle for the object of the weak handle at `slot_address`, or None if it is cleared."""
        if not (address := self.memory.u64[slot_address >> 3]):
            return None
        self.barrier_set.keep_alive(address)
        return Handle(self.handles, address)

    def load_boot_class(self, name: str) -> InstanceKlass:
        """Return the boot loader's class `name`, which is loaded but not necessarily initialized."""
        klass = self.upcalls.load_class(name, self.boot_loader)
        assert isinstance(klass, InstanceKlass)
        return klass

    def is_error_instance_of(self, error: JavaError, class_name: str) -> bool:
        """Return whether `error` is an instance of the boot loader's class `class_name`."""
        klass = error.oop.klass if isinstance(error, Thrown) else self.load_boot_class(error.class_name)
        # Names are compared, because loading `class_name` could fail with the same error.
        return any(
            superclass.name == class_name and superclass.loader.is_boot
            for superclass in klass.iterate_superclasses()
        )

    def free_klass(self, klass: Klass) -> None:
        """Free the metadata of `klass`, which is unloaded or has failed to load."""
        self.klass_at.pop(klass.address, None)
        if isinstance(klass, InstanceKlass):
            for method in (*klass.methods.values(), *klass.synthetic_methods):
                self.method_at.pop(method.address, None)
        while klass.metadata:
            self.metaspace.free(klass.metadata.pop())


def check_native_range(memory: Memory, address: int, size: int) -> None:
    """Raise InternalError unless the `size` bytes at `address`, which Java code has supplied, are committed."""
    if size and not memory.is_committed(address, size):
        raise InternalError(UNSAFE_ACCESS_FAULT)

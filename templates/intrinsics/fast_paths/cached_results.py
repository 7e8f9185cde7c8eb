"""Natives that return the same result for the same arguments. The runtime computes it, and generated code caches it.

The caches are direct-mapped, and hold the addresses of objects as keys and as results. Each pause of the collector
empties them, so they keep nothing alive and need no barriers.
"""

from collections.abc import Callable, Sequence

from asm.assembler import phase
from asm.operands import Cond, Label, Mem, Named, Reg64, dword
from asm.registers import eax, ecx, edi, edx, r8, r9, r12, r12d, rax, rbx, rcx, rdi, rdx, rsi
from templates.barriers.barrier_set import Decorator
from templates.intrinsics.copying import copy_object
from templates.intrinsics.strings import load_string_value
from templates.intrinsics.table import IntrinsicMasm, fast_path
from templates.kinds import BOOLEAN, BYTE, INT, OBJECT
from templates.layouts.fast_paths import FAST_PATHS, LOG2_INTERNED_COUNT, LOG2_RESULT_COUNT, CachedResult
from templates.layouts.metadata import ClassState, Klass
from templates.layouts.objects import Array, Mirror
from templates.layouts.thread import VM_GLOBALS
from templates.linkage import Runtime
from templates.macro_assembler import FRAME

_ENTRY = CachedResult(rbx)
_KEY = (r8, r9, rdx)
_HASH_MULTIPLIER = Named(0x9E37_79B1, "2**32 / the golden ratio")
_MAX_INTERNED_SIZE = 256  # in bytes; the runtime is faster for a longer String


@phase
def locate_entry(a: IntrinsicMasm) -> None:
    """Point rbx at the CachedResult for the key in r8, r9 and rdx. Clobbers rcx."""
    a.mov(ecx, _HASH_MULTIPLIER)
    a.zero(rbx)
    for word in _KEY:
        a.add(rbx.r32, word.r32)
        a.imul(rbx.r32, ecx)
    a.shr(rbx.r32, 32 - LOG2_RESULT_COUNT)
    a.shl(rbx.r32, CachedResult.SIZE.bit_length() - 1)
    a.lea(rbx, FAST_PATHS.results + rbx)


def _load_result(a: IntrinsicMasm, miss: Label) -> None:
    """Load the result for the key in r8, r9 and rdx into rax, or jump to `miss`. Clobbers rbx and rcx."""
    locate_entry(a)
    for index, word in enumerate(_KEY):
        a.jump_if(word, Cond.NOT_EQUAL, _ENTRY.key.element(index), miss)
    a.mov(rax, _ENTRY.result)


def _store_result(a: IntrinsicMasm) -> None:
    """Cache rax for the key in r8, r9 and rdx. Clobbers rbx and rcx."""
    locate_entry(a)
    for index, word in enumerate(_KEY):
        a.mov(_ENTRY.key.element(index), word)
    a.mov(_ENTRY.result, rax)


def _require_caching(a: IntrinsicMasm) -> None:
    a.jump_if(FAST_PATHS.is_caching, Cond.EQUAL, 0, a.slow_path)


def _emit_cached_call(
    a: IntrinsicMasm, key: Sequence[Mem], check_result: Callable[[Label], None] | None = None
) -> None:
    """Return the cached result for this Method and the one or two values in `key`, or call the runtime and cache that.

    `check_result` emits a jump to its label if the result in rax must not be cached.
    """

    def load_key() -> None:
        values: list[Mem | int] = [FRAME.method, *key, 0]
        for word, value in zip(_KEY, values, strict=False):
            a.mov(word, value)

    miss, done = Label("not cached"), Label("done")
    _require_caching(a)
    load_key()
    _load_result(a, miss)
    with a.out_of_line(miss):
        a.call_vm(Runtime.NATIVE_CALL)
        if check_result:
            check_result(done)
        load_key()  # the objects may have moved
        _store_result(a)
    a.bind(done)


@fast_path("classQuery", framed=True)
def query_class(a: IntrinsicMasm) -> None:
    """Return a constant property of a class, such as its declaring class or whether it is a record."""
    _emit_cached_call(a, a.get_arguments(OBJECT))


@fast_path("findLoadedClass0", framed=True)
def find_loaded_class(a: IntrinsicMasm) -> None:
    """Return the class that a loader has loaded under a name. Null is not cached, since it may be loaded later."""
    _emit_cached_call(
        a, a.get_arguments(OBJECT, OBJECT), lambda uncacheable: a.jump_if_zero(rax, uncacheable)
    )


@fast_path("forName0", framed=True)
def find_class(a: IntrinsicMasm) -> None:
    """Return the class for a name and a loader. It is cached once it is initialized, as the call may require."""
    name, _initialize, loader = a.get_arguments(OBJECT, BOOLEAN, OBJECT)

    def check_initialized(uncacheable: Label) -> None:
        a.mov(ecx, Mirror(rax).mirrored_klass)
        a.jump_if(Klass(rcx).init_state, Cond.NOT_EQUAL, ClassState.FULLY_INITIALIZED, uncacheable)

    _emit_cached_call(a, (name, loader), check_initialized)


@fast_path("heapQuery", framed=True)
def query_heap(a: IntrinsicMasm) -> None:
    """Return the heap's free or total memory, which is constant while eden's top is.

    The runtime empties the cache when it allocates anywhere else.
    """
    _emit_cached_call(a, [VM_GLOBALS.eden_top])


@phase
def locate_interned(a: IntrinsicMasm, string: Mem) -> None:
    """Point rbx at the table's entry for the contents of `string`.

    Leaves its byte[] in r8, the length of that in edi and its coder in r9d. Clobbers rax, rcx, rdx and rsi.
    """
    load_string_value(a, string)
    a.mov(r8, rsi)
    a.mov(r9.r32, ecx)
    a.mov(edi, Array(r8).length)
    a.jump_if(edi, Cond.ABOVE, _MAX_INTERNED_SIZE, a.slow_path)
    a.mov(ecx, _HASH_MULTIPLIER)
    a.mov(eax, edi)
    hashed = Label("hashed")
    _iterate_bytes(a, hashed, lambda: (a.add(eax, edx), a.imul(eax, ecx)))
    a.bind(hashed)
    a.shr(eax, 32 - LOG2_INTERNED_COUNT)
    a.lea(rbx, FAST_PATHS.interned_strings.element(rax))


def _iterate_bytes(a: IntrinsicMasm, done: Label, emit_body: Callable[[], object]) -> None:
    """Run the code of `emit_body` with each of the edi bytes of the array r8 in edx, and its index in rsi."""
    a.mov(rsi, rdi)
    loop = a.here("next byte")
    a.sub(rsi, 1)
    a.jcc(Cond.BELOW, done)
    a.movzx(edx, Array(r8).element(BYTE, rsi))
    emit_body()
    a.jmp(loop)


@fast_path("intern", framed=True)
def intern_string(a: IntrinsicMasm) -> None:
    """Return the interned String with the same contents."""
    (string,) = a.get_arguments(OBJECT)
    miss, done = Label("not cached"), Label("done")
    _require_caching(a)
    locate_interned(a, string)
    a.load_heap_oop(r12, dword(rbx), Decorator.AS_RAW)
    a.jump_if_zero(r12, miss)
    load_string_value(a, r12)
    a.jump_if(ecx, Cond.NOT_EQUAL, r9.r32, miss)
    a.jump_if(edi, Cond.NOT_EQUAL, Array(rsi).length, miss)
    a.mov(rcx, rsi)
    a.mov(rax, r12)
    _iterate_bytes(
        a, done, lambda: a.jump_if(rdx.sized(1), Cond.NOT_EQUAL, Array(rcx).element(BYTE, rsi), miss)
    )

    a.bind(miss)
    a.call_vm(Runtime.NATIVE_CALL)
    a.mov(r12, rax)
    locate_interned(a, string)
    a.mov(rax, r12)
    a.store_heap_oop(dword(rbx), r12, Decorator.AS_RAW)
    a.bind(done)


def _copy_element(a: IntrinsicMasm, element: Reg64, eden_full: Label) -> None:
    """Allocate a copy of the StackTraceElement `element` into rax, or jump to `eden_full`."""
    a.mov(r8, element)
    a.load_klass(r9, r8)
    a.mov(edx, Klass(r9).layout_helper)
    copy_object(a, eden_full)


@fast_path("initStackTraceElements", framed=True)
def init_stack_trace_elements(a: IntrinsicMasm) -> None:
    """Fill an array with the StackTraceElements of a backtrace, by copying those cached for its frames.

    The cache has copies of its own, because the library goes on to modify the elements.
    """
    elements, backtrace, depth = a.get_arguments(OBJECT, OBJECT, INT)
    miss, done = Label("not cached"), Label("done")

    def begin_loop(name: str) -> Label:
        a.mov(r12d, depth)
        loop = a.here(name)
        a.sub(r12, 1)
        a.jcc(Cond.BELOW, done)
        return loop

    def load_key() -> None:
        a.mov(r8, backtrace)
        a.load_heap_oop(r8, Array(r8).element(OBJECT, 0))
        a.mov(
            r9,
            (Array(r8).element(INT, 0) + r12 * 8).sized(8).named("the frame's Method and bytecode pointer"),
        )
        a.mov(r8, FRAME.method)
        a.zero(edx)

    def locate_element() -> Mem:
        a.mov(rdx, elements)
        a.lea(rdx, Array(rdx).element(OBJECT, r12))
        return dword(rdx)

    _require_caching(a)
    a.jump_if(backtrace, Cond.EQUAL, 0, a.slow_path)
    loop = begin_loop("next cached element")
    load_key()
    _load_result(a, miss)
    _copy_element(a, rax, miss)
    a.do_oop_store(locate_element(), rax, Decorator.IS_ARRAY)
    a.jmp(loop)

    a.bind(miss)
    a.call_vm(Runtime.NATIVE_CALL)
    loop = begin_loop("next element to cache")
    a.load_heap_oop(rax, locate_element())
    _copy_element(a, rax, done)
    load_key()
    _store_result(a)
    a.jmp(loop)
    a.bind(done)

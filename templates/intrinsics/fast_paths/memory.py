"""Reference.clear, and Unsafe's operations on short ranges of memory."""

from asm.operands import Cond, Label, Mem, Reg64, byte
from asm.registers import al, eax, rax, rcx, rdi, rdx, rsi
from templates.barriers.barrier_set import Decorator
from templates.intrinsics.backtrace import locate_java_field
from templates.intrinsics.table import IntrinsicMasm, fast_path
from templates.kinds import BYTE, LONG, OBJECT
from templates.layouts.thread import VM_GLOBALS

_MAX_SIZE = 1024  # in bytes; the runtime is faster for more


@fast_path("clear0")
def clear_referent(a: IntrinsicMasm) -> None:
    """Set a Reference's referent to null. There is no barrier, which would keep the old referent alive."""
    (reference,) = a.get_arguments(OBJECT)
    a.zero(eax)
    a.store_heap_oop(locate_java_field(a, reference, VM_GLOBALS.referent_offset), rax, Decorator.AS_RAW)


def _load_size(a: IntrinsicMasm, size: Mem) -> None:
    """Load `size` into rcx, or take the slow path unless it is from 1 to _MAX_SIZE."""
    a.mov(rcx, size)
    a.lea(rax, rcx - 1)
    a.jump_if(rax, Cond.ABOVE_EQUAL, _MAX_SIZE, a.slow_path)


def _load_address(a: IntrinsicMasm, address: Reg64, base: Mem, offset: Mem) -> None:
    a.mov(address, base)
    a.add(address, offset)


@fast_path("setMemory")
def fill_memory(a: IntrinsicMasm) -> None:
    """Fill a range of an array or of native memory with a byte."""
    _unsafe, base, offset, size, value = a.get_arguments(OBJECT, OBJECT, LONG, LONG, BYTE)
    _load_size(a, size)
    _load_address(a, rdi, base, offset)
    a.mov(al, value)
    loop = a.here("next byte")
    a.mov(byte(rdi + rcx - 1), al)
    a.sub(rcx, 1)
    a.jcc(Cond.NOT_ZERO, loop)
    a.check_unsafe_access()


@fast_path("copySwapMemory")
def copy_swapped(a: IntrinsicMasm) -> None:
    """Copy elements of 2, 4 or 8 bytes and reverse the bytes of each. Overlapping ranges take the slow path."""
    _unsafe, source, source_offset, target, target_offset, size, element_size = a.get_arguments(
        OBJECT, OBJECT, LONG, OBJECT, LONG, LONG, LONG
    )
    _load_size(a, size)
    _load_address(a, rsi, source, source_offset)
    _load_address(a, rdi, target, target_offset)
    for first, second in ((rsi, rdi), (rdi, rsi)):
        a.mov(rdx, first)
        a.sub(rdx, second)
        a.jump_if(rdx, Cond.BELOW, rcx, a.slow_path)
    done = Label("done")
    for width in (2, 4, 8):
        a.cmp(element_size, width)
        with a.when(Cond.EQUAL):
            element = rax.sized(width)
            loop = a.here(f"next element of {width} bytes")
            a.mov(element, (rsi + rcx - width).sized(width))
            if width == 2:
                a.rol(element, 8)
            else:
                a.bswap(element)
            a.mov((rdi + rcx - width).sized(width), element)
            a.sub(rcx, width)
            a.jcc(Cond.ABOVE, loop)
            a.jmp(done)
    a.jmp(a.slow_path)
    a.bind(done)
    a.check_unsafe_access()

"""Subroutines that several templates call."""

from asm.operands import Cond, Label, Mem, Named, Reg32, Reg64, dword, qword
from asm.registers import (
    cl,
    eax,
    ecx,
    edi,
    edx,
    esi,
    r8,
    r9,
    r10,
    r11,
    rax,
    rbx,
    rcx,
    rdi,
    rdx,
    rsi,
    rsp,
    xmm0,
    xmm1,
)
from templates.barriers.barrier_set import Decorator
from templates.interp_masm import Masm
from templates.kinds import OBJECT
from templates.layouts.frame import SLOT, BasicObjectLock
from templates.layouts.metadata import Access, Klass, Method
from templates.layouts.objects import Array
from templates.layouts.thread import VM_GLOBALS
from templates.linkage import Stub
from templates.locking import iterate_monitors, unlock_object
from templates.locking_modes.inflated import MONITOR
from templates.macro_assembler import FRAME, THREAD
from templates.strategies import CollectorKind


def _get_tlab_reserve(a: Masm) -> int:
    """Return the bytes to leave free after each TLAB. G1 needs them to make the TLAB's unused end a filler array."""
    return Named(16, "alignment reserve") if a.strategies.collector is CollectorKind.G1 else 0


def _subtract_reserve(a: Masm, address: Reg64 | Mem) -> Reg64 | Mem:
    """Return an operand for `address` minus the reserve after a TLAB. Clobbers r11."""
    if not (reserve := _get_tlab_reserve(a)):
        return address
    a.mov(r11, address)
    a.sub(r11, reserve)
    return r11


def eden_allocate(a: Masm) -> None:
    """Allocate memory in eden, and start a new TLAB after it.

    Takes the size in bytes in rdi. Returns the address in rax, or 0 if the runtime must allocate: eden is
    full, TLABs are off, or the size reaches the pretenuring threshold. Clobbers rdi, r10 and r11.
    """
    full = Label("full")
    a.bind_entry(Stub.EDEN_ALLOCATE)
    a.mov(r10, VM_GLOBALS.tlab_size)
    a.jump_if_zero(r10, full)
    a.jump_if(rdi, Cond.ABOVE_EQUAL, VM_GLOBALS.pretenure_size, full)
    a.mov(rax, VM_GLOBALS.eden_top)
    a.cmp(_subtract_reserve(a, rax), THREAD.tlab_end)
    a.cmov(Cond.EQUAL, rax, THREAD.tlab_top)  # a TLAB at the top of eden is extended
    a.add(rdi, rax)
    limit = _subtract_reserve(a, VM_GLOBALS.eden_end)
    a.jump_if(rdi, Cond.ABOVE, limit, full)
    a.add(r10, rdi)
    a.cmp(r10, limit)
    a.cmov(Cond.ABOVE, r10, limit)
    a.mov(THREAD.tlab_end, r10)
    if reserve := _get_tlab_reserve(a):
        a.add(r10, reserve)
    a.mov(VM_GLOBALS.eden_top, r10)
    with a.phase("count_allocated_bytes"):
        a.mov(r10, THREAD.tlab_top)
        a.sub(r10, rax)
        a.add(THREAD.tlab_offset, r10)
    a.mov(THREAD.tlab_top, rdi)
    a.sub(r10, rax)
    a.sub(THREAD.remaining_work, r10)  # for code that fills memory without polling, such as a stack trace
    a.ret()
    a.bind(full)
    a.zero(rax)
    a.ret()


def multi_allocate(a: Masm) -> None:
    """Allocate a multidimensional array, recursively.

    Takes the array class in rbx, the number of dimensions in r9, and the address of the outermost length in
    r8, and preserves all three. Returns the array in rax, or 0 if eden is full or a length is not positive.
    Clobbers rcx, rdx, rsi, rdi and r10.
    """
    failed, done = Label("failed"), Label("done")
    array, remaining_count = qword(rsp + SLOT), qword(rsp)
    a.bind_entry(Stub.MULTI_ALLOCATE)
    a.mov(edx, dword(r8))
    a.jump_if(edx, Cond.LESS_EQUAL, 0, failed)
    a.try_allocate_array(failed)
    a.jump_if(r9, Cond.EQUAL, 1, done)

    a.push(rbx)
    a.push(rax)
    a.push(rdx)
    a.mov(rbx, Klass(rbx).element_klass)
    a.sub(r8, SLOT)
    a.sub(r9, 1)
    restore = Label()
    loop = a.here("next element")
    a.call(a.entry(Stub.MULTI_ALLOCATE))
    a.jump_if_zero(rax, restore)
    a.mov(rcx, array)
    a.mov(edx, Array(rcx).length)
    a.sub(rdx, remaining_count)
    a.store_heap_oop(Array(rcx).element(OBJECT, rdx), rax, Decorator.AS_RAW)  # the array is new, and in eden
    a.sub(remaining_count, 1)
    a.jcc(Cond.NOT_ZERO, loop)
    a.mov(rax, array)
    a.bind(restore)
    a.add(r8, SLOT)
    a.add(r9, 1)
    a.drop(2)
    a.pop(rbx)
    a.bind(done)
    a.ret()
    a.bind(failed)
    a.zero(rax)
    a.ret()


def release_monitors(a: Masm) -> None:
    """Unlock a synchronized method, and check that the frame holds no other lock.

    Returns 0 in edx if the frame's locking was balanced, and 1 otherwise. Preserves rax and xmm0, and
    clobbers rcx and rsi.
    """
    balanced, unbalanced = Label("balanced"), Label("unbalanced")
    a.bind_entry(Stub.RELEASE_MONITORS)
    a.mov(rdx, FRAME.method)
    a.test(Method(rdx).access_flags, Named(Access.SYNCHRONIZED, "ACC_SYNCHRONIZED"))
    with a.when(Cond.NOT_ZERO):
        a.lea(rsi, FRAME.monitor_block_top - BasicObjectLock.SIZE)
        a.jump_if(MONITOR.obj, Cond.EQUAL, 0, unbalanced)
        unlock_object(a)
    with iterate_monitors(a, balanced):
        a.jump_if(MONITOR.obj, Cond.NOT_EQUAL, 0, unbalanced)
    a.bind(balanced)
    a.zero(edx)
    a.ret()
    a.bind(unbalanced)
    a.mov(edx, 1)
    a.ret()


_FRACTION_BITS, _SIGN_BIT = 52, 63
_INFINITY = Named(0x7FF << _FRACTION_BITS, "infinity")


def drem(a: Masm) -> None:
    """Compute xmm0 modulo xmm1 by long division of the significands.

    Returns the remainder in xmm0. Clobbers rax, rcx, rdx, rsi, rdi, r8 to r11 and xmm1.
    x87's fprem is not used, because Unicorn computes it incorrectly.
    """
    undefined, done = Label("NaN"), Label("done")
    x, y, x_exponent, y_exponent = r8, r9, esi, edi
    a.bind_entry(Stub.DREM)
    for magnitude, register in ((x, xmm0), (y, xmm1)):
        a.movq(magnitude, register)
        a.btr(magnitude, _SIGN_BIT)
    a.mov(rax, _INFINITY)
    a.jump_if(x, Cond.ABOVE_EQUAL, rax, undefined)
    a.jump_if(y, Cond.ABOVE, rax, undefined)
    a.jump_if_zero(y, undefined)
    a.jump_if(x, Cond.BELOW, y, done)
    _split_double(a, x, x_exponent)
    _split_double(a, y, y_exponent)

    with a.phase("long_division"):
        a.sub(x_exponent, y_exponent)
        a.sub(THREAD.remaining_work, x_exponent.r64)
        a.mov(r10.r32, 64 - _FRACTION_BITS - 1)  # how far a remainder can be shifted in one step
        loop = a.here()
        a.mov(ecx, x_exponent)
        a.cmp(ecx, r10.r32)
        a.cmov(Cond.ABOVE, ecx, r10.r32)
        a.mov(rax, x)
        a.shl(rax, cl)
        a.zero(edx)
        a.div(y)
        a.mov(x, rdx)
        a.sub(x_exponent, ecx)
        a.jcc(Cond.NOT_ZERO, loop)

    with a.phase("scale"):  # each step is exact, because the result can be represented
        a.movq(r11, xmm0)
        a.cvtsi2sd(xmm0, x)
        a.mov(rax, Named((1023 - _FRACTION_BITS) << _FRACTION_BITS, "2 ** -52"))
        a.movq(xmm1, rax)
        a.mulsd(xmm0, xmm1)
        a.shl(y_exponent.r64, _FRACTION_BITS)
        a.shr(r11, _SIGN_BIT)
        a.shl(r11, _SIGN_BIT)
        a.or_(r11, y_exponent.r64)  # y's power of two, with x's sign
        a.movq(xmm1, r11)
        a.mulsd(xmm0, xmm1)
    a.bind(done)
    a.ret()

    a.bind(undefined)
    a.mulsd(xmm0, xmm1)
    a.divsd(xmm0, xmm0)
    a.ret()


def _split_double(a: Masm, bits: Reg64, exponent: Reg32) -> None:
    """Split the positive double in `bits` into its significand, in `bits`, and its biased `exponent`.

    Clobbers rax.
    """
    a.mov(exponent.r64, bits)
    a.shr(exponent.r64, _FRACTION_BITS)
    a.cmp(exponent, 1)
    a.adc(exponent, 0)  # a subnormal has the smallest normal exponent, and no hidden bit
    a.lea(eax, exponent.r64 - 1)
    a.shl(rax, _FRACTION_BITS)
    a.sub(bits, rax)

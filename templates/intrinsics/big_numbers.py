"""BigInteger's inner loops. A magnitude is an int[] with its most significant word first."""

from asm.assembler import phase
from asm.operands import Cond, Label, Mem, dword
from asm.registers import eax, ecx, edx, r8, r9, r12, rax, rcx, rdi, rdx, rsi
from templates.intrinsics.strings import load_range
from templates.intrinsics.table import IntrinsicMasm, intrinsic
from templates.intrinsics.work import count_steps
from templates.kinds import INT, OBJECT
from templates.layouts.objects import Array


@phase
def multiply_row(a: IntrinsicMasm, *, subtract: bool = False) -> None:
    """Add r8 times the rcx words at rsi to the words at rdi, or subtract the product if `subtract` is true.

    Leaves the carry or borrow in eax. Clobbers rcx and rdx.
    """
    done = Label("done")
    a.zero(eax)
    a.jump_if_zero(ecx, done)
    loop = a.here()
    a.mov(edx, dword(rsi - 4).element(rcx))
    a.imul(rdx, r8)
    a.add(rax, rdx)
    a.mov(edx, eax)
    a.shr(rax, 32)
    (a.sub if subtract else a.add)(dword(rdi - 4).element(rcx), edx)
    a.adc(eax, 0)
    a.sub(ecx, 1)
    a.jcc(Cond.NOT_ZERO, loop)
    a.bind(done)


def _load_row(a: IntrinsicMasm, source: Mem, target: Mem, factor: Mem) -> None:
    """Load the registers of `multiply_row` for rcx words, from index 0 of `source` and index r9 of `target`."""
    load_range(a, rsi, INT, source, 0, rcx)
    load_range(a, rdi, INT, target, r9.r32, rcx)
    a.mov(r8.r32, factor)
    a.lea(rdx, rcx + rcx)  # a word takes two steps
    count_steps(a, rdx, limit=True)


@intrinsic("mulAdd")
def multiply_add(a: IntrinsicMasm) -> None:
    """Add a multiple of one magnitude to another, at an offset from its low end, and return the carry."""
    target, source, offset, length, factor = a.get_arguments(OBJECT, OBJECT, INT, INT, INT)
    a.mov(ecx, length)
    a.mov(rax, target)
    a.jump_if_zero(rax, a.slow_path)
    a.mov(r9.r32, Array(rax).length)
    a.sub(r9.r32, offset)
    a.sub(r9.r32, ecx)
    _load_row(a, source, target, factor)
    multiply_row(a)


@intrinsic("mulSub")
def multiply_subtract(a: IntrinsicMasm) -> None:
    """Subtract a multiple of the divisor after an index, and return the borrow: one step of long division."""
    _receiver, target, source, factor, length, offset = a.get_arguments(OBJECT, OBJECT, OBJECT, INT, INT, INT)
    a.mov(ecx, length)
    a.mov(r9.r32, offset)
    a.add(r9.r32, 1)
    _load_row(a, source, target, factor)
    multiply_row(a, subtract=True)


@intrinsic("multiplyToLen")
def multiply_to_len(a: IntrinsicMasm) -> None:
    """Multiply two magnitudes into a given array, with one row for each word of the left factor."""
    left, left_length, right, right_length, product = a.get_arguments(OBJECT, INT, OBJECT, INT, OBJECT)
    row_count, left_words = r9, r12
    a.mov(row_count.r32, left_length)
    a.mov(ecx, right_length)
    a.jump_if_zero(row_count, a.slow_path)
    a.jump_if_zero(ecx, a.slow_path)
    load_range(a, left_words, INT, left, 0, row_count)
    load_range(a, rsi, INT, right, 0, rcx)
    a.lea(rdx, row_count + rcx)
    load_range(a, rdi, INT, product, 0, rdx)
    a.lea(rdx, rcx + rcx)
    a.imul(rdx, row_count)
    count_steps(a, rdx, limit=True)

    a.lea(rdi, dword(rdi).element(row_count))
    clear = a.here("clear the first row")
    a.mov(dword(rdi - 4).element(rcx), 0)
    a.sub(ecx, 1)
    a.jcc(Cond.NOT_ZERO, clear)
    next_row = a.here("next row")
    a.mov(r8.r32, dword(left_words - 4).element(row_count))
    a.mov(ecx, right_length)
    multiply_row(a)
    a.sub(rdi, INT.size)
    a.mov(dword(rdi), eax)
    a.sub(row_count, 1)
    a.jcc(Cond.NOT_ZERO, next_row)
    a.mov(rax, product)

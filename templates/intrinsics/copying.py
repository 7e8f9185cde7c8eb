"""Bulk copies: System.arraycopy, Object.clone and Unsafe.copyMemory."""

from asm.assembler import phase
from asm.operands import Cond, Label, Named, Reg64, at, dword, xmmword
from asm.registers import cl, eax, ecx, edx, r8, r9, r10, r11, rax, rbx, rcx, rdi, rdx, rsi, xmm0, xmm1
from templates.interp_masm import Masm
from templates.intrinsics.table import IntrinsicMasm, intrinsic
from templates.intrinsics.work import count_steps
from templates.kinds import INT, LONG, OBJECT
from templates.layouts.metadata import Klass, KlassFlag, KlassKind
from templates.layouts.objects import Array, Oop
from templates.linkage import MAX_ARRAYCOPY_LENGTH, Runtime, Stub

# From this size in bytes, the runtime's memmove saves more time than the call into Python costs.
_LARGE_COPY = Named(4096, "a large copy")
_LOG2_STEP_SIZE = 4  # a step moves 16 bytes


def conjoint_copy(a: Masm) -> None:
    """Copy rdx bytes from rsi to rdi. The two ranges may overlap.

    Clobbers rax, rcx, rdx, xmm0 and xmm1. A large copy calls the runtime, which preserves only rbx, r13 and
    r14.
    """
    a.bind_entry(Stub.CONJOINT_COPY)
    a.cmp(rdx, 16)
    with a.when(Cond.BELOW):
        # The first and the last chunk cover the range, and both are loaded before either is stored.
        for size in (8, 4, 2, 1):
            a.cmp(rdx, size)
            with a.when(Cond.ABOVE_EQUAL):
                a.load(rax, at(rsi, size))
                a.load(rcx, at(rsi + rdx - size, size))
                a.mov(at(rdi, size), rax.sized(size))
                a.mov(at(rdi + rdx - size, size), rcx.sized(size))
                a.ret()
        a.ret()

    a.cmp(rdx, _LARGE_COPY)
    with a.rarely(Cond.ABOVE_EQUAL):
        a.call_vm_leaf(Runtime.MEMMOVE, rsi, rdx, rdi)
        a.ret()
    a.sub(rdx, 16)
    a.cmp(rdi, rsi)
    with a.when(Cond.BELOW), a.phase("forward"):
        a.movups(xmm1, xmmword(rsi + rdx))
        a.zero(ecx)
        loop = a.here()
        a.movups(xmm0, xmmword(rsi + rcx))
        a.movups(xmmword(rdi + rcx), xmm0)
        a.add(rcx, 16)
        a.jump_if(rcx, Cond.BELOW, rdx, loop)
        a.movups(xmmword(rdi + rdx), xmm1)
        a.ret()
    with a.phase("backward"):
        a.movups(xmm1, xmmword(rsi))
        loop = a.here()
        a.movups(xmm0, xmmword(rsi + rdx))
        a.movups(xmmword(rdi + rdx), xmm0)
        a.sub(rdx, 16)
        a.jcc(Cond.ABOVE, loop)
        a.movups(xmmword(rdi), xmm1)
        a.ret()


@intrinsic("arraycopy")
def arraycopy(a: IntrinsicMasm) -> None:
    """Copy a range of one array into another. The runtime throws for any error, and splits a long copy."""
    source, source_index, target, target_index, length = a.get_arguments(OBJECT, INT, OBJECT, INT, INT)
    source_klass, target_klass = r8, r9
    a.mov(edx, length)
    a.jump_if(edx, Cond.ABOVE, Named(MAX_ARRAYCOPY_LENGTH, "maximum length"), a.slow_path)  # or negative
    operands = ((rsi, source_klass, source, source_index), (rdi, target_klass, target, target_index))
    for array, klass, argument, index in operands:
        a.mov(array, argument)
        a.jump_if_zero(array, a.slow_path)
        a.load_klass(klass, array)
        a.jump_if(Klass(klass).layout_helper, Cond.GREATER_EQUAL, 0, a.slow_path)
        a.mov(eax, index)  # unsigned, so a negative index is out of range too
        a.lea(r10, rax + rdx)
        a.mov(r11.r32, Array(array).length)
        a.jump_if(r10, Cond.ABOVE, r11, a.slow_path)
        a.movzx(ecx, Klass(klass).log2_element_size)
        a.shl(rax, cl)
        a.add_array_base(array, rax, klass)
    a.mov(eax, Klass(source_klass).layout_helper)
    a.jump_if(eax, Cond.NOT_EQUAL, Klass(target_klass).layout_helper, a.slow_path)
    a.shl(rdx, cl)
    count_steps(a, rdx, _LOG2_STEP_SIZE)
    a.cmp(Klass(source_klass).kind, KlassKind.OBJ_ARRAY)
    with a.when(Cond.EQUAL):
        a.barrier_set.write_ref_array_pre(a, rdi, rdx)
        a.barrier_set.write_ref_array_post(a, rdi, rdx)
        check_each = Label("check each element")
        a.check_klass_subtype(source_klass, target_klass, check_each)
        with a.out_of_line(check_each):
            a.mov(target_klass, Klass(target_klass).element_klass)
            _check_elements(a, target_klass)
    a.call(a.entry(Stub.CONJOINT_COPY))


def _check_elements(a: IntrinsicMasm, element_klass: Reg64) -> None:
    """Take the slow path unless all references in the rdx bytes at rsi are null or of `element_klass`.

    Clobbers rax and rcx.
    """
    checked = Label("checked")
    count_steps(a, rdx)
    a.mov(rcx, rdx)
    loop = a.here("next element")
    a.sub(rcx, OBJECT.size)
    a.jcc(Cond.BELOW, checked)
    a.load_heap_oop(rax, dword(rsi + rcx))
    a.jump_if_zero(rax, loop)
    a.load_klass(rax, rax)
    a.check_klass_subtype(rax, element_klass, a.slow_path)
    a.jmp(loop)
    a.bind(checked)


@intrinsic("clone", framed=True)
def clone(a: IntrinsicMasm) -> None:
    """Copy an object into the TLAB."""
    (original,) = a.get_arguments(OBJECT)
    a.mov(r8, original)
    a.load_klass(r9, r8)
    a.test(Klass(r9).misc_flags, KlassFlag.IS_CLONEABLE_FAST)
    a.jcc(Cond.ZERO, a.slow_path)
    a.movsx(rdx, Klass(r9).layout_helper)
    a.test(rdx, rdx)
    with a.when(Cond.NEGATIVE):
        a.array_size(rdx, r9, Array(r8).length)
    count_steps(a, rdx, _LOG2_STEP_SIZE)
    copy_object(a, a.slow_path)


@phase
def copy_object(a: Masm, eden_full: Label) -> None:
    """Copy the object in r8, whose Klass is in r9 and size in rdx, or jump to `eden_full`.

    Leaves the copy in rax. It is young, so it needs no barrier. Clobbers rbx, rsi, rdi, and the registers that
    `conjoint_copy` does.
    """
    a.tlab_allocate(rdx, eden_full)
    a.initialize_header(r9)
    a.mov(rbx, rax)
    a.lea(rsi, r8 + Oop.SIZE)
    a.lea(rdi, rax + Oop.SIZE)
    a.sub(rdx, Oop.SIZE)
    a.call(a.entry(Stub.CONJOINT_COPY))
    a.mov(rax, rbx)


@intrinsic("copyMemory")
def copy_memory(a: IntrinsicMasm) -> None:
    """Copy bytes between primitive arrays and native memory."""
    _unsafe, source, source_offset, target, target_offset, size = a.get_arguments(
        OBJECT, OBJECT, LONG, OBJECT, LONG, LONG
    )
    a.mov(rsi, source)
    a.add(rsi, source_offset)
    a.mov(rdi, target)
    a.add(rdi, target_offset)
    a.mov(rdx, size)
    count_steps(a, rdx, _LOG2_STEP_SIZE)
    a.call(a.entry(Stub.CONJOINT_COPY))
    a.check_unsafe_access()

"""Intrinsics that walk the stack: Throwable.fillInStackTrace and Reflection.getCallerClass.

A backtrace is an Object[]. Its first element is an int[] with the Method and the bytecode pointer of each
frame, and last a flag for a hidden top frame. The other elements are the frames' mirrors, which keep those
Methods from being unloaded.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from asm.assembler import phase
from asm.operands import Cond, Label, Mem, Named, Reg64, dword
from asm.registers import eax, ecx, edx, r8, r9, r12d, rax, rbp, rbx, rcx, rdi, rdx, rsi
from templates.barriers.barrier_set import Decorator
from templates.interp_masm import Masm
from templates.intrinsics.table import IntrinsicMasm, intrinsic
from templates.kinds import INT, OBJECT
from templates.layouts.frame import Frame
from templates.layouts.metadata import Method, MethodFlag
from templates.layouts.objects import Array
from templates.layouts.thread import VM_GLOBALS

_FRAME, _METHOD, _HIDDEN_TOP = Frame(r8), Method(r9), r12d


@intrinsic("fillInStackTrace", framed=True)
def fill_in_stack_trace(a: IntrinsicMasm) -> None:
    """Record the stack in a Throwable."""
    throwable, _ = a.get_arguments(OBJECT, INT)
    record_backtrace(a, throwable, a.allocate_array)
    a.mov(rax, throwable)


@phase
def record_backtrace(a: Masm, throwable: Mem, allocate_array: Callable[[], None]) -> None:
    """Store a backtrace of the frames from rbp upward in the Throwable that the slot `throwable` holds.

    The frames are walked twice: to count them, and to record them. `allocate_array` emits the allocation of
    an array of class rbx and length edx into rax. Clobbers rax, rbx, rcx, rdx, rsi, rdi, r8, r9 and r12.
    """
    with _iterate_visible_frames(a, throwable):
        pass
    a.mov(locate_java_field(a, throwable, VM_GLOBALS.depth_offset), edx)

    a.add(edx, 1)
    a.mov(rbx, VM_GLOBALS.object_array_klass)
    allocate_array()
    a.do_oop_store(locate_java_field(a, throwable, VM_GLOBALS.backtrace_offset), rax)

    a.mov(edx, locate_java_field(a, throwable, VM_GLOBALS.depth_offset))
    a.lea(edx, rdx + rdx + 1)
    a.mov(rbx, VM_GLOBALS.type_array_klasses.element(INT.basic_type))
    allocate_array()

    methods, mirrors = Array(rbx), Array(rdi)
    a.mov(rbx, rax)
    a.load_heap_oop(rdi, locate_java_field(a, throwable, VM_GLOBALS.backtrace_offset))  # it may have moved
    a.store_heap_oop(mirrors.element(OBJECT, 0), rax, Decorator.AS_RAW)  # one barrier follows for all
    with _iterate_visible_frames(a, throwable):
        pair = methods.element(INT, 0) + rdx * 8
        a.mov(pair, r9.r32)
        a.mov(eax, dword(_FRAME.bcp))
        a.mov(pair + 4, eax)
        _load_mirror(a)
        a.store_heap_oop(mirrors.element(OBJECT, rdx) + OBJECT.size, rax, Decorator.AS_RAW)
    a.mov(methods.element(INT, 0) + rdx * 8, _HIDDEN_TOP)
    a.lea(rdx, rdx * OBJECT.size + Array.SIZE)
    a.barrier_set.write_ref_array_post(a, rdi, rdx)


def _load_mirror(a: Masm) -> None:
    """Load the mirror of the holder of the Method in r9 into rax. A compiled frame's mirror slot is not set."""
    a.mov(rax, _METHOD.holder)
    a.load_mirror(rax, rax)


def locate_java_field(a: Masm, obj: Reg64 | Mem, offset: Mem) -> Mem:
    """Return the operand of the four-byte field at `offset` in `obj`, addressed through rsi and rcx."""
    a.mov(rsi, obj)
    a.mov(ecx, offset)
    return dword(rsi + rcx)


@contextmanager
def _iterate_visible_frames(a: Masm, throwable: Mem) -> Iterator[None]:
    """Emit a loop that runs the block for each frame that the stack trace of `throwable` shows.

    The block has the frame in r8, its Method in r9 and its index in edx. Afterward, edx is the frame count,
    and r12d is nonzero if the top frame is hidden. Clobbers rcx and rsi.
    """
    done, visit = Label("no more frames"), Label("visit")

    def step_to_caller() -> None:
        a.mov(r8, _FRAME.link)
        a.jump_if_zero(r8, done)
        a.mov(r9, _FRAME.method)

    a.zero(edx)
    a.mov(r8, rbp)
    a.mov(r9, _FRAME.method)
    a.mov(rsi, throwable)
    a.load_klass(rsi, rsi)
    skip = a.here("skip the Throwable's constructors")
    a.test(_METHOD.flags, Named(MethodFlag.FILLS_IN_STACK_TRACE | MethodFlag.CONSTRUCTOR, "either"))
    a.jcc(Cond.ZERO, visit)
    a.mov(rcx, _METHOD.holder)
    a.check_klass_subtype(rsi, rcx, visit)
    step_to_caller()
    a.jmp(skip)

    a.bind(visit)
    a.movzx(_HIDDEN_TOP, _METHOD.flags)
    a.and_(_HIDDEN_TOP, MethodFlag.HIDDEN)
    loop = a.here()
    a.test(_METHOD.flags, MethodFlag.HIDDEN)
    with a.when(Cond.ZERO):
        a.jump_if(edx, Cond.EQUAL, VM_GLOBALS.max_stack_trace_depth, done)
        yield
        a.add(edx, 1)
    step_to_caller()
    a.jmp(loop)
    a.bind(done)


@intrinsic("getCallerClass")
def get_caller_class(a: IntrinsicMasm) -> None:
    """Return the class that called the calling method, or null.

    This is a leaf, so rbp is the frame of the method that calls getCallerClass.
    """
    done = Label("done")
    a.zero(eax)
    a.mov(r8, rbp)
    next_frame = a.here("next frame")
    a.mov(r8, _FRAME.link)
    a.jump_if_zero(r8, done)
    a.mov(r9, _FRAME.method)
    a.test(_METHOD.flags, MethodFlag.IS_REFLECTION_FRAME)
    a.jcc(Cond.NOT_ZERO, next_frame)
    _load_mirror(a)
    a.bind(done)

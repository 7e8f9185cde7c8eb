"""Entries for methods that do so little that building a frame would be most of their work."""

from asm.operands import Cond
from asm.registers import rax, rbx, rcx
from templates.intrinsics.table import IntrinsicMasm, intrinsic, intrinsic_family
from templates.kinds import OBJECT, PRIMITIVES, Kind
from templates.layouts.metadata import Klass, KlassFlag, Method
from templates.macro_assembler import THREAD


def _count_call(a: IntrinsicMasm) -> None:
    """Decrement the poll countdown, or take the slow path if it would expire.

    The normal entry then polls, so that threads switch at the same points as without this intrinsic.
    """
    a.sub(THREAD.poll_countdown, 1)
    with a.rarely(Cond.NEGATIVE, "poll"):
        a.add(THREAD.poll_countdown, 1)
        a.jmp(a.slow_path)


@intrinsic("empty")
def run_empty_method(a: IntrinsicMasm) -> None:
    """Run a method that only returns."""
    _count_call(a)


@intrinsic("Object_init")
def run_object_constructor(a: IntrinsicMasm) -> None:
    """Run Object's constructor, which is empty unless the object has a finalizer to register."""
    a.mov(rax, *a.get_arguments(OBJECT))
    a.load_klass(rax, rax)
    a.test(Klass(rax).misc_flags, KlassFlag.HAS_FINALIZER)
    a.jcc(Cond.NOT_ZERO, a.slow_path)
    _count_call(a)


@intrinsic_family({f"getter_{kind.name}": kind for kind in (*PRIMITIVES, OBJECT)})
def run_getter(a: IntrinsicMasm, kind: Kind) -> None:
    """Run a method that only returns a field of its receiver."""
    _count_call(a)
    a.mov(rax, *a.get_arguments(OBJECT))
    a.mov(rcx, Method(rbx).field_offset)
    a.load_tos(kind, (rax + rcx).named("the field"))

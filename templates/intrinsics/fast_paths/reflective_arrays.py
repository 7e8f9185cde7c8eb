"""The natives of java.lang.reflect.Array."""

from collections.abc import Iterable, Iterator

from asm.memory import align_up
from asm.operands import Cond, Label, Mem, Named, Reg64
from asm.registers import eax, ecx, edx, r8, r9, r9d, r12, rax, rbx, rcx, rdi, rdx, rsi, rsp, xmm0
from templates.barriers.barrier_set import Decorator
from templates.intrinsics.objects import load_array_klass
from templates.intrinsics.table import IntrinsicMasm, fast_path, fast_path_family
from templates.kinds import DOUBLE, FLOAT, INT, LONG, OBJECT, PRIMITIVES, Kind, can_widen
from templates.layouts.fast_paths import FAST_PATHS
from templates.layouts.frame import SLOT
from templates.layouts.metadata import Klass, array_layout_helper
from templates.layouts.objects import Array
from templates.linkage import Stub


def _select_element(
    a: IntrinsicMasm, array: Mem, index: Mem, kinds: Iterable[Kind]
) -> Iterator[tuple[Kind, Mem]]:
    """Yield each of `kinds` with the operand of element `index`, to emit the code for an `array` of that kind.

    That code has the array's Klass in rcx, and the operand uses r8 and r9. The intrinsic returns after it. Any other
    object, and an index out of bounds, take the slow path.
    """
    a.mov(r8, array)
    a.jump_if_zero(r8, a.slow_path)
    a.load_klass(rcx, r8)
    a.mov(edx, Klass(rcx).layout_helper)
    a.jump_if(edx, Cond.GREATER_EQUAL, 0, a.slow_path)
    a.mov(r9d, index)
    a.jump_if(r9d, Cond.ABOVE_EQUAL, Array(r8).length, a.slow_path)
    for kind in kinds:
        a.cmp(edx, Named(array_layout_helper(kind, a.header), f"{kind}[]"))
        with a.when(Cond.EQUAL):
            yield kind, Array(r8).element(kind, r9)
            a.return_to_caller()
    a.jmp(a.slow_path)


def _locate_boxed_value(a: IntrinsicMasm, box: Reg64, kind: Kind) -> Mem:
    """Return the operand of the only field of `box`, which holds a `kind`."""
    return Mem(box, displacement=align_up(a.header.size, kind.size), size=kind.size, name="value")


def _copy_value(a: IntrinsicMasm, destination: Mem, source: Mem) -> None:
    a.load(rdx, source)
    a.mov(destination, rdx.sized(source.size))


@fast_path("Array_get", framed=True)
def get_element(a: IntrinsicMasm) -> None:
    """Return an element of an array, a primitive one in a new box."""
    array, index = a.get_arguments(OBJECT, INT)
    for kind, element in _select_element(a, array, index, (OBJECT, *PRIMITIVES)):
        if kind is OBJECT:
            a.load_heap_oop(rax, element)
        else:
            a.mov(rbx, FAST_PATHS.box_klasses.element(kind.basic_type))
            a.jump_if_zero(rbx, a.slow_path)
            a.call(a.entry(Stub.ALLOCATE_BOX))
            a.jump_if_zero(rax, a.slow_path)
            _copy_value(a, _locate_boxed_value(a, rax, kind), element)

    failed = Label("failed")
    a.bind_entry(Stub.ALLOCATE_BOX)  # a subroutine, which preserves r8 and r9 and returns 0 if eden is full
    a.allocate_instance(rbx, failed)
    a.ret()
    a.bind(failed)
    a.zero(eax)
    a.ret()


@fast_path("Array_set")
def set_element(a: IntrinsicMasm) -> None:
    """Store a reference, or the value of a box of the element type, in an array."""
    array, index, value = a.get_arguments(OBJECT, INT, OBJECT)
    a.mov(rax, value)
    a.zero(rsi)
    a.test(rax, rax)
    with a.when(Cond.NOT_ZERO):
        a.load_klass(rsi, rax)
    for kind, element in _select_element(a, array, index, (OBJECT, *PRIMITIVES)):
        if kind is OBJECT:
            a.test(rax, rax)
            with a.when(Cond.NOT_ZERO):
                a.mov(rcx, Klass(rcx).element_klass)
                a.check_klass_subtype(rsi, rcx, a.slow_path)
            a.lea(rdx, element)
            a.do_oop_store(Mem(rdx, size=OBJECT.size), rax, Decorator.IS_ARRAY)
        else:
            a.jump_if_zero(rax, a.slow_path)
            a.jump_if(rsi, Cond.NOT_EQUAL, FAST_PATHS.box_klasses.element(kind.basic_type), a.slow_path)
            _copy_value(a, element, _locate_boxed_value(a, rax, kind))


def _widen(a: IntrinsicMasm, source: Kind, target: Kind) -> None:
    """Convert the value in rax or xmm0 from `source` to `target`."""
    if source is FLOAT and target is DOUBLE:
        a.cvtss2sd(xmm0, xmm0)
    elif target.is_floating and not source.is_floating:
        (a.cvtsi2sd if target is DOUBLE else a.cvtsi2ss)(xmm0, rax if source is LONG else eax)
    elif target is LONG and source is not LONG:
        a.movsx(rax, eax)


@fast_path_family({f"Array_get{kind.name.title()}": kind for kind in PRIMITIVES})
def get_primitive_element(a: IntrinsicMasm, result_kind: Kind) -> None:
    """Return an element of a primitive array, widened to the result's type."""
    kinds = [result_kind, *(kind for kind in PRIMITIVES if can_widen(kind, result_kind))]
    array, index = a.get_arguments(OBJECT, INT)
    for kind, element in _select_element(a, array, index, kinds):
        a.load_tos(kind, element)
        _widen(a, kind, result_kind)


@fast_path_family({f"Array_set{kind.name.title()}": kind for kind in PRIMITIVES})
def set_primitive_element(a: IntrinsicMasm, value_kind: Kind) -> None:
    """Store a value in a primitive array, widened to the element type."""
    array, index, value = a.get_arguments(OBJECT, INT, value_kind)
    a.load_tos(value_kind, value)
    kinds = [value_kind, *(kind for kind in PRIMITIVES if can_widen(value_kind, kind))]
    for kind, element in _select_element(a, array, index, kinds):
        _widen(a, value_kind, kind)
        a.store_tos(kind, element)


@fast_path("multiNewArray", framed=True)
def new_multi_array(a: IntrinsicMasm) -> None:
    """Allocate a multidimensional array, if its class exists and its lengths are positive."""
    mirror, lengths = a.get_arguments(OBJECT, OBJECT)
    load_array_klass(a, mirror)
    a.mov(rdi, lengths)
    a.jump_if_zero(rdi, a.slow_path)
    a.mov(r9d, Array(rdi).length)
    a.jump_if_zero(r9, a.slow_path)

    allocate, done = Label("allocate"), Label("done")
    a.mov(r12, rsp)
    a.lea(r8, rsp - SLOT)
    a.zero(ecx)
    next_dimension = a.here("next dimension")  # the lengths are pushed as for multianewarray
    a.mov(eax, Array(rdi).element(INT, rcx))
    a.push(rax)
    a.add(ecx, 1)
    a.jump_if(ecx, Cond.EQUAL, r9d, allocate)
    a.mov(rbx, Klass(rbx).array_klass)
    a.zero(eax)
    a.jump_if_zero(rbx, done)
    a.jmp(next_dimension)
    a.bind(allocate)
    a.call(a.entry(Stub.MULTI_ALLOCATE))
    a.bind(done)
    a.mov(rsp, r12)
    a.jump_if_zero(rax, a.slow_path)

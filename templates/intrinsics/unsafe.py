"""Unsafe's accessors. With one CPU, the volatile and atomic ones are plain loads and stores."""

from asm.operands import Cond, Mem
from asm.registers import al, eax, rax, rdx, rsi
from templates.barriers.barrier_set import Decorator
from templates.intrinsics.table import IntrinsicMasm, intrinsic_family
from templates.kinds import BOOLEAN, INT, LONG, OBJECT, PRIMITIVES, Kind


def _load_address(a: IntrinsicMasm, base: Mem, offset: Mem) -> Mem:
    """Return the operand at `base` + `offset`, addressed through rsi. If `base` is null, `offset` is an address."""
    a.mov(rsi, base)
    a.add(rsi, offset)
    return Mem(rsi, name="the target")


def _store_value(a: IntrinsicMasm, kind: Kind, base: Mem, target: Mem) -> None:
    """Store rax or xmm0 at `target`. A reference in native memory, where `base` is null, has no card. Clobbers rsi."""
    a.store_tos(kind, target)
    if kind is OBJECT:
        a.cmp(base, 0)
        with a.when(Cond.NOT_EQUAL):
            a.barrier_set.write_barrier_post(a, target, rax, Decorator.AS_NORMAL)


def _load_value(a: IntrinsicMasm, kind: Kind, source: Mem, offset: Mem) -> None:
    """Load `source`, which is at `offset` in its object, into rax or xmm0."""
    a.load_tos(kind, source)
    if kind is OBJECT:
        a.barrier_set.load_barrier_if_referent(a, source, rax, offset)


@intrinsic_family({f"get{kind.name.title()}": kind for kind in (*PRIMITIVES, OBJECT)})
def get_value(a: IntrinsicMasm, kind: Kind) -> None:
    """Load from an object or from native memory."""
    _unsafe, base, offset = a.get_arguments(OBJECT, OBJECT, LONG)
    _load_value(a, kind, _load_address(a, base, offset), offset)
    if kind is not OBJECT:
        a.check_unsafe_access()
    if kind is BOOLEAN:
        a.test(eax, eax)
        a.setcc(Cond.NOT_ZERO, al)


@intrinsic_family({f"put{kind.name.title()}": kind for kind in (*PRIMITIVES, OBJECT)})
def put_value(a: IntrinsicMasm, kind: Kind) -> None:
    """Store into an object or into native memory."""
    _unsafe, base, offset, value = a.get_arguments(OBJECT, OBJECT, LONG, kind)
    target = _load_address(a, base, offset)
    a.load_local(kind, value)
    _store_value(a, kind, base, target)
    if kind is not OBJECT:
        a.check_unsafe_access()


@intrinsic_family(
    {f"compareAndSet{kind.name.title()}": (kind, False) for kind in (INT, LONG, OBJECT)}
    | {f"compareAndExchange{kind.name.title()}": (kind, True) for kind in (INT, LONG, OBJECT)}
)
def compare_and_swap(a: IntrinsicMasm, form: tuple[Kind, bool]) -> None:
    """Store a new value if the current one is the expected one.

    compareAndExchange returns the old value, and compareAndSet whether it stored.
    """
    kind, returns_old_value = form
    _unsafe, base, offset, expected, new_value = a.get_arguments(OBJECT, OBJECT, LONG, kind, kind)
    target = _load_address(a, base, offset)
    _load_value(a, kind, target, offset)
    a.mov(rdx, rax if returns_old_value else 0)
    a.cmp(rax.sized(expected.size), expected)
    with a.when(Cond.EQUAL):
        a.load_local(kind, new_value)
        _store_value(a, kind, base, target)
        if not returns_old_value:
            a.mov(rdx.r32, 1)
    a.mov(rax, rdx)
    if kind is not OBJECT:
        a.check_unsafe_access()

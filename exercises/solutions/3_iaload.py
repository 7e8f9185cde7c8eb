"""A solution of exercises/3_iaload.py."""

from hotplate.templates import *


@template(Op.IALOAD)
def iaload(a: Masm) -> None:
    """Load one element of an int array."""
    a.transition(ITOS, ITOS)
    a.pop(rdx)
    a.null_check(rdx)
    a.cmp(eax, Array(rdx).length)  # unsigned, so a negative index looks too large
    a.throw_if(Cond.ABOVE_EQUAL, Throw.INDEX_OUT_OF_BOUNDS, rdx, rax)
    a.mov(eax, Array(rdx).element(INT, rax))

"""A solution of exercises/2_lcmp.py."""

from hotplate.templates import *


@template(Op.LCMP)
def lcmp(a: Masm) -> None:
    """Compare two longs."""
    a.transition(LTOS, ITOS)
    a.pop_value(LONG, rdx)  # a long takes two slots
    a.cmp(rdx, rax)  # LESS and GREATER allow for overflow, which the sign of the difference does not
    a.setcc(Cond.GREATER, al)
    a.setcc(Cond.LESS, dl)
    a.sub(al, dl)
    a.movsx(eax, al)

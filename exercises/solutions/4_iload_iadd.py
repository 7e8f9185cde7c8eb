"""A solution of exercises/4_iload_iadd.py."""

from hotplate.templates import *


@template(fused_pair(240, Op.ILOAD, Op.IADD))
def iload_iadd(a: Masm) -> None:
    """Add an int local to the top of the stack."""
    a.transition(ITOS, ITOS)  # the left operand is cached already, and stays where it is
    a.add(eax, a.local(INT))

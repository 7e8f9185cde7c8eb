"""A solution of exercises/1_iadd.py."""

from hotplate.templates import *


@template(Op.IADD)
def iadd(a: Masm) -> None:
    """Add two ints."""
    a.transition(ITOS, ITOS)
    a.pop(rdx)
    a.add(eax, edx)  # a 32-bit operation wraps as Java does, and clears the upper half of rax

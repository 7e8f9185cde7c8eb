"""Exercise 1: add two ints.

In the state itos the top of the stack, the right operand, is cached in eax. The left one is in memory, at rsp.
Operands are written destination first: a.add(eax, edx). The dispatch to the next bytecode is added for you.

    hotplate check exercises/1_iadd.py
"""

from hotplate.templates import *


@template(Op.IADD)
def iadd(a: Masm) -> None:
    """Add two ints."""
    a.transition(ITOS, ITOS)
    # Pop the left operand into a 64-bit register such as rdx, and leave the sum in eax.

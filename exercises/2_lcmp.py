"""Exercise 2: compare two longs, with the result -1, 0 or 1.

The template below is the obvious one. Use `hotplate check` to find the inputs on which it fails, and fix it. Then
remove the branches, with a.setcc(Cond.GREATER, al). The built-in one takes 10 instructions.

    hotplate check exercises/2_lcmp.py
"""

from hotplate.templates import *


@template(Op.LCMP)
def lcmp(a: Masm) -> None:
    """Compare two longs."""
    a.transition(LTOS, ITOS)
    a.pop_value(LONG, rdx)  # a long takes two slots
    a.sub(rdx, rax)
    a.mov(eax, 0)
    with a.when(Cond.NOT_ZERO):
        a.mov(eax, 1)
        with a.when(Cond.NEGATIVE):
            a.mov(eax, -1)

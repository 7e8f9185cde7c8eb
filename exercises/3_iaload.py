"""Exercise 3: load an element of an int array, safely.

The template below checks nothing. Add the checks, with a.null_check(rdx), Array(rdx).length and
a.throw_if(CONDITION, Throw.INDEX_OUT_OF_BOUNDS, rdx, rax). One comparison can catch both a negative index and one
that is too large.

    hotplate check exercises/3_iaload.py
"""

from hotplate.templates import *


@template(Op.IALOAD)
def iaload(a: Masm) -> None:
    """Load one element of an int array."""
    a.transition(ITOS, ITOS)
    a.pop(rdx)
    a.mov(eax, Array(rdx).element(INT, rax))

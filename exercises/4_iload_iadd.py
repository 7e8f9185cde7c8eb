"""Exercise 4: a new bytecode that does an iload and an iadd in one dispatch.

The Rewriter puts opcode 240 in place of each iload that an iadd follows. The template below only concatenates
the two. With the right a.transition it needs neither the push nor the pop: a.local(INT) is an operand like any
other. Get down to 6 instructions, and measure what that gains.

    hotplate check exercises/4_iload_iadd.py
    hotplate profile exercises/Checksum.java
    hotplate profile --template exercises/4_iload_iadd.py exercises/Checksum.java
"""

from hotplate.templates import *


@template(fused_pair(240, Op.ILOAD, Op.IADD))
def iload_iadd(a: Masm) -> None:
    """Add an int local to the top of the stack."""
    a.transition(VTOS, ITOS)
    a.load_local(INT, a.local(INT))
    a.pop(rdx)
    a.add(eax, edx)

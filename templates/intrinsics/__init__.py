"""Library methods written in machine code. Importing this package fills the table of intrinsics.

An intrinsic reads its arguments from the stack, in the order of its `get_arguments` call, and returns its
result in rax or xmm0. No scratch register is live across a Java call, so it may clobber all of them,
including r12. A leaf must preserve rbx and r13 until its last jump to the slow path. The helpers name the
registers that they take and clobber, except the macros' r10 and r11.
"""

# The codelets are generated in the order of these imports.
from templates.intrinsics import copying

# isort: split
from templates.intrinsics import (
    backtrace,
    big_numbers,
    fast_paths,
    method_handles,
    numbers,
    objects,
    strings,
    transcendental,
    trivial,
    unsafe,
)

__all__ = [
    "backtrace",
    "big_numbers",
    "copying",
    "fast_paths",
    "method_handles",
    "numbers",
    "objects",
    "strings",
    "transcendental",
    "trivial",
    "unsafe",
]

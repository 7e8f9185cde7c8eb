"""The templates, one module per family. Importing this package fills the TemplateTable.

A docstring gives the operand stack before and after the bytecode, with the top on the right, as the JVM
specification does. The template's `transition` says whether the top value is cached in rax or xmm0.

"Clobbers" lists the scratch registers that the template overwrites when it completes normally. It omits those
that any template may overwrite: rax and xmm0, and the macros' r10 and r11. Dispatch then overwrites rbx. A
call into the runtime preserves only rbx, r13 and r14, besides the stack, frame and thread pointers.
"""

from templates.opcodes import (
    arithmetic,
    arrays,
    constants,
    control,
    conversions,
    fields,
    invokes,
    local_variables,
    monitors,
    objects,
    stack,
)

__all__ = [
    "arithmetic",
    "arrays",
    "constants",
    "control",
    "conversions",
    "fields",
    "invokes",
    "local_variables",
    "monitors",
    "objects",
    "stack",
]

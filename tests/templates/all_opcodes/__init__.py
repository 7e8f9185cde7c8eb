"""A generated program that executes every standard opcode except invokedynamic.

It holds no expected values. It prints what it computes, one line for each run of a case, for comparison
with real `java`.
"""

from tests.templates.all_opcodes import (
    arrays,
    calls,
    constants,
    control,
    fields,
    local_variables,
    monitors,
    objects,
    operators,
    stack,
)
from tests.templates.all_opcodes.program import Program

_FAMILIES = (constants, local_variables, stack, operators, control, arrays, fields, objects, calls, monitors)


def build_all_opcodes(loop_iteration_count=20_000):
    program = Program("AllOpcodes", loop_iteration_count)
    for family in _FAMILIES:
        family.add_cases(program)
    return program.finish()

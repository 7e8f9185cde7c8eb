"""Each arithmetic, conversion and comparison bytecode through both of its entries.

test_arithmetic.py covers the range of values.
"""

from tests.templates.all_opcodes.program import expect_exception, show
from tests.templates.all_opcodes.values import make_sample, push, push_sample
from tests.templates.signatures import SIGNATURES, emit_operator_bytecode


def add_cases(program):
    owner = program.add_class("Operators")
    for mnemonic, (operands, result) in SIGNATURES.items():
        with program.case(owner, mnemonic) as code:
            for spilled in (False, True):
                for values in ((make_sample(operands[0], 1), 37), (0, 5), (5, 5)):
                    push_sample(code, "i", 9)
                    for prefix, value in zip(operands, values, strict=False):
                        push(code, prefix, value)
                    if spilled:
                        code.nop()  # moves the cached top of the stack to memory
                    show(emit_operator_bytecode(code, mnemonic), "i" + result)

    with program.case(owner, "division by zero") as code:
        for mnemonic in ("idiv", "irem", "ldiv", "lrem"):
            prefix = mnemonic[0]
            with expect_exception(code, "ArithmeticException"):
                code.op(f"{prefix}const_1").op(f"{prefix}const_0").op(mnemonic)

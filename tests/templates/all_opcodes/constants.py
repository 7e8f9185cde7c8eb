"""Bytecodes that push a constant."""

import math

from tests.support.bytecode import MNEMONICS
from tests.support.classfile import FINAL, STATIC
from tests.templates.all_opcodes.program import show
from tests.templates.all_opcodes.values import INT_MAX, INT_MIN, push, push_sample

_ONE_SLOT = {
    "I": ("i", [0, -1, INT_MIN, INT_MAX]),
    "F": ("f", [-0.0, 1.5, 1e-45, math.inf, math.nan]),
    "String": ("a", ["", "text"]),
    "Class": ("a", ["java/lang/Runnable", "Constants", "[[I"]),
}


def add_cases(program):
    owner = program.add_class("Constants")

    # These come first, while the pool's indices still fit in a byte.
    for mnemonic in ("ldc", "ldc_w"):
        for kind, (prefix, values) in _ONE_SLOT.items():
            with program.case(owner, f"{mnemonic} {kind}") as code:
                for value in values:
                    code.op(mnemonic, kind, value)
                show(code, prefix * len(values))
    with program.case(owner, "ldc with indices above 127") as code:
        for n in range(70):
            show(code.ldc("String", f"narrow{n}"), "a")
        show(code.ldc("I", 123_456).ldc("F", 0.1), "if")

    with program.case(owner, "ldc_w with more than 256 resolved references") as code:
        for n in range(270):
            show(code.ldc_w("String", f"w{n}"), "a")
        show(code.ldc_w("I", 654_321).ldc_w("F", 0.2).ldc_w("Class", "java/lang/Thread"), "ifa")

    with program.case(owner, "ldc_w interns and decodes strings") as code:
        text = "\0\xe9\u20ac\U0001f600"
        push(code, "a", text).invokevirtual("java/lang/String.hashCode:()I")
        push(code, "a", text).invokestatic("java/lang/System.identityHashCode:(Ljava/lang/Object;)I")
        push(code, "a", text).invokevirtual("java/lang/String.intern:()Ljava/lang/String;")
        show(code.invokestatic("java/lang/System.identityHashCode:(Ljava/lang/Object;)I").isub(), "ii")

    with program.case(owner, "ldc2_w") as code:
        for value in (0, -1, 2**31, 2**32, -(2**63), 2**63 - 1):
            show(code.ldc2_w("J", value), "l")
        for value in (-0.0, 5e-324, math.pi, -math.inf, math.nan):
            show(code.ldc2_w("D", value), "d")

    with program.case(owner, "const", max_stack=24) as code:
        mnemonics = [mnemonic for mnemonic in MNEMONICS if "const_" in mnemonic]
        for mnemonic in mnemonics:
            code.op(mnemonic)
        show(code, [mnemonic[0] for mnemonic in mnemonics])

    with program.case(owner, "bipush and sipush") as code:
        for value in (-128, -1, 0, 127):
            show(code.bipush(value).dup().i2l(), "il")
        for value in (-32768, -256, -1, 128, 255, 0x1234, 32767):
            show(code.sipush(value).dup().i2l(), "il")

    with program.case(owner, "nop after each type") as code:
        for n, prefix in enumerate("ilfda"):
            push_sample(code.nop(), prefix, n).nop()
        show(code, "ilfda")

    with program.case(owner, "ConstantValue") as code:
        for prefix, descriptor, constant in (
            ("i", "Z", ("I", 1)),
            ("i", "B", ("I", -128)),
            ("i", "C", ("I", 0xFFFF)),
            ("i", "S", ("I", -2)),
            ("i", "I", ("I", INT_MIN)),
            ("l", "J", ("J", -(2**40))),
            ("f", "F", ("F", 0.3)),
            ("d", "D", ("D", 0.3)),
            ("a", "Ljava/lang/String;", ("String", "constant")),
        ):
            show(code.getstatic(owner.field(descriptor[0], descriptor, STATIC | FINAL, constant)), prefix)

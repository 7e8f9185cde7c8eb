"""The operand and result types of the arithmetic, conversion and comparison bytecodes, as mnemonic prefixes."""

from tests.support.bytecode import CONDITIONS, Label

SIGNATURES = {
    **{
        prefix + stem: (prefix + prefix, prefix)
        for prefix in "ilfd"
        for stem in ("add", "sub", "mul", "div", "rem")
    },
    **{prefix + "neg": (prefix, prefix) for prefix in "ilfd"},
    **{prefix + stem: (prefix + "i", prefix) for prefix in "il" for stem in ("shl", "shr", "ushr")},
    **{prefix + stem: (prefix + prefix, prefix) for prefix in "il" for stem in ("and", "or", "xor")},
    **{f"{source}2{target}": (source, target) for source in "ilfd" for target in "ilfd" if source != target},
    **dict.fromkeys(("i2b", "i2c", "i2s"), ("i", "i")),
    **{mnemonic: (mnemonic[0] * 2, "i") for mnemonic in ("lcmp", "fcmpl", "fcmpg", "dcmpl", "dcmpg")},
    **{f"if{condition}": ("i", "i") for condition in CONDITIONS},
    **{f"if_icmp{condition}": ("ii", "i") for condition in CONDITIONS},
}


def emit_operator_bytecode(code, mnemonic):
    """Emit the bytecode `mnemonic`. A conditional branch leaves 1 if it was taken, and 0 if not."""
    if not mnemonic.startswith("if"):
        return code.op(mnemonic)
    taken, done = Label(), Label()
    return code.op(mnemonic, taken).iconst_0().goto(done).mark(taken).iconst_1().mark(done)

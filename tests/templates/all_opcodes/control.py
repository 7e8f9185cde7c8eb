"""Jumps, subroutines and switches."""

from tests.support.bytecode import Label
from tests.templates.all_opcodes.program import construct, show
from tests.templates.all_opcodes.values import DESCRIPTORS, INT_MAX, INT_MIN, push, push_sample
from tests.templates.signatures import emit_operator_bytecode

_TABLES = {
    "one entry": range(1),
    "around zero": range(-2, 3),
    "many": range(250, 290),
    "lowest": range(INT_MIN, INT_MIN + 2),
    "highest": range(INT_MAX - 1, INT_MAX + 1),
}

# The rewriter chooses a linear search for up to four pairs, and a binary one for more.
_LOOKUPS = {
    "no pairs": [],
    "one pair": [0x0102_0304],
    "four pairs": [INT_MIN, -1, 256, INT_MAX],
    "five pairs": [INT_MIN, -256, 0, 1, INT_MAX],
    "many pairs": [n**5 for n in range(-16, 17)],
}


def add_cases(program):
    owner = program.add_class("Control")
    _add_jump_cases(program, owner)
    _add_subroutine_cases(program, owner)
    for mnemonic, shapes in (("tableswitch", _TABLES), ("lookupswitch", _LOOKUPS)):
        for shape, keys in shapes.items():
            for padding in range(4):
                _add_switch_case(program, owner, mnemonic, shape, keys, padding)

    with program.case(owner, "switches that jump backwards") as code:
        top, second, third, done = Label(), Label(), Label(), Label()
        show(code.iconst_0().istore_0().mark(top).iinc(0, 1).iload_0(), "i")
        code.iload_0().tableswitch(second, 1, [top, top])
        code.mark(second).iload_0().lookupswitch(third, {3: top, 4: top})
        code.mark(third).iload_0().lookupswitch(top, {**dict.fromkeys(range(5, 10), top), 12: done}).mark(
            done
        )


def _emit_nops(code, count):
    for _ in range(count):
        code.nop()
    return code


def _add_jump_cases(program, owner):
    with program.case(owner, "branches on references") as code:
        for value in (None, "x"):
            for mnemonic in ("ifnull", "ifnonnull"):
                show(emit_operator_bytecode(push(code, "a", value), mnemonic), "i")
            for other in (None, "x", "y"):
                for mnemonic in ("if_acmpeq", "if_acmpne"):
                    show(emit_operator_bytecode(push(push(code, "a", value), "a", other), mnemonic), "i")

    for mnemonic, distance in (
        ("goto", 0),
        ("goto", 200),
        ("goto", 32_000),
        ("goto_w", 0),
        ("goto_w", 40_000),
    ):
        with program.case(owner, f"{mnemonic} over {distance} bytes and back") as code:
            back, far, done = Label(), Label(), Label()
            code.iconst_1().op(mnemonic, far).mark(back).iconst_3().op(mnemonic, done)
            show(_emit_nops(code, distance).mark(far).iconst_2().op(mnemonic, back).mark(done), "iii")

    # Long enough for a countdown on backward branches to run out while values are on the stack.
    for prefix in DESCRIPTORS:
        with program.case(owner, f"a loop above {prefix} on the stack") as code:
            top, done = Label(), Label()
            push_sample(push(code, "i", program.loop_iteration_count).istore_0(), prefix, 1)
            code.mark(top).iinc(0, -1).iload_0().ifeq(done).op(f"{prefix}store_1").op(f"{prefix}load_1").goto(
                top
            )
            show(code.mark(done), prefix)


def _add_subroutine_cases(program, owner):
    for mnemonic, distance in (("jsr", 0), ("jsr", 300), ("jsr_w", 0), ("jsr_w", 40_000)):
        with program.case(owner, f"{mnemonic} over {distance} bytes, both ways", max_locals=201) as code:
            before, after, start, done = Label(), Label(), Label(), Label()
            code.iconst_0().istore_0().goto(start)
            code.mark(before).astore_1().iinc(0, 1).ret(1).mark(start)
            for target in (after, after, before):
                show(push_sample(code, "l", 1).op(mnemonic, target).iload_0(), "li")
            code.goto_w(done)
            _emit_nops(code, distance).mark(after).astore(200).iinc(0, 10).ret(200)
            show(code.mark(done).lconst_1().op(mnemonic, before).iload_0(), "li")

    with program.case(owner, "nested subroutines with wide ret", max_locals=301) as code:
        outer, inner, done = Label(), Label(), Label()
        show(code.iconst_1().istore_0().jsr(outer).jsr(outer).iload_0(), "i").goto(done)
        code.mark(outer).wide("astore", 300).jsr(inner).iinc(0, 1).jsr(inner).wide("ret", 300)
        code.mark(inner).iconst_3().swap().astore_2().iload_0().imul().istore_0().wide("ret", 2).mark(done)

    with program.case(owner, "finally as a subroutine") as code:
        start, handler, cleanup, done = Label(), Label(), Label(), Label()
        construct(code.jsr(cleanup).mark(start), "java/lang/IllegalStateException").athrow()
        show(code.mark(handler).astore_0().jsr(cleanup).aload_0(), "a").goto(done)
        show(code.mark(cleanup).astore_1().iconst_5(), "i").ret(1).mark(done).catch(start, handler, handler)


def _add_switch_case(program, owner, mnemonic, shape, keys, padding):
    name = f"{mnemonic}_{shape.replace(' ', '_')}_{padding}"
    code = owner.method(name, "(I)I")
    _emit_nops(code, (2 - padding) % 4).iload_0()
    assert -(code.bci + 1) % 4 == padding
    default, targets = Label(), {key: Label() for key in keys}
    if mnemonic == "tableswitch":
        code.tableswitch(default, keys[0], list(targets.values()))
    else:
        code.lookupswitch(default, targets)
    for n, target in enumerate(targets.values()):
        code.mark(target).bipush(n).ireturn()
    code.mark(default).iconst_m1().ireturn()

    probes = {key + step for key in keys for step in (-1, 0, 1)} | {INT_MIN, 0, INT_MAX}
    with program.case(owner, f"{mnemonic}, {shape}, padding {padding}") as code:
        for probe in sorted(probe for probe in probes if INT_MIN <= probe <= INT_MAX):
            show(push(code, "i", probe).invokestatic(f"{owner.name}.{name}:(I)I"), "i")

"""Loads, stores and iinc in their short, indexed and wide forms, and the pairs that iload fuses into."""

from tests.support.bytecode import Label
from tests.templates.all_opcodes.program import expect_exception, show
from tests.templates.all_opcodes.values import DESCRIPTORS, INT_MAX, count_slots, push, push_sample


def add_cases(program):
    owner = program.add_class("Locals")
    for prefix in DESCRIPTORS:
        _add_load_and_store_cases(program, owner, prefix)
    _add_iinc_cases(program, owner)
    _add_fused_load_cases(program, owner)


def _add_load_and_store_cases(program, owner, prefix):
    load, store = f"{prefix}load", f"{prefix}store"

    # Stores and loads use different forms, so that both cannot be wrong in the same way unnoticed.
    with program.case(owner, f"{store}_n and {load}_n") as code:
        for slot in range(4):
            above = slot + count_slots(prefix)
            code.bipush(77).istore(above)
            show(push_sample(code, prefix, slot).op(f"{store}_{slot}").op(load, slot), prefix)
            show(push_sample(code, prefix, slot + 5).op(store, slot).op(f"{load}_{slot}"), prefix)
            show(code.iload(above), "i")

    with program.case(owner, f"{store} and {load} against their wide forms", max_locals=260) as code:
        for slot in (0, 4, 127, 128, 255):
            show(push_sample(code, prefix, slot).op(store, slot).wide(load, slot), prefix)
            show(push_sample(code, prefix, slot + 1).wide(store, slot).op(load, slot), prefix)

    with program.case(owner, f"wide {store} and {load}", max_locals=1030) as code:
        far_slots = (1, 4, 254, 257, 260, 513, 1025)
        for slot in far_slots:
            push_sample(code, prefix, slot).wide(store, slot)
        for slot in far_slots:
            code.wide(load, slot)
        show(code, prefix * len(far_slots))


def _add_iinc_cases(program, owner):
    with program.case(owner, "iinc", max_locals=256) as code:
        for slot in (0, 5, 128, 255):
            push(code, "i", INT_MAX).istore(slot)
            for amount in (1, -1, 127, -128, 0):
                show(code.iload(slot).iinc(slot, amount).iload(slot), "ii")

    with program.case(owner, "wide iinc", max_locals=600) as code:
        for slot in (1, 256, 599):
            code.iconst_m1().wide("istore", slot)
            for amount in (1, 128, -129, 0x1234, 32767, -32768):
                show(code.wide("iinc", slot, amount).wide("iload", slot).dup().i2l(), "il")


def _add_fused_load_cases(program, owner):
    for length in range(1, 6):
        with program.case(owner, f"{length} iloads in a row", max_locals=256) as code:
            chain = (4, 200, 5, 255, 128)[:length]
            for slot in chain:
                push_sample(code, "i", slot).istore(slot)
            for slot in chain:
                code.iload(slot)
            show(code, "i" * length)

    with program.case(owner, "a jump to the second of two fused iloads") as code:
        second = Label()
        code.bipush(40).istore(4).iconst_5().istore(5).iconst_3().istore_0()
        code.iload(4).mark(second).iload(5).iadd()
        show(code.iinc(0, -1).iload_0().ifne(second), "i")

    # One site for both valid and invalid accesses, so that the fused form is the one that throws.
    char_at = "Locals.charAt:([CIIII)I"
    owner.method("charAt", "([CIIII)I").aload_0().iload(4).caload().ireturn()
    with program.case(owner, "iload and caload") as code:
        code.iconst_2().newarray("C").astore_0().aload_0().iconst_1().iconst_m1().castore()
        for index in (0, 1):
            show(code.aload_0().iconst_0().dup().dup().bipush(index).invokestatic(char_at), "i")
        for index in (-1, 2):
            with expect_exception(code, "ArrayIndexOutOfBoundsException"):
                code.aload_0().iconst_0().dup().dup().bipush(index).invokestatic(char_at)
        with expect_exception(code, "NullPointerException"):
            code.aconst_null().iconst_0().dup().dup2().invokestatic(char_at)
        show(code.iconst_1().istore(4).bipush(9).istore(5).iload(5).aload_0().iload(4).caload(), "ii")

"""Static and instance fields of every type, plain and volatile, and the pairs that aload_0 fuses into."""

from tests.support.bytecode import Label
from tests.support.classfile import FINAL, PUBLIC, STATIC, VOLATILE
from tests.templates.all_opcodes.program import construct, expect_exception, show
from tests.templates.all_opcodes.values import (
    STORED_TYPES,
    get_prefix,
    list_values_to_store,
    push,
    push_sample,
)


def add_cases(program):
    for name, flags in (("PlainFields", PUBLIC), ("VolatileFields", PUBLIC | VOLATILE)):
        owner = program.add_class(name).add_default_constructor()
        for descriptor in STORED_TYPES:
            _add_static_field_cases(program, owner, descriptor, flags)
            _add_instance_field_cases(program, owner, descriptor, flags)
    _add_many_field_cases(program)
    _add_null_receiver_cases(program)


def _declare_adjacent_fields(owner, stem, descriptor, flags):
    """Declare three fields. Only the middle one is written, so the others reveal a store that is too wide."""
    return [owner.field(f"{stem}{descriptor[0]}{n}", descriptor, flags) for n in range(3)]


def _add_static_field_cases(program, owner, descriptor, flags):
    prefix = get_prefix(descriptor)
    fields = _declare_adjacent_fields(owner, "static", descriptor, flags | STATIC)
    with program.case(owner, f"putstatic and getstatic {fields[1]}") as code:
        for value in list_values_to_store(descriptor):
            push(code.bipush(42), prefix, value).putstatic(fields[1])
            for field in fields:
                code.getstatic(field)
            show(code, "i" + prefix * 3)


def _add_instance_field_cases(program, owner, descriptor, flags):
    prefix = get_prefix(descriptor)
    fields = _declare_adjacent_fields(owner, "instance", descriptor, flags)
    middle = fields[1]

    # After aload_0, a getfield of an int, a float or a reference is fused with it.
    for slot in (0, 1):
        with program.case(owner, f"putfield and getfield {middle} after aload_{slot}") as code:
            construct(code, owner.name).astore(slot)
            for value in list_values_to_store(descriptor):
                push(code.bipush(42).op(f"aload_{slot}"), prefix, value).putfield(middle)
                for field in fields:
                    code.op(f"aload_{slot}").getfield(field)
                show(code, "i" + prefix * 3)

    # Null reaches the same sites as non-null objects do: first unresolved, later rewritten. The handler covers
    # the field instruction alone, so a fused pair must throw at the bci of its second half.
    signature = f"(L{owner.name};)V"
    for mnemonic in ("getfield", "putfield"):
        name = f"{mnemonic}{descriptor[0]}"
        start, end, handler = Label(), Label(), Label()
        code = owner.method(name, signature).aload_0()
        if mnemonic == "getfield":
            show(code.mark(start).getfield(middle).mark(end), prefix)
        else:
            push_sample(code, prefix, 1).mark(start).putfield(middle).mark(end)
        show(push(code.return_().mark(handler).pop(), "a", "caught"), "a").return_()
        code.catch(start, end, handler, "java/lang/NullPointerException")
        with program.case(owner, f"{mnemonic} {middle} on null") as code:
            code.aconst_null().invokestatic(f"{owner.name}.{name}:{signature}")
            construct(code, owner.name).invokestatic(f"{owner.name}.{name}:{signature}")


def _add_many_field_cases(program):
    base = program.add_class("ManyFields").add_default_constructor()
    fields = [base.field(f"f{n}", "I") for n in range(300)]
    constant = base.field("constant", "I", PUBLIC | FINAL)
    owner = program.add_class("InheritedFields", extends=base.name).add_default_constructor()

    with program.case(owner, "inherited fields with cache indices above 255") as code:
        construct(code, owner.name).astore_0()
        for n, field in enumerate(fields):
            code.aload_0().sipush(n).putfield(field.replace(base.name, owner.name))
        for field in fields[::23]:
            show(code.aload_0().getfield(field), "i")

    with program.case(owner, "a resolved getfield does not permit a putfield") as code:
        show(construct(code, owner.name).getfield(constant), "i")
        with expect_exception(code, "IllegalAccessError"):
            construct(code, owner.name).iconst_1().putfield(constant)


def _add_null_receiver_cases(program):
    """Compiled code omits the null check of `this`, so it must detect when an operand is another reference."""
    owner = program.add_class("NotThis").add_default_constructor()
    field, signature = owner.field("value", "I"), "(LNotThis;I)I"
    owner.method("overwritten", signature, PUBLIC).aload_1().astore_0().aload_0().getfield(field).ireturn()
    owner.method("swapped", signature, PUBLIC).aload_0().aload_1().swap().pop().getfield(field).ireturn()
    for name, (first, second) in {"thisFirst": (0, 1), "thisSecond": (1, 0)}.items():
        other, merge = Label(), Label()
        code = owner.method(name, signature, PUBLIC).iload_2().ifeq(other).aload(first).goto(merge)
        code.mark(other).aload(second).mark(merge).getfield(field).ireturn()

    for name, choice in (("overwritten", 0), ("swapped", 0), ("thisFirst", 0), ("thisSecond", 1)):
        method = f"NotThis.{name}:{signature}"
        with program.case(owner, f"getfield of null, {name}") as code:
            show(construct(code, owner.name).dup().bipush(1 - choice).invokevirtual(method), "i")
            with expect_exception(code, "NullPointerException"):
                construct(code, owner.name).aconst_null().bipush(choice).invokevirtual(method)

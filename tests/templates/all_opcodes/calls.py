"""The four invoke bytecodes, and every kind of return."""

from tests.support.classfile import ABSTRACT, FINAL, INTERFACE, PRIVATE, PUBLIC, STATIC
from tests.templates.all_opcodes.program import construct, expect_exception, show
from tests.templates.all_opcodes.values import (
    DESCRIPTORS,
    STORED_TYPES,
    count_slots,
    get_prefix,
    list_values_to_store,
    push,
    push_sample,
)

_ARGUMENTS = "ilfdali"
_SIGNATURE = f"({''.join(DESCRIPTORS[prefix] for prefix in _ARGUMENTS)})J"


def add_cases(program):
    owner = program.add_class("Calls")
    _add_return_cases(program, owner)
    _add_invoke_cases(program, owner)


def _add_return_cases(program, owner):
    # The callee takes a full int, so it is ireturn that has to narrow.
    for descriptor in STORED_TYPES:
        prefix = get_prefix(descriptor)
        signature = f"({DESCRIPTORS[prefix]}){descriptor}"
        owner.method("identity", signature).iconst_5().op(f"{prefix}load_0").op(f"{prefix}return")
        with program.case(owner, f"{prefix}return as {descriptor}") as code:
            for value in list_values_to_store(descriptor):
                show(
                    push(code.bipush(42), prefix, value).invokestatic(f"Calls.identity:{signature}"),
                    "i" + prefix,
                )

    owner.method("nothing", "(DI)V").lconst_1().return_()
    with program.case(owner, "return with values left on the stack") as code:
        show(code.bipush(42).dconst_1().iconst_2().invokestatic("Calls.nothing:(DI)V"), "i")


def _define_method(owner, name, flags):
    """Add the method `name` to `owner`. It shows its name and its arguments."""
    code = owner.method(name, _SIGNATURE, flags)
    show(push(code, "a", f"{owner.name}.{name}"), "a")
    slot = 0 if flags & STATIC else 1
    for prefix in _ARGUMENTS:
        show(code.op(f"{prefix}load", slot), prefix)
        slot += count_slots(prefix)
    push_sample(code, "l", 3).lreturn()


def _emit_call(code, mnemonic, method):
    for n, prefix in enumerate(_ARGUMENTS):
        push_sample(code, prefix, n)
    return code.op(mnemonic, f"{method}:{_SIGNATURE}")


def _add_invoke_cases(program, owner):
    for name, methods in (("First", ["one"]), ("Second", ["two", "three"])):
        interface = program.add_class(name, flags=PUBLIC | INTERFACE | ABSTRACT)
        for method in methods:
            interface.method(method, _SIGNATURE, PUBLIC | ABSTRACT)
    base = program.add_class("Base", implements=["First", "Second"]).add_default_constructor()
    derived = program.add_class("Derived", extends="Base").add_default_constructor()
    _define_method(base, "one", PUBLIC)
    _define_method(base, "two", PUBLIC)  # no class implements `three`
    _define_method(base, "last", PUBLIC | FINAL)
    _define_method(base, "plain", PUBLIC | STATIC)
    _define_method(derived, "two", PUBLIC)
    _define_method(derived, "hidden", PRIVATE)

    for mnemonic, method, receivers in (
        ("invokevirtual", "Base.one", ["Base", "Derived"]),
        ("invokevirtual", "Base.two", ["Base", "Derived"]),
        ("invokevirtual", "Base.last", ["Derived"]),
        ("invokeinterface", "First.one", ["Base", "Derived"]),
        ("invokeinterface", "Second.two", ["Base", "Derived"]),
        ("invokespecial", "Base.two", ["Derived"]),
        ("invokespecial", "Derived.hidden", ["Derived"]),
    ):
        with program.case(derived, f"{mnemonic} {method}") as code:
            for receiver in receivers:
                show(_emit_call(construct(code.bipush(42), receiver), mnemonic, method), "il")
            with expect_exception(code, "NullPointerException"):
                _emit_call(code.aconst_null(), mnemonic, method)

    with program.case(owner, "invokestatic of an inherited method") as code:
        show(_emit_call(code.bipush(42), "invokestatic", "Derived.plain"), "il")

    with program.case(owner, "invokeinterface of a method of Object") as code:
        show(push(code, "a", "text").invokeinterface("java/lang/Comparable.hashCode:()I"), "i")

    with program.case(owner, "invokeinterface without a target") as code:
        with expect_exception(code, "IncompatibleClassChangeError"):
            _emit_call(construct(code, "java/lang/Object"), "invokeinterface", "Second.two")
        with expect_exception(code, "AbstractMethodError"):
            _emit_call(construct(code, "Derived"), "invokeinterface", "Second.three")

    max_signature = f"({'I' * 255})I"
    owner.method("maxArguments", max_signature, max_locals=255).iload_0().iload(128).imul().iload(
        254
    ).isub().ireturn()
    with program.case(owner, "invokestatic with 255 arguments", max_stack=256) as code:
        for n in range(256):
            code.sipush(n + 2)
        show(code.invokestatic(f"Calls.maxArguments:{max_signature}"), "ii")

"""Creating arrays, and loading and storing their elements."""

from tests.templates.all_opcodes.program import construct, expect_exception, show, show_class
from tests.templates.all_opcodes.values import (
    INT_MAX,
    INT_MIN,
    OBJECT,
    STORED_TYPES,
    get_prefix,
    list_values_to_store,
    push,
    push_sample,
)


def add_cases(program):
    owner = program.add_class("Elements")
    for descriptor in STORED_TYPES:
        _add_element_cases(program, owner, descriptor)
    _add_store_check_cases(program, owner)
    _add_multianewarray_cases(program, owner)


def _allocate(code, descriptor, length):
    push(code, "i", length)
    return code.anewarray("java/lang/Object") if descriptor == OBJECT else code.newarray(descriptor)


def _add_element_cases(program, owner, descriptor):
    prefix = get_prefix(descriptor)
    letter = {"Z": "b", "B": "b", "C": "c", "S": "s"}.get(descriptor, prefix)
    load, store = f"{letter}aload", f"{letter}astore"

    with program.case(owner, f"{store} and {load} on [{descriptor}") as code:
        show_class(_allocate(code, descriptor, 3).astore_0().aload_0())
        for value in list_values_to_store(descriptor):
            push(code.aload_0().iconst_1(), prefix, value).op(store)
            for index in range(3):  # the neighbors must stay zero
                code.aload_0().bipush(index).op(load)
            show(code, prefix * 3)

    with program.case(owner, f"lengths of [{descriptor}") as code:
        show(_allocate(code, descriptor, 0).arraylength(), "i")
        for length in (1, 9, 70_000):
            _allocate(code, descriptor, length).astore_0()
            # l2i leaves an index whose register may hold other bits above it.
            push(code.aload_0(), "l", 2**40 + length - 1).l2i().dup2().op(load)
            push_sample(show(code, prefix).dup2(), prefix, 1).op(store).op(load)
            show(code.aload_0().arraylength(), prefix + "i")

    with program.case(owner, f"checks on [{descriptor}") as code:
        for index in (-1, 3, INT_MIN, INT_MAX):
            with expect_exception(code, "ArrayIndexOutOfBoundsException"):
                push(_allocate(code, descriptor, 3), "i", index).op(load)
            with expect_exception(code, "ArrayIndexOutOfBoundsException"):
                push_sample(push(_allocate(code, descriptor, 3), "i", index), prefix, 1).op(store)
        with expect_exception(code, "NullPointerException"):
            code.aconst_null().iconst_m1().op(load)
        with expect_exception(code, "NullPointerException"):
            push_sample(code.aconst_null().iconst_m1(), prefix, 1).op(store)
        for length in (-1, INT_MIN):
            with expect_exception(code, "NegativeArraySizeException"):
                _allocate(code, descriptor, length)


def _add_store_check_cases(program, owner):
    with program.case(owner, "aastore checks the type") as code:
        for element in ("java/lang/String", "java/lang/CharSequence", "java/io/Serializable"):
            code.iconst_1().anewarray(element).astore_0()
            show(push(code.aload_0().iconst_0(), "a", "fits").aastore().aload_0().iconst_0().aaload(), "a")
            with expect_exception(code, "ArrayStoreException"):
                construct(code.aload_0().iconst_0(), "java/lang/Object").aastore()
            with expect_exception(code, "ArrayIndexOutOfBoundsException"):  # the index is checked first
                construct(code.aload_0().iconst_1(), "java/lang/Object").aastore()
        code.iconst_1().anewarray(f"[{OBJECT}").astore_0()
        code.aload_0().iconst_0().iconst_2().anewarray("[I").aastore()
        show_class(code.aload_0().iconst_0().aaload())
        with expect_exception(code, "ArrayStoreException"):
            code.aload_0().iconst_0().iconst_2().newarray("I").aastore()

    with program.case(owner, "arraylength of null") as code, expect_exception(code, "NullPointerException"):
        code.aconst_null().arraylength()


def _add_multianewarray_cases(program, owner):
    for name, lengths in (
        ("[I", (3,)),
        ("[[J", (2, 3)),
        ("[[[Z", (4, 3, 2)),
        ("[[[Ljava/lang/String;", (2, 5)),
        ("[[[D", (2, 0, 7)),
        ("[" * 255 + "B", (1,) * 254 + (2,)),
    ):
        with program.case(owner, f"multianewarray {name[-24:]} {lengths[-3:]}", max_stack=260) as code:
            code.bipush(42)
            for length in lengths:
                code.bipush(length)
            show_class(code.multianewarray(name, len(lengths)).dup())
            show(code.dup().arraylength(), "i")
            for length in lengths[:-1]:
                if length == 0:
                    break
                show(code.bipush(length - 1).aaload().dup().arraylength(), "i")
            show(show_class(code), "i")

    with program.case(owner, "multianewarray with a negative length") as code:
        for outer, inner in ((-1, 2), (2, -1), (0, -1)):
            with expect_exception(code, "NegativeArraySizeException"):
                code.bipush(outer).bipush(inner).multianewarray("[[I", 2)

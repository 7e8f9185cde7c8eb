"""Classes at the limits of the class file format run correctly, or fail with a Java error."""

import pytest

from tests.jvm.linking.verifier.assembler import write_code
from tests.support.classfile import ABSTRACT, INTERFACE, PUBLIC, STATIC, ClassBuilder
from tests.support.scenarios import Scenarios

GC = "invokestatic java/lang/System.gc:()V"
LENGTH = "invokevirtual java/lang/String.length:()I"
NEW_STRING = "bipush 42, invokestatic java/lang/String.valueOf:(I)Ljava/lang/String;"
INTERFACE_FLAGS = PUBLIC | INTERFACE | ABSTRACT
HIERARCHY_DEPTH = 1000


def repeat_code(count, text):
    """Return `count` copies of the assembler text `text`, with `#` replaced by the copy's index."""
    return ", ".join(text.replace("#", str(index)) for index in range(count))


def build_case(text, builder=None, **sizes):
    """Add the method `run`, assembled from `text`, to `builder` (by default a new class Case), and return that."""
    builder = builder or ClassBuilder("Case")
    write_code(builder.method("run", "()I", **sizes), text)
    return builder


def build_max_code_length():
    builder = ClassBuilder("Case")
    code = builder.method("run", "()I")
    body = f"{repeat_code(21839, 'iinc 0 1')}, {repeat_code(4, 'nop')}"
    write_code(code, f"iconst_0, istore_0, goto_w z, a:, {body}, iload_0, ireturn, z:, goto_w a")
    assert code.bci == 65535
    return [builder]


def build_max_constant_count():
    builder = ClassBuilder("Case")
    code = builder.method("run", "()I")
    builder.to_bytes()  # adds the names to the constant pool
    value = 0
    while builder.pool.constant("I", value) < 65534:
        value += 1
    code.ldc_w("I", value).ireturn()
    return [builder]


def build_max_locals():
    return [
        build_case(
            f"{NEW_STRING}, wide astore 65534, {GC}, wide aload 65534, {LENGTH}, ireturn", max_locals=65535
        )
    ]


def build_deep_operand_stack():
    return [
        build_case(
            f"{NEW_STRING}, {repeat_code(30000, 'dup')}, {GC}, {repeat_code(15000, 'pop2')}, {LENGTH}, ireturn",
            max_stack=65535,
        )
    ]


def build_many_handlers():
    ranges = repeat_code(8000, "a#:, iconst_0, istore_1, catch a# z h#")
    text = f"{NEW_STRING}, astore_0, {ranges}, {GC}, aconst_null, athrow, z:"
    return [build_case(f"{text}, {repeat_code(8000, 'h#:, goto out')}, out:, aload_0, {LENGTH}, ireturn")]


def build_max_dimensions():
    element_loads = repeat_code(254, "iconst_0, aaload")
    return [
        build_case(
            f"{repeat_code(255, 'iconst_1')}, multianewarray {'[' * 255}I 255, {element_loads}, arraylength, ireturn",
            max_stack=255,
        )
    ]


def build_max_parameter_count():
    descriptor = f"({'I' * 255})I"
    builder = build_case(
        f"{repeat_code(255, 'sipush #')}, invokestatic Case.sum:{descriptor}, ireturn", max_stack=255
    )
    write_code(
        builder.method("sum", descriptor, max_locals=255),
        f"iconst_0, {repeat_code(255, 'iload #, iadd')}, ireturn",
    )
    return [builder]


def build_many_members():
    builder = ClassBuilder("Case").add_default_constructor()
    for index in range(20000):
        builder.field(f"m{index}", "IJB"[index % 3])
        builder.method(f"m{index}", "()I", PUBLIC).sipush(index).ireturn()
    new_instance = "new Case, dup, invokespecial Case.<init>:()V"
    return [
        build_case(
            f"{new_instance}, dup, getfield Case.m19998:I, swap, invokevirtual Case.m19999:()I, iadd, ireturn",
            builder,
        )
    ]


def build_max_string_length():
    return [build_case(f"ldc_w String {'X' * 65535}, {LENGTH}, ireturn")]


def build_deep_hierarchy():
    classes = [ClassBuilder("C0").add_default_constructor()]
    classes[0].method("m", "()I", PUBLIC).iconst_5().ireturn()
    classes += [
        ClassBuilder(f"C{index}", extends=f"C{index - 1}").add_default_constructor()
        for index in range(1, HIERARCHY_DEPTH)
    ]
    last_name = classes[-1].name
    return [
        *classes,
        build_case(
            f"new {last_name}, dup, invokespecial {last_name}.<init>:()V, invokevirtual C0.m:()I, ireturn"
        ),
    ]


def build_interface_diamonds():
    """Build 2 ** 40 inheritance paths through interfaces, none of which declares the field that is looked up."""
    layers = [[f"L{index}", f"R{index}"] for index in range(40)]
    classes = [
        ClassBuilder(name, flags=INTERFACE_FLAGS, implements=layers[index - 1] if index else ())
        for index, layer in enumerate(layers)
        for name in layer
    ]
    base = ClassBuilder("Base")
    base.field("f", "I", PUBLIC | STATIC, ("I", 7))
    return [
        *classes,
        base,
        build_case(
            "getstatic Case.f:I, ireturn", ClassBuilder("Case", extends="Base", implements=layers[-1])
        ),
    ]


def build_initializer_chain():
    classes = [ClassBuilder(f"C{index}") for index in range(2 * HIERARCHY_DEPTH)]
    for index, builder in enumerate(classes):
        builder.method("<clinit>", "()V").new(f"C{index + 1}").return_()
    return [*classes, build_case("new C0, iconst_0, ireturn")]


def build_too_deep_hierarchy():
    return [
        *(ClassBuilder(f"C{index}", extends=f"C{index + 1}") for index in range(2 * HIERARCHY_DEPTH)),
        build_case("new C0, iconst_0, ireturn"),
    ]


EXPECTED_RESULTS = {
    build_max_code_length: "21839; 21839",
    build_max_constant_count: "65526; 65526",
    build_max_locals: "2; 2",
    build_deep_operand_stack: "2; 2",
    build_many_handlers: "2; 2",
    build_max_dimensions: "1; 1",
    build_max_parameter_count: f"{sum(range(255))}; {sum(range(255))}",
    build_many_members: "19999; 19999",
    build_max_string_length: "65535; 65535",
    build_deep_hierarchy: "5; 5",
    build_interface_diamonds: "7; 7",
    build_initializer_chain: "run StackOverflowError; run NoClassDefFoundError",
    build_too_deep_hierarchy: "run StackOverflowError; run StackOverflowError",
}


@pytest.mark.one_cpu
def test_classes_at_format_limits_give_expected_results(toolchain, cpu):
    scenarios = Scenarios(toolchain, "extremes", {build.__name__: build for build in EXPECTED_RESULTS})
    assert scenarios.on_hotplate(cpu) == {
        build.__name__: result for build, result in EXPECTED_RESULTS.items()
    }

"""A class file with one fault gets HotSpot's ClassFormatError, with the same message."""

import pytest

from tests.jvm.linking.verifier.link_harness import LinkHarness
from tests.support.classfile import (
    ABSTRACT,
    FINAL,
    INTERFACE,
    PRIVATE,
    PUBLIC,
    STATIC,
    VOLATILE,
    ClassBuilder,
)
from tests.support.constant_pool import FIELD, METHOD

CLASS_ATTRIBUTES = ("SourceFile", "Signature", "EnclosingMethod", "NestHost", "NestMembers", "InnerClasses")
CLASS_ATTRIBUTES += ("PermittedSubclasses", "Synthetic", "BootstrapMethods", "Record")


def create_class(name="Case", version=69, **options):
    return ClassBuilder(name, version=(version, 0), **options)


def create_class_with_field(name, descriptor, flags=PUBLIC, constant=None, count=1):
    builder = create_class()
    for _ in range(count):
        builder.field(name, descriptor, flags, constant)
    return builder


def create_class_with_method(name, descriptor, flags=PUBLIC, count=1, class_flags=PUBLIC):
    builder = create_class(flags=class_flags)
    for _ in range(count):
        if code := builder.method(name, descriptor, flags):
            code.return_()
    return builder


def create_class_with_reference(tag, reference, handle_kind=None):
    builder = create_class()
    index = builder.pool.member(tag, reference)
    if handle_kind:
        builder.pool.method_handle(handle_kind, index)
    return builder


def create_class_with_variables(*rows, table="LocalVariableTable"):
    """Return a class whose `table` has `rows`, each a start, a length, a name, a descriptor and a slot."""
    builder = create_class()
    numbers = [builder.pool.utf8(item) if isinstance(item, str) else item for row in rows for item in row]
    content = b"".join(number.to_bytes(2) for number in (len(rows), *numbers))
    code = builder.method("m", "()V").return_().attribute(table, content)
    assert code
    return builder


def create_class_with_attributes(*names):
    """Return a class with the attributes `names`, each of which is well-formed in isolation."""
    builder = create_class()
    contents = {"NestHost": builder.pool.klass("Host"), "Signature": builder.pool.utf8("LCase;")}
    for name in names:
        builder.attribute(name, contents.get(name, 0))
    return builder


def create_cases():
    yield from (create_class(name) for name in ("a;b", "a//b", "[I"))
    yield create_class("a/", version=48)
    yield create_class(flags=FINAL | ABSTRACT)
    yield create_class(implements=["lib/Direct"] * 2)
    yield from (
        create_class_with_field("f", descriptor) for descriptor in ("V", "L;", "La.b;", "[" * 256 + "I")
    )
    yield from (
        create_class_with_field("a.b", "I"),
        create_class_with_field("f", "I", FINAL | VOLATILE),
        create_class_with_field("f", "I", count=2),
    )
    yield from (
        create_class_with_field("f", type_, STATIC, ("F", 1.0))
        for type_ in ("I", "Ljava/lang/String;", "LCase;", "[I")
    )
    yield from (
        create_class_with_method("m", descriptor) for descriptor in ("(V)V", "(L;)V", "()", f"({'J' * 128})V")
    )
    yield from (
        create_class_with_method("<m>", "()V"),
        create_class_with_method("<init>", "()I"),
        create_class_with_method("<clinit>", "()V"),
    )
    yield from (
        create_class_with_method("m", "()V", PUBLIC | PRIVATE),
        create_class_with_method("m", "()V", count=2),
    )
    yield create_class_with_method("<init>", "()I", class_flags=INTERFACE | ABSTRACT)
    yield from (
        create_class_with_reference(METHOD, f"Case.{member}")
        for member in ("<init>:()I", "<clinit>:()V", "m:I", ":()V", "m:")
    )
    yield create_class_with_reference(FIELD, "Case.f:()V")
    yield from (create_class_with_reference(METHOD, "Case.m:()V", kind) for kind in (1, 8, 9, 10))
    yield from (
        create_class_with_reference(METHOD, "Case.<init>:()V", 5),
        create_class_with_reference(FIELD, "Case.f:I", 6),
    )
    rows = (
        (1, 0, "v", "I", 0),
        (0, 2, "v", "I", 0),
        (0, 1, 0, "I", 0),
        (0, 1, "v", "X", 0),
        (0, 1, "v", "J", 15),
    )
    yield from map(create_class_with_variables, rows)
    yield create_class_with_variables(*[(0, 1, "v", "I", 0)] * 2)
    yield from (create_class().attribute(name, 0, 0, 0, 0, 0) for name in CLASS_ATTRIBUTES)
    yield from (create_class().attribute(name, 999) for name in ("SourceFile", "Signature", "NestHost"))
    yield from (create_class().attribute(name, 1, 999) for name in ("NestMembers", "PermittedSubclasses"))
    yield from (
        create_class_with_attributes(name, name)
        for name in ("NestHost", "NestMembers", "Signature", "Record")
    )
    yield from (
        create_class_with_attributes("NestHost", "NestMembers"),
        create_class_with_attributes("NestMembers", "NestHost"),
    )
    yield create_class(flags=FINAL).attribute("PermittedSubclasses", 0)


@pytest.fixture(scope="module")
def harness(toolchain):
    classes = [builder.to_bytes() for builder in create_cases()]
    return LinkHarness(toolchain, "format errors", [*classes, create_class().to_bytes() + b"\0"])


def test_format_errors_have_hotspots_messages(harness, fastest_cpu):
    expected = harness.run_on_hotspot()
    assert {result.error for result in expected} == {"ClassFormatError"}
    assert [
        pair
        for pair in zip(harness.run_on_hotplate(fastest_cpu), expected, strict=True)
        if pair[0] != pair[1]
    ] == []

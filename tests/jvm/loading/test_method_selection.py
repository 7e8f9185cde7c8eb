"""Random hierarchies, most of which javac would reject, select the methods that HotSpot selects.

Each type may declare `m`, which returns the type's name. Classes are in two packages, so the hierarchies hold
package-private overriding, default and miranda methods, and conflicts.
"""

import os
import random

import pytest

from tests.support.classfile import (
    ABSTRACT,
    FINAL,
    INTERFACE,
    PRIVATE,
    PROTECTED,
    PUBLIC,
    STATIC,
    ClassBuilder,
)

HIERARCHY_COUNT, CLASS_COUNT, INTERFACE_COUNT = 300, 4, 3
DESCRIPTOR = "()Ljava/lang/String;"
# HotSpot throws AbstractMethodError, against JVMS 5.4.6, where a private or static method hides an interface's,
# and where an abstract one follows a final package-private one. Neither arises here.
CLASS_METHODS = (*[None] * 10, *[PUBLIC] * 3, PUBLIC | ABSTRACT, PROTECTED)
PACKAGE_METHODS = (None, *[0] * 5, PUBLIC, PUBLIC, PROTECTED, PRIVATE, STATIC, FINAL)
INTERFACE_METHODS = (None, PUBLIC, PUBLIC, PUBLIC | ABSTRACT)

DRIVER_SOURCE = """
public class Driver {
    public static void main(String[] calls) throws Exception {
        StringBuilder text = new StringBuilder();
        for (String call : calls) {
            text.append(call).append(' ');
            try {
                text.append(((java.util.function.Supplier<?>) Class.forName(call).newInstance()).get());
            } catch (LinkageError e) {
                text.append(e.getClass().getName());
            }
            text.append('\\n');
        }
        System.out.print(text);
    }
}
"""


def declare_method(builder, flags):
    if flags is not None and (code := builder.method("m", DESCRIPTOR, flags)):
        code.ldc("String", builder.name).areturn()
    return builder


def create_hierarchy(seed):
    """Return the types for `seed`, and for each of them a class that calls `m` from that type's package."""
    generator = random.Random(seed)
    interfaces, classes, callers = [], [], []

    def choose_interfaces():
        return [interface.name for interface in interfaces if generator.random() < 0.3]

    # HotSpot 25 itself crashes on some mixtures of interface and package-private methods.
    interface_count, class_methods = (INTERFACE_COUNT, CLASS_METHODS) if seed % 2 else (0, PACKAGE_METHODS)
    for index in range(interface_count):
        flags = PUBLIC | INTERFACE | ABSTRACT
        builder = ClassBuilder(
            f"p/I{seed}_{index}", implements=choose_interfaces(), flags=flags, version=(52, 0)
        )
        interfaces.append(declare_method(builder, generator.choice(INTERFACE_METHODS)))
    for index in range(CLASS_COUNT):
        parent = classes[-1].name if classes else "java/lang/Object"
        name = f"{generator.choice('pq')}/C{seed}_{index}"
        builder = ClassBuilder(name, extends=parent, implements=choose_interfaces(), version=(52, 0))
        classes.append(declare_method(builder.add_default_constructor(), generator.choice(class_methods)))

    receiver = classes[-1].name
    for target in interfaces + classes:
        caller = ClassBuilder(
            f"{target.name}Call", implements=["java/util/function/Supplier"], version=(52, 0)
        )
        code = caller.add_default_constructor().method("get", "()Ljava/lang/Object;", PUBLIC)
        code.new(receiver).dup().invokespecial(f"{receiver}.<init>:()V")
        code.op(
            "invokeinterface" if target in interfaces else "invokevirtual", f"{target.name}.m:{DESCRIPTOR}"
        )
        code.areturn()
        callers.append(caller)
    return interfaces + classes, callers


@pytest.mark.one_cpu
def test_calls_reach_the_methods_that_hotspot_selects(toolchain, cpu):
    hierarchies = [create_hierarchy(number) for number in range(HIERARCHY_COUNT)]

    def write_classes(directory):
        for types, callers in hierarchies:
            for builder in types + callers:
                builder.write(directory)

    class_path = os.pathsep.join(
        map(
            str,
            (
                toolchain.compile_source(DRIVER_SOURCE),
                toolchain.get_cached_directory("selection", write_classes),
            ),
        )
    )
    calls = [caller.name.replace("/", ".") for _, callers in hierarchies for caller in callers]
    output = toolchain.assert_like_java(cpu, "-cp", class_path, "Driver", *calls).stdout
    for outcome in (
        " p/I",
        " q/C",
        "AbstractMethodError",
        "IllegalAccessError",
        "IncompatibleClassChangeError",
    ):
        assert outcome in output

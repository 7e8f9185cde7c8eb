"""Library classes have HotSpot's field offsets: with injected fields, with @Contended, and in each release."""

from contextlib import closing
from random import Random

import pytest

from jvm.classfile.parser import ClassFile
from jvm.host.jdk.image import ModuleImage
from jvm.host.jdk.locate import search_jdk
from tests.support.header_flags import COMPACT, LIGHTWEIGHT
from tests.support.process import assert_same
from tests.support.toolchain import Toolchain

EXPORT_OPTION = "--add-exports=java.base/jdk.internal.misc=ALL-UNNAMED"

# Each line of input is a class and its fields, since reflection hides some of them.
OFFSETS_SOURCE = """
public class Offsets {
    public static void main(String[] args) throws Exception {
        var unsafe = jdk.internal.misc.Unsafe.getUnsafe();
        for (String line : new String(System.in.readAllBytes()).split("\\n")) {
            String[] words = line.split(" ");
            Class<?> type = Class.forName(words[0].replace('/', '.'), false, null);
            var result = new StringBuilder(words[0]);
            for (int i = 1; i < words.length; i++) {
                result.append(' ').append(words[i]).append('=').append(unsafe.objectFieldOffset(type, words[i]));
            }
            System.out.println(result);
        }
    }
}
"""

WITH_INJECTED_FIELDS = """
    java/lang/Class java/lang/ClassLoader java/net/URLClassLoader java/lang/String java/lang/Module java/lang/Thread
    java/lang/VirtualThread java/lang/StackFrameInfo java/lang/LiveStackFrameInfo java/lang/invoke/MemberName
    java/lang/invoke/ResolvedMethodName java/lang/invoke/ConstantCallSite jdk/internal/vm/StackChunk
    java/util/concurrent/ForkJoinWorkerThread
"""
WITH_CONTENTION = """
    java/util/concurrent/ForkJoinPool java/util/concurrent/ForkJoinPool$WorkQueue
    java/util/concurrent/ConcurrentHashMap$CounterCell java/util/concurrent/atomic/Striped64$Cell
    java/util/concurrent/Exchanger$Node java/util/concurrent/SubmissionPublisher$BufferedSubscription
"""
WITH_INHERITED_REFERENCES = "java/util/HashMap java/util/LinkedHashMap java/util/TreeMap java/io/PrintStream"


def list_fields(jdk, class_names):
    with closing(ModuleImage(jdk.home / "lib/modules")) as image:
        files = [ClassFile(image.read(f"/java.base/{name}.class")) for name in class_names]
    return "\n".join(" ".join([file.name, *(field.name for field in file.fields)]) for file in files)


@pytest.mark.parametrize(
    ("release", "flags"),
    [(None, ()), (21, ()), (None, (*COMPACT, "-Xshare:off"))],
    ids=["default", "21", "compact"],
)
def test_instance_and_static_field_offsets_match_hotspot(toolchain, fastest_cpu, release, flags):
    if release:
        toolchain = Toolchain(
            search_jdk(release), toolchain.get_cached_directory("JDK 21", lambda directory: None)
        )
    names = f"{WITH_INJECTED_FIELDS} {WITH_CONTENTION} {WITH_INHERITED_REFERENCES}".split()
    fields = list_fields(toolchain.jdk, names)
    arguments = (
        *flags,
        EXPORT_OPTION,
        "-cp",
        toolchain.compile_source(OFFSETS_SOURCE, EXPORT_OPTION),
        "Offsets",
    )
    expected = toolchain.java(*arguments, stdin=fields)
    assert len(expected.stdout.splitlines()) == len(names)
    assert_same(toolchain.hotplate(fastest_cpu, *arguments, stdin=fields), expected)


CONTENDED_SOURCE = """
import java.lang.management.ManagementFactory;
import jdk.internal.vm.annotation.Contended;

public class Padded {
    static class Groups {
        byte plain; @Contended("a") int first; @Contended long alone; @Contended("b") Object other;
        @Contended("a") long second; @Contended("") byte unnamed; @Contended("") byte unnamedToo; Object last;
    }
    static class AfterGroups extends Groups { byte narrow; long wide; short filler; }
    @Contended static class Whole { byte narrow; long wide; @Contended Object own; }
    static class AfterWhole extends Whole { int number; }
    @Contended static class Empty { }
    static class AfterEmpty extends Empty { long wide; int filler; }
    static class OnlyStatic { @Contended static int shared; byte narrow; }
    static class AfterStatic extends OnlyStatic { byte narrow; }

    public static void main(String[] args) throws Exception {
        var unsafe = jdk.internal.misc.Unsafe.getUnsafe();
        var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        for (Class<?> type : new Class<?>[] {Groups.class, AfterGroups.class, Whole.class, AfterWhole.class,
                Empty.class, AfterEmpty.class, OnlyStatic.class, AfterStatic.class,
                Class.forName("java.util.concurrent.atomic.Striped64$Cell")}) {
            unsafe.allocateInstance(type);
            long before = threads.getCurrentThreadAllocatedBytes();
            unsafe.allocateInstance(type);
            long size = threads.getCurrentThreadAllocatedBytes() - before;
            System.out.println(type.getName() + " " + size);
            for (var field : type.getDeclaredFields()) {
                System.out.println("  " + field.getName() + " " + unsafe.objectFieldOffset(type, field.getName()));
            }
        }
    }
}
"""


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "-XX:-RestrictContended",
        "-XX:-RestrictContended -XX:+UseCompactObjectHeaders -Xshare:off",
        "-XX:-RestrictContended -XX:ContendedPaddingWidth=24 -Xshare:off",
    ],
)
def test_contended_padding_and_instance_sizes_match_hotspot(toolchain, fastest_cpu, flags):
    annotations = "--add-exports=java.base/jdk.internal.vm.annotation=ALL-UNNAMED"
    classes = toolchain.compile_source(CONTENDED_SOURCE, EXPORT_OPTION, annotations)
    outcome = toolchain.assert_like_java(
        fastest_cpu, "-Xint", *flags.split(), EXPORT_OPTION, "-cp", classes, "Padded"
    )
    cell_size = 72 if "Width" in flags else 272 if "Compact" in flags else 280
    assert f"Striped64$Cell {cell_size}\n" in outcome.stdout


FIELD_TYPES = ["boolean", "byte", "char", "short", "int", "float", "long", "double", "Object"]
HIERARCHY_SOURCE = """
import java.lang.management.ManagementFactory;

public class Hierarchies {
    %s

    public static void main(String[] args) throws Exception {
        var unsafe = jdk.internal.misc.Unsafe.getUnsafe();
        var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        var output = new StringBuilder();
        for (Class<?> type : new Class<?>[] {%s}) {
            unsafe.allocateInstance(type);
            long before = threads.getCurrentThreadAllocatedBytes();
            unsafe.allocateInstance(type);
            output.append(threads.getCurrentThreadAllocatedBytes() - before).append(" bytes in ").append(type);
            for (var field : type.getDeclaredFields()) {
                output.append(' ').append(field.getName()).append('=');
                output.append(unsafe.objectFieldOffset(type, field.getName()));
            }
            output.append('\\n');
        }
        for (Class<?> type : new Class<?>[] {%s}) {
            output.append(type).append("[] from ").append(unsafe.arrayBaseOffset(type.arrayType()));
            for (int length = 0; length < 10; length++) {
                long before = threads.getCurrentThreadAllocatedBytes();
                java.lang.reflect.Array.newInstance(type, length);
                long size = threads.getCurrentThreadAllocatedBytes() - before;
                output.append(' ').append(size);
            }
            output.append('\\n');
        }
        System.out.print(output);
    }
}
"""


def generate_hierarchies(seed, class_count):
    """Return a program that prints the layouts of `class_count` random classes, and of every kind of array."""
    random, classes = Random(seed), []
    for index in range(class_count):
        superclass = (
            f"C{random.randrange(max(index - 6, 0), index)}" if index and random.random() < 0.75 else "Object"
        )
        fields = [
            f"{'static ' * (random.random() < 0.2)}{random.choice(FIELD_TYPES)} f{number};"
            for number in range(random.choice([0, 1, 1, 2, 3, 5, 9]))
        ]
        classes.append(f"static class C{index} extends {superclass} {{ {' '.join(fields)} }}")
    class_literals = ", ".join(f"C{index}.class" for index in range(class_count))
    return HIERARCHY_SOURCE % (
        "\n    ".join(classes),
        class_literals,
        ", ".join(f"{name}.class" for name in FIELD_TYPES),
    )


@pytest.mark.parametrize("flags", [LIGHTWEIGHT, COMPACT], ids=["standard", "compact"])
def test_random_hierarchies_and_arrays_have_hotspot_layouts(toolchain, fastest_cpu, flags):
    classes = toolchain.compile_source(generate_hierarchies(seed=25, class_count=300), EXPORT_OPTION)
    outcome = toolchain.assert_like_java(
        fastest_cpu, "-Xint", "-Xshare:off", *flags, EXPORT_OPTION, "-cp", classes, "Hierarchies"
    )
    assert f"int[] from {12 if flags is COMPACT else 16} 16 " in outcome.stdout

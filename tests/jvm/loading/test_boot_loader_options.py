"""The options that change what the boot loader finds, which classes are verified, and the VM's own properties."""

import zipfile

import pytest

from tests.jvm.linking.verifier.assembler import write_code
from tests.support.classfile import ClassBuilder
from tests.support.toolchain import NO_INDY

PROBE_SOURCE = """
    public class Probe {
        public static void main(String[] names) {
            System.out.println(System.getProperty("java.vm.specification.name"));
            for (String name : names) {
                try {
                    Class<?> c = Class.forName(name);
                    System.out.println(c.getClassLoader() == null ? c.getPackage() : "not boot");
                    System.out.println(ClassLoader.getSystemResource(name.replace('.', '/') + ".class") != null);
                } catch (ClassNotFoundException | LinkageError e) {
                    System.out.println(e.getClass().getSimpleName());
                }
            }
        }
    }
"""


@pytest.fixture(scope="module")
def probe_classes(toolchain):
    return toolchain.compile_source(PROBE_SOURCE, NO_INDY)


def test_boot_loader_searches_appended_directories_and_jars(toolchain, fastest_cpu, probe_classes, tmp_path):
    directory, jar_path = tmp_path / "引导 classes", tmp_path / "boot.jar"
    ClassBuilder("one/First").write(directory)
    ClassBuilder("java/lang/Extra").write(directory)  # a class cannot be appended to a module's package
    with zipfile.ZipFile(jar_path, "w", zipfile.ZIP_DEFLATED) as jar:
        jar.writestr("two/Second.class", ClassBuilder("two/Second").to_bytes())
    options = f"-Xbootclasspath/a:{tmp_path / 'absent'}:{directory}", f"-Xbootclasspath/a:{jar_path}"
    names = "one.First", "two.Second", "java.lang.Extra", "two.Absent"
    outcome = toolchain.assert_like_java(fastest_cpu, *options, "-cp", probe_classes, "Probe", *names)
    assert outcome.stdout.splitlines()[1:5] == ["package one", "true", "package two", "true"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["-XX:-BytecodeVerificationRemote", "-XX:-VerifyMethodHandles"], "not boot"),
        (["-XX:-BytecodeVerificationRemote", "-XX:+BytecodeVerificationRemote"], "VerifyError"),
    ],
)
def test_verification_flags_and_read_only_properties(
    toolchain, fastest_cpu, probe_classes, tmp_path, options, expected
):
    unverifiable = ClassBuilder("Unverifiable")
    unverifiable.method("m", "()V").iconst_0().athrow()
    unverifiable.write(tmp_path)
    options = ["-XX:+UnlockDiagnosticVMOptions", "-Djava.vm.specification.name=Changed", *options]
    outcome = toolchain.assert_like_java(
        fastest_cpu, *options, "-cp", f"{probe_classes}:{tmp_path}", "Probe", "Unverifiable"
    )
    assert outcome.stdout.splitlines()[:2] == ["Java Virtual Machine Specification", expected]


def test_unverified_invokespecial_needs_a_direct_superinterface(
    toolchain, fastest_cpu, probe_classes, tmp_path
):
    builder = ClassBuilder("Unrelated", version=(69, 0))
    write_code(
        builder.method("<clinit>", "()V"),
        "aconst_null, interface invokespecial java/lang/Runnable.run:()V, return",
    )
    builder.write(tmp_path)
    outcome = toolchain.assert_like_java(
        fastest_cpu, "-Xverify:none", "-cp", f"{probe_classes}:{tmp_path}", "Probe", "Unrelated"
    )
    assert outcome.stdout.splitlines()[1] == "IncompatibleClassChangeError"


UNSAFE_DEFINER_SOURCE = """
    import java.nio.file.*;
    import jdk.internal.misc.Unsafe;

    public class Definer {
        public static void main(String[] args) throws Exception {
            byte[] bytes = Files.readAllBytes(Path.of(args[0]));
            Class<?> c = Unsafe.getUnsafe().defineClass("p.Defined", bytes, 0, bytes.length, null, null);
            System.out.println(c.getName() + " " + c.getClassLoader());
            long address = Unsafe.getUnsafe().allocateMemory(8);
            Unsafe.getUnsafe().putLong(address, 0);
            System.out.println(Unsafe.getUnsafe().getUncompressedObject(address));
        }
    }
"""


def test_unsafe_defines_a_class_in_the_boot_loader(toolchain, fastest_cpu, tmp_path):
    export = "--add-exports=java.base/jdk.internal.misc=ALL-UNNAMED"
    classes = toolchain.compile_source(UNSAFE_DEFINER_SOURCE, NO_INDY, export)
    class_file = ClassBuilder("p/Defined").write(tmp_path)
    outcome = toolchain.assert_like_java(fastest_cpu, export, "-cp", classes, "Definer", class_file)
    assert outcome.stdout == "p.Defined null\nnull\n"

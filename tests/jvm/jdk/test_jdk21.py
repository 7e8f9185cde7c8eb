"""A sample of the test programs on JDK 21's class library, compared with that JDK's `java`."""

from pathlib import Path

import pytest

from tests.support import process

PROGRAMS = Path(__file__).parents[2] / "programs"
SAMPLE_PROGRAMS = (
    "gc/ReferenceKinds",
    "indy/LambdaShapes",
    "library/FilesAndArchives",
    "reflect/SerialRoundTrip",
    "reflect/TracesAndNulls",
    "threads/VirtualBasics",
)

# Uses the natives of JDK 21 that JDK 25 implements in Java or has removed.
JDK21_NATIVES_SOURCE = """
import java.nio.channels.FileChannel;
import java.nio.file.*;
import java.nio.file.attribute.*;
import java.security.*;

@SuppressWarnings("removal")
public class Jdk21Natives extends SecurityManager {
    static void printAccess(Runnable action) {
        try { action.run(); System.out.println("allowed"); } catch (SecurityException e) { System.out.println(e); }
    }
    static long countFrames(int n) {
        return n > 0 ? countFrames(n - 1) : StackWalker.getInstance().walk(frames -> frames.count());
    }
    static Class<?> findCaller() {
        return StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE).getCallerClass();
    }

    public static void main(String[] args) throws Exception {
        System.out.println(Runtime.version().feature() + " " + System.getProperty("java.vm.specification.version"));
        for (Class<?> c : new Class<?>[] {int.class, int[].class, Runnable.class, Jdk21Natives.class})
            System.out.println(c.getModifiers() + " " + c.isArray() + c.isInterface() + c.isPrimitive() + c.getSigners()
                    + (c.getProtectionDomain().getCodeSource() == null));
        System.out.println(Thread.currentThread().threadId() + " " + countFrames(300) + " " + findCaller());
        StackWalker.getInstance().forEach(f -> System.out.println(f + f.getMethodName() + f.getDescriptor()));
        System.out.println(java.util.List.of(new Jdk21Natives().getClassContext()));

        Path file = Files.createTempFile("jdk21", null), link = Files.createSymbolicLink(Path.of(file + "~"), file);
        Files.setLastModifiedTime(file, FileTime.fromMillis(1234));
        Files.getFileAttributeView(link, BasicFileAttributeView.class, LinkOption.NOFOLLOW_LINKS)
                .setTimes(FileTime.fromMillis(5678), null, null);
        System.out.println(Files.getLastModifiedTime(link));
        System.out.println(Files.getLastModifiedTime(link, LinkOption.NOFOLLOW_LINKS));
        try (var channel = FileChannel.open(file, StandardOpenOption.WRITE)) { System.out.println(channel.lock()); }
        Files.delete(link);
        Files.delete(file);

        System.setSecurityManager(new Jdk21Natives());
        printAccess(() -> System.getProperty("java.version"));
        printAccess(() -> System.getProperty("user.home"));
        printAccess(() -> AccessController.doPrivileged((PrivilegedAction<?>) () -> System.getProperty("user.home")));
        printAccess(() -> java.util.TimeZone.getTimeZone("Asia/Tokyo"));  // a privileged file read in the library
    }
}
"""


@pytest.fixture(scope="module")
def classes(toolchain21):
    def compile_programs(output_directory):
        sources = (PROGRAMS / f"{name}.java" for name in SAMPLE_PROGRAMS)
        assert (
            process.run(toolchain21.jdk.get_tool_path("javac"), "-d", output_directory, *sources).exit_code
            == 0
        )

    return toolchain21.get_cached_directory("sample programs", compile_programs)


@pytest.mark.parametrize("name", SAMPLE_PROGRAMS)
def test_program_behaves_as_on_hotspot_21(toolchain21, classes, fastest_cpu, name):
    assert toolchain21.assert_like_java(fastest_cpu, "-Xmx32m", "-cp", classes, Path(name).name).stdout


@pytest.mark.slow_when(cpu="host")
def test_natives_specific_to_21_behave_as_on_hotspot(toolchain21, cpu):
    arguments = (
        "-Djava.security.manager=allow",
        "-cp",
        toolchain21.compile_source(JDK21_NATIVES_SOURCE),
        "Jdk21Natives",
    )
    assert toolchain21.java(*arguments).stdout.count("access denied") == 2
    stress_options = ("-XX:StressGC=1009",) if cpu == "host" else ()
    process.assert_same(toolchain21.hotplate(cpu, *stress_options, *arguments), toolchain21.java(*arguments))


def test_class_file_for_25_is_rejected(toolchain, toolchain21, fastest_cpu):
    arguments = "-cp", toolchain.compile_source("class Newer { void main() {} }"), "Newer"
    if toolchain.jdk.release == 21:
        pytest.skip("needs a newer javac")
    assert "versions up to 65.0" in toolchain21.java(*arguments).stderr
    assert toolchain21.hotplate(fastest_cpu, *arguments) == toolchain21.java(*arguments)


def test_preview_class_needs_the_flag(toolchain21, fastest_cpu):
    source = "class Preview { public static void main(String[] args) { int _ = 0; } }"
    arguments = "-cp", toolchain21.compile_source(source, "--enable-preview", "--release", "21"), "Preview"
    assert "Preview features are not enabled" in toolchain21.java(*arguments).stderr
    assert toolchain21.hotplate(fastest_cpu, *arguments) == toolchain21.java(*arguments)

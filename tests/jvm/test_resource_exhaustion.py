"""Exhausting a stack, metaspace or the handle table throws a Java error, from which the program can recover."""

import pytest

from jvm.jdk.launcher import launch
from jvm.options import Program
from tests.support.classfile import ClassBuilder
from tests.support.in_process import create_test_vm
from tests.support.toolchain import NO_INDY

SOURCE = """
    import java.io.*;
    import java.lang.invoke.*;
    import java.lang.reflect.*;
    import java.util.*;
    import java.util.concurrent.*;

    public class Main extends ClassLoader {
        static byte[] bytes;
        static MethodHandle handle;

        public static void recurseByReflection() throws Throwable {
            try {
                Main.class.getMethod("recurseByReflection").invoke(null);
            } catch (InvocationTargetException e) {
                throw e.getCause();
            }
        }

        public static void recurseByMethodHandle() throws Throwable {
            if (handle == null)
                handle = MethodHandles.lookup()
                    .findStatic(Main.class, "recurseByMethodHandle", MethodType.methodType(void.class));
            handle.invokeExact();
        }

        public static void recurseByClassLoader() throws Throwable {
            Class.forName("Missing", false, new Main());
        }

        protected Class<?> findClass(String name) throws ClassNotFoundException {
            return Class.forName(name, false, new Main());
        }

        public static void defineUnreachableClasses() {
            for (int n = 0; n < 150; n++) new Main().defineClass(null, bytes, 0, bytes.length);
        }

        public static void exhaustMetaspace() {
            for (List<Object> retained = new ArrayList<>(); ; )
                retained.add(new Main().defineClass(null, bytes, 0, bytes.length));
        }

        public static void exhaustThreadStacks() throws Throwable {
            List<Thread> threads = new ArrayList<>();
            CountDownLatch end = new CountDownLatch(1);
            try {
                while (true) {
                    Thread thread = new Thread(null, null, "large", 1L << 30) {
                        public void run() {
                            try { end.await(); } catch (InterruptedException e) { }
                        }
                    };
                    thread.start();
                    threads.add(thread);
                }
            } finally {
                end.countDown();
                for (Thread thread : threads) thread.join();
            }
        }

        public static void exhaustStringTable() {
            for (List<String> retained = new ArrayList<>(); ; )
                retained.add(Integer.toString(retained.size()).intern());
        }

        public static void main(String[] args) throws Exception {
            bytes = new FileInputStream(args[0]).readAllBytes();
            for (int n = 1; n < args.length; n++) {
                try {
                    Main.class.getMethod(args[n]).invoke(null);
                    System.out.println("ok");
                } catch (InvocationTargetException e) {
                    System.out.println(e.getCause());
                }
            }
        }
    }
"""


@pytest.fixture(scope="module")
def program_arguments(toolchain):
    """Return the class path, the main class's name, and the file of a class that takes over 100 KB of metaspace."""
    large_class = ClassBuilder("Large")
    for name in "ab":
        large_class.method(name, "()V").raw(bytes(60000)).return_()
    return (
        toolchain.compile_source(SOURCE, NO_INDY),
        "Main",
        toolchain.get_cached_directory("large", large_class.write) / "Large.class",
    )


def test_program_recovers_from_each_exhausted_resource(toolchain, cpu, program_arguments):
    expected = [
        *(
            (name, "java.lang.StackOverflowError")
            for name in ("recurseByReflection", "recurseByMethodHandle", "recurseByClassLoader")
        ),
        ("exhaustMetaspace", "java.lang.OutOfMemoryError: Metaspace"),
        ("defineUnreachableClasses", "ok"),
        *[
            (
                "exhaustThreadStacks",
                "java.lang.OutOfMemoryError: unable to create native thread: out of stack space",
            )
        ]
        * 2,
    ]
    names, lines = zip(*expected, strict=True)
    outcome = toolchain.hotplate(cpu, "-XX:MaxMetaspaceSize=12m", "-cp", *program_arguments, *names)
    assert outcome == ("\n".join(lines) + "\n", "", 0)


def test_full_handle_table_throws_out_of_memory_error(jdk, program_arguments, capfd):
    classes, main_class, large_class_file = program_arguments
    with create_test_vm(jdk, classes) as vm:
        region = vm.weak_handles.region
        vm.weak_handles.region = region._replace(end=region.start + 8 * 30_000)
        assert (
            launch(
                vm,
                Program(
                    main_class, (str(large_class_file), "exhaustStringTable", "defineUnreachableClasses")
                ),
            )
            == 0
        )
    assert capfd.readouterr() == ("java.lang.OutOfMemoryError: too many interned strings\nok\n", "")

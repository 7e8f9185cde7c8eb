"""A run behaves the same whatever the application cache holds."""

import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from jvm.archive.application_cache import ApplicationCache
from jvm.jdk.launcher import launch
from jvm.options import Program, VmOptions
from jvm.vm import VM
from tests.support import process

# The constant makes the first class file large enough for the cache to be opened.
MAIN = """
import java.net.*;
import java.nio.file.Path;

public class Main {
    static final String PADDING = "@PADDING@";

    public static void main(String[] args) throws Exception {
        URL[] urls = {Path.of(args[0]).toUri().toURL()};
        String refused = args.length > 1 ? args[1] : "";
        ClassLoader loader = new URLClassLoader(urls, null) {
            protected Class<?> findClass(String name) throws ClassNotFoundException {
                System.out.println("load ".concat(name));
                if (name.equals(refused)) throw new ClassNotFoundException(name);
                return super.findClass(name);
            }
        };
        try {
            ((Runnable) Class.forName("app.User", true, loader).getConstructor().newInstance()).run();
        } catch (LinkageError e) {
            System.out.println(e.getClass());
            System.err.println(e.getMessage());
        }
    }
}
""".replace("@PADDING@", "x" * 17_000)

LIBRARY = {
    "lib/Parent": "public class Parent { public int count = 3; }",
    "lib/Base": "public class Base {}",
    "lib/Sub": "public class Sub extends Base {}",
    "lib/Shape": "public interface Shape {}",
    "lib/Square": "public class Square implements Shape {}",
    "app/User": """
        import lib.*;
        public class User extends Parent implements Runnable {
            final int size = 7;
            static void accept(Base base, Shape shape) {}
            static int widen(Sub sub, Square square, Parent parent) {
                accept(sub, null);
                accept(null, square);
                return parent.count;
            }
            public void run() {
                java.util.function.IntSupplier quotient = () -> size / (count - 3);
                try {
                    System.out.println(quotient.getAsInt());
                } catch (ArithmeticException e) {
                    System.out.println(e.getStackTrace()[0]);
                }
            }
        }""",
}
# Each replaces one class, after the others were compiled.
CHANGES = {
    "superclass": ("lib/Sub", "public class Sub {}"),
    "protected": ("lib/Parent", "public class Parent { protected int count = 3; }"),
    "interface": ("lib/Shape", "public class Shape {}"),
    "layout": ("lib/Parent", "public class Parent { long first = 1; public int count = 4; }"),
}


def read_class_file(toolchain, name, body):
    classes = toolchain.compile_source(f"package {name.partition('/')[0]};\n{body}")
    return (classes / f"{name}.class").read_bytes()


@pytest.fixture(scope="module")
def class_files(toolchain):
    def populate(directory):
        for name, body in LIBRARY.items():
            source = directory / f"{name.partition('/')[2]}.java"
            source.write_text(f"package {name.partition('/')[0]};\n{body}")
        javac = toolchain.jdk.get_tool_path("javac")
        assert process.run(javac, "-d", directory, *directory.glob("*.java")).exit_code == 0

    directory = toolchain.get_cached_directory(("application cache", LIBRARY), populate)
    return {name: (directory / f"{name}.class").read_bytes() for name in LIBRARY}


class Application:
    """The program Main with its jar and its own cache directory."""

    def __init__(self, toolchain, cpu, directory, archive_directory, class_files):
        self._toolchain, self._cpu = toolchain, cpu
        self.jar, self.cache_directory = directory / "library.jar", directory / "缓存 directory"
        self.cache_directory.mkdir()
        for archive in archive_directory.glob("*.archive"):
            (self.cache_directory / archive.name).hardlink_to(archive)
        self.classes = toolchain.compile_source(MAIN)
        self.write_jar(class_files)

    def write_jar(self, class_files):
        with zipfile.ZipFile(self.jar, "w") as jar:
            for name, data in class_files.items():
                jar.writestr(f"{name}.class", data)

    def run(self, *options, arguments=()):
        env = {"HOTPLATE_CACHE_DIR": str(self.cache_directory)}
        command = *options, "-cp", self.classes, "Main", self.jar, *arguments
        return self._toolchain.hotplate(self._cpu, *command, env=env)

    def run_java(self, *arguments):
        return process.run(
            self._toolchain.jdk.get_tool_path("java"), "-cp", self.classes, "Main", self.jar, *arguments
        )

    def list_cache_files(self):
        return list(self.cache_directory.glob("*.classes"))

    def get_cache_inode(self):
        """Return a number that changes whenever a run has added to the cache."""
        (path,) = self.list_cache_files()
        return path.stat().st_ino


@pytest.fixture
def application(toolchain, fastest_cpu, tmp_path, start_up_archive, class_files):
    return Application(toolchain, fastest_cpu, tmp_path, start_up_archive, class_files)


def test_repeated_run_adds_nothing_and_loads_the_same_classes(application):
    expected = application.run_java()
    assert "load lib.Base\nload lib.Sub\n" in expected.stdout
    assert application.run() == expected
    inode = application.get_cache_inode()
    assert application.run() == expected
    assert application.get_cache_inode() == inode
    (path,) = application.list_cache_files()
    assert path.stat().st_mode & 0o777 == 0o600
    assert b"xxxx" not in path.read_bytes()
    assert bytes(application.jar.parent) not in path.read_bytes()

    # The loader now fails in the middle of the verdict's queries.
    refused = application.run(arguments=["lib.Sub"])
    assert refused == application.run_java("lib.Sub")
    assert "NoClassDefFoundError" in refused.stdout


@pytest.mark.parametrize(
    "change", [pytest.param(name, marks=() if name == "superclass" else pytest.mark.slow) for name in CHANGES]
)
def test_verdict_is_checked_against_a_changed_jar(toolchain, application, class_files, change):
    original = application.run()
    name, body = CHANGES[change]
    application.write_jar(class_files | {name: read_class_file(toolchain, name, body)})
    changed = application.run()
    assert changed.stdout == application.run_java().stdout != original.stdout
    assert changed == application.run("-XX:-UseApplicationCache")
    assert ("VerifyError" in changed.stdout) is (change in ("superclass", "protected"))


def test_known_bytes_under_another_name_are_rejected(application, class_files):
    application.run()
    application.write_jar(class_files | {"lib/Sub": class_files["lib/Base"]})
    outcome = application.run()
    assert outcome == application.run_java()
    assert "wrong name" in outcome.stderr


@pytest.mark.slow
def test_concurrent_runs_replace_a_truncated_file(application):
    expected = application.run()
    (path,) = application.list_cache_files()
    path.write_bytes(path.read_bytes()[:1000])
    path.with_suffix(".partial").write_bytes(b"left by a killed writer")
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda _: application.run(), range(3))) == [expected] * 3
    inode = application.get_cache_inode()
    assert application.run() == expected
    assert application.get_cache_inode() == inode
    assert not path.with_suffix(".partial").exists()


def test_small_program_and_disabling_flag_write_no_file(toolchain, fastest_cpu, application):
    classes = toolchain.compile_source(
        'class Main { public static void main(String[] a) { System.out.println("hi"); } }'
    )
    env = {"HOTPLATE_CACHE_DIR": str(application.cache_directory)}
    assert toolchain.hotplate(fastest_cpu, "-cp", classes, "Main", env=env).stdout == "hi\n"
    assert application.run("-XX:-UseApplicationCache").exit_code == 0
    assert application.list_cache_files() == []


@pytest.mark.slow
@pytest.mark.parametrize("model", [17, 25])
def test_metaspace_and_load_order_do_not_depend_on_the_cache(
    jdk, fastest_cpu, application, monkeypatch, model
):
    monkeypatch.setenv("HOTPLATE_CACHE_DIR", str(application.cache_directory))
    properties = {"java.class.path": str(application.classes)}
    options = VmOptions(
        jdk=str(jdk.home), cpu=fastest_cpu, model=model, properties=properties, use_compiler=False
    )

    def describe_run(uses_cache):
        with VM(options, tools=()) as vm:
            cache = ApplicationCache(vm.jdk, vm.options, "Main")
            if uses_cache:
                vm.dictionary.factory.find_memo = cache.find_memo
            assert launch(vm, Program("Main", (str(application.jar),))) == 0
            cache.save()
            const_methods = [
                method.const_method.struct for method in vm.method_at.values() if method.is_linked
            ]
            return (
                [(address, klass.name, klass.mirror.address) for address, klass in vm.klass_at.items()],
                {
                    each.address: vm.memory.read(each.address, 8 * each.const_method_size)
                    for each in const_methods
                },
            )

    expected = describe_run(uses_cache=False)
    assert describe_run(uses_cache=True) == expected
    inode = application.get_cache_inode()
    assert describe_run(uses_cache=True) == expected
    assert application.get_cache_inode() == inode


def test_cache_command_shows_and_clears_only_hotplate_files(application):
    application.run()
    directory = application.cache_directory
    other_files = {directory / "jdk-25.tar.gz", directory / "application-notes.txt"}
    for path in other_files:
        path.touch()

    def run_command(*args):
        return process.hotplate("cache", *args, env={"HOTPLATE_CACHE_DIR": str(directory)})

    assert "Application caches 1 file" in " ".join(run_command().stdout.split())
    assert run_command("clear").stdout.startswith("Removed ")
    assert set(directory.iterdir()) == other_files
    shutil.rmtree(directory)
    assert "Application caches 0 files 0.0 MB" in " ".join(run_command("show").stdout.split())
    directory.touch()
    assert run_command().stderr == f"Error: cannot show {directory}: Not a directory\n"

"""The start-up archive changes only the start-up time, and is rebuilt when it is invalid."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support import process

SOURCE = """
import java.util.*;

public class Environment {
    public static void main(String[] args) throws Exception {
        for (String name : List.of("user.dir", "mine", "java.class.path", "user.language"))
            System.out.println(name + "=" + System.getProperty(name));
        System.out.println(System.getenv("MINE") + " " + TimeZone.getDefault().getID() + " " + List.of(args));
        System.out.println(Runtime.getRuntime().maxMemory() > 100 << 20);
        System.out.println(String.format("%5.1f %s", 2.25, String[].class.getModule()));
        System.out.println(new String("java.base").intern() == "java.base");
        System.gc();
        try { List.of().get(0); } catch (RuntimeException e) { e.printStackTrace(System.out); }
        System.err.println(Set.of(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12) + " " + new Random().nextLong());
    }
}
"""


@pytest.fixture(scope="module")
def classes(toolchain):
    return toolchain.compile_source(SOURCE)


@pytest.fixture(scope="module")
def archive_path(toolchain, start_up_archive):
    return Path(run_with_cache(toolchain, start_up_archive, "-Xshare:dump").stdout.strip())


def run_with_cache(toolchain, cache_directory, *args, cpu="unicorn", env=None, **options):
    return toolchain.hotplate(
        cpu, *args, env={"HOTPLATE_CACHE_DIR": str(cache_directory)} | (env or {}), **options
    )


@pytest.mark.one_cpu
def test_archive_holds_no_properties_environment_or_random_seed(
    toolchain, cpu, classes, archive_path, tmp_path
):
    random_outputs = []
    for name, zone, heap in (("one", "Asia/Tokyo", "-Xmx32m"), ("two", "Europe/Oslo", "-Xmx1g")):
        (directory := tmp_path / name).mkdir()
        args = (heap, f"-Dmine={name}", f"-Duser.language={name[:2]}", "-cp", classes, "Environment", name)
        options = {"cpu": cpu, "env": {"MINE": name, "TZ": zone}, "cwd": directory}
        shared = run_with_cache(toolchain, archive_path.parent, "-Xshare:on", *args, **options)
        assert shared.exit_code == 0, shared.stderr
        assert (
            shared.stdout
            == run_with_cache(toolchain, archive_path.parent, "-Xshare:off", *args, **options).stdout
        )
        assert f"user.dir={directory}\nmine={name}\n" in shared.stdout
        assert f"{name} {zone} [{name}]\n{str(heap == '-Xmx1g').lower()}\n" in shared.stdout
        random_outputs.append(shared.stderr)
    assert random_outputs[0] != random_outputs[1]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:8] + bytes(4) + data[12:],  # another key
        lambda data: data[:-5000] + bytes([data[-5000] ^ 1]) + data[-4999:],
    ],
    ids=["empty", "truncated", "stale", "one bit"],
)
def test_invalid_archive_is_not_used(toolchain, classes, archive_path, tmp_path, damage):
    Path(shutil.copy(archive_path, tmp_path)).write_bytes(damage(archive_path.read_bytes()))
    outcome = run_with_cache(toolchain, tmp_path, "-Xshare:on", "-cp", classes, "Environment")
    assert (outcome.exit_code, outcome.stdout) == (1, "")
    assert "no archive" in outcome.stderr


def test_parallel_runs_rebuild_a_damaged_archive(toolchain, classes, archive_path, tmp_path):
    archive = tmp_path / archive_path.name
    archive.write_bytes(b"damaged")
    with ThreadPoolExecutor(3) as pool:
        outcomes = list(
            pool.map(lambda _: run_with_cache(toolchain, tmp_path, "-cp", classes, "Environment"), range(3))
        )
    assert {(outcome.exit_code, outcome.stdout) for outcome in outcomes} == {(0, outcomes[0].stdout)}
    deadline = time.monotonic() + 240
    while archive.stat().st_size < 100 and time.monotonic() < deadline:
        time.sleep(0.1)
    assert (
        run_with_cache(toolchain, tmp_path, "-Xshare:on", "-cp", classes, "Environment").stdout
        == outcomes[0].stdout
    )


def test_program_runs_with_an_unwritable_cache_directory(toolchain, classes, tmp_path):
    (regular_file := tmp_path / "a file").touch()  # unlike permissions, this stops root too
    assert run_with_cache(toolchain, regular_file / "cache", "-cp", classes, "Environment").exit_code == 0
    dump = run_with_cache(toolchain, regular_file / "cache", "-Xshare:dump")
    assert dump.exit_code == 1
    assert dump.stderr.startswith("Error: cannot write ") and dump.stderr.count("\n") == 1


# The source launcher runs this beside jdk.compiler, whose classes extend the platform loader's.
INSPECTOR_SOURCE = """
public class Inspector {
    public static void main(String[] args) throws Exception {
        System.out.println(ClassLoader.getSystemClassLoader().getDefinedPackage("com.sun.tools.javac.code"));
        var app = ClassLoader.getSystemClassLoader();
        // No class of these two packages has been initialized.
        app.loadClass("com.sun.source.doctree.DocTree");
        System.out.println(app.getDefinedPackage("com.sun.source.doctree"));
        Class.forName("com.sun.tools.doclint.DocLint", false, app);
        System.out.println(app.getDefinedPackage("com.sun.tools.doclint"));
        Class<?> tool = javax.tools.ToolProvider.getSystemJavaCompiler().getClass();
        Class<?> trees = com.sun.source.util.Trees.class, tree = com.sun.source.tree.Tree.Kind.class;
        for (Class<?> type : new Class<?>[] {tool, tool.getInterfaces()[0], trees, tree.arrayType(), int.class}) {
            var loader = type.getClassLoader();
            System.out.println(type + " " + type.getModule() + " " + (loader == null ? null : loader.getName()));
            System.out.println(type.getProtectionDomain().getCodeSource() + " " + type.getPackage());
        }
        // Only one of these two is in the archive.
        var used = javax.tools.JavaFileObject.class.getProtectionDomain();
        System.out.println(used == javax.tools.ToolProvider.class.getProtectionDomain());
        try { Class.forName(trees.getName(), false, null); } catch (Exception e) { System.out.println(e); }
        System.gc();
        try { com.sun.source.util.Trees.instance((javax.tools.JavaCompiler.CompilationTask) null); }
        catch (RuntimeException e) { System.out.println(e.getStackTrace()[0]); }
    }
}
"""


@pytest.fixture(scope="module")
def compiler_cache_directory(toolchain, tmp_path_factory):
    """Return a cache directory that has only the archive for jdk.compiler."""
    directory = tmp_path_factory.mktemp("cache")
    assert run_with_cache(toolchain, directory, "-Xshare:dump", "-m", "jdk.compiler").exit_code == 0
    return directory


@pytest.mark.parametrize("is_upgraded", [False, True], ids=["from the image", "upgraded"])
def test_classes_of_a_module_have_their_loader(
    toolchain, fastest_cpu, compiler_cache_directory, tmp_path, is_upgraded
):
    (source := tmp_path / "Inspector.java").write_text(INSPECTOR_SOURCE)
    args, location = ["--source", str(toolchain.jdk.release), source], "jrt:"
    if is_upgraded:  # then no archived class of either module may be used
        jdk, modules = toolchain.jdk, tmp_path / "modules"
        include_option = "--include=regex:/java.compiler/.*"
        process.run(jdk.get_tool_path("jimage"), "extract", "--dir", modules, include_option, jdk.modules)
        args, location = ["--upgrade-module-path", modules, *args], f"file:{modules}"
    outcome = run_with_cache(toolchain, compiler_cache_directory, "-Xshare:on", *args, cpu=fastest_cpu)
    assert outcome == toolchain.java(*args)
    assert f"module java.compiler platform\n({location}/java.compiler" in outcome.stdout


def test_tool_uses_the_common_archive_until_its_module_archive_is_built(toolchain, archive_path, tmp_path):
    shutil.copy(archive_path, tmp_path)
    args = "-Xshare:on", "-m", "jdk.jartool", "--version"
    first = run_with_cache(toolchain, tmp_path, *args)
    assert first.stdout.startswith("jar "), first.stderr
    deadline = time.monotonic() + 240
    while len(list(tmp_path.glob("*.archive"))) < 2 and time.monotonic() < deadline:
        time.sleep(0.1)
    (tmp_path / archive_path.name).unlink()
    assert run_with_cache(toolchain, tmp_path, *args) == first


def test_only_jdk_modules_have_a_module_archive(toolchain, archive_path):
    assert run_with_cache(
        toolchain, archive_path.parent, "-Xshare:dump", "-m", "mine/a.Main"
    ).stdout.strip() == str(archive_path)

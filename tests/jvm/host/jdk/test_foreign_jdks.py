"""A host on which the class library's JDK does not run, as on macOS."""

import sys

import pytest

from jvm.cli.jdk_tools import build_java_command, build_javac_command
from jvm.errors import LaunchError
from jvm.host.jdk.locate import find_jdk
from tests.support import process
from tests.support.class_library import build_image

ELF, MACH_O = b"\x7fELF", b"\xcf\xfa\xed\xfe"


@pytest.fixture
def make_platform_jdk(machine, make_jdk, monkeypatch):
    """Simulate macOS. Return a function that creates the JDK `name`, whose programs start with `magic`."""
    monkeypatch.setattr(sys, "platform", "darwin")

    def create_jdk(name, magic, version="25.0.1"):
        home = make_jdk(machine / "jvm" / name, version)
        for tool in "java", "javac":
            (home / "bin" / tool).write_bytes(magic)
        if magic == MACH_O:
            classes = dict.fromkeys(("java/lang/Class", "sun/nio/fs/BsdFileSystem"), bytes(10))
            (home / "lib/modules").write_bytes(build_image(classes))
        return home

    return create_jdk


def test_macos_jdk_is_never_the_class_library(make_platform_jdk):
    home = make_platform_jdk("macos", MACH_O)
    for requested in None, str(home):
        with pytest.raises(LaunchError, match="its class library is for macOS"):
            find_jdk(requested)


def test_tools_come_from_the_macos_jdk_of_the_same_release(make_platform_jdk):
    library_home = make_platform_jdk("linux", ELF)
    make_platform_jdk("older", MACH_O, "21.0.9")
    jdk = find_jdk()
    assert (jdk.home, jdk.find_tool_path("javac")) == (library_home, None)
    tools_home = make_platform_jdk("macos", MACH_O)
    assert find_jdk() == jdk
    assert build_javac_command(jdk)[0] == str(tools_home / "bin/javac")
    assert build_java_command(jdk)[0] == str(tools_home / "bin/java")


@pytest.mark.slow
def test_source_is_compiled_on_hotplate_without_a_native_jdk(jdk, fastest_cpu, tmp_path):
    (source := tmp_path / "Main.java").write_text(
        "class Main { public static void main(String[] a) { System.out.println(6 * 7); } }"
    )
    script = """if True:
        from jvm.cli.main import main
        from jvm.host.jdk import locate
        locate._is_native_program = lambda path: False
        raise SystemExit(main())
    """
    env = {"HOTPLATE_JDK": str(jdk.home), "HOTPLATE_CACHE_DIR": str(tmp_path)}
    outcome = process.run(
        sys.executable, "-c", script, "run", "--cpu", fastest_cpu, source, env=env, timeout=600
    )
    assert outcome == ("42\n", "", 0)


def test_javac_runs_on_hotplate_without_a_native_jdk(jdk, monkeypatch):
    monkeypatch.setattr("jvm.host.jdk.locate._is_native_program", lambda _: False)
    command = build_javac_command(jdk)
    assert command[0] == sys.executable
    assert process.run(*command, "--version").stdout == f"javac {jdk.version}\n"

"""The larger modules of the library, and the effects of the process's environment. Sockets stay on loopback."""

import os
import socket
import subprocess
from pathlib import Path

import pytest

from asm.host_cpu import get_unavailable_reason
from tests.support import process

# These programs load thousands of classes. The natives that they use are tested on both CPUs in tests/programs.
FASTEST_CPU = "unicorn" if get_unavailable_reason() else "host"


@pytest.fixture
def program_args(toolchain):
    return "-cp", toolchain.compile_directory(Path(__file__).parent / "java"), "Modules"


@pytest.fixture
def start_check(toolchain, program_args):
    """Return a function that starts one check of Modules.java in a child process, with the given `streams`."""
    children = []

    def start_check(check, **streams):
        command = process.HOTPLATE, "run", "--cpu", FASTEST_CPU, *program_args, check
        env = os.environ | {"HOTPLATE_JDK": str(toolchain.jdk.home)}
        children.append(subprocess.Popen(command, env=env, **streams))
        return children[-1]

    yield start_check
    for child in children:
        with child:
            child.kill()


def test_modules_behave_as_on_hotspot(toolchain, program_args, tmp_path):
    hosts = tmp_path / "hosts"  # the bean server looks up this machine's name
    hosts.write_text("127.0.0.1 localhost\n")
    properties = f"-Djdk.net.hosts.file={hosts}", f"-Djava.util.prefs.userRoot={tmp_path}"
    checks = (
        "checkHttp",
        "checkVirtualThreads",
        "checkSelector",
        "listInterfaces",
        "checkIpv6",
        "checkBeanServer",
        "checkPreferences",
        "checkFileSystems",
        "checkRemoteCall",
        "checkSmallModules",
        "checkSharedArena",
    )
    outcome = toolchain.assert_like_java(FASTEST_CPU, *properties, *program_args, *checks)
    assert outcome.stdout.startswith("201 HELLO\n201\n45\n")
    assert outcome.exit_code == 0


def test_poll_selector_and_ipv4_stack_behave_as_on_hotspot(toolchain, program_args):
    provider = "-Djava.nio.channels.spi.SelectorProvider=sun.nio.ch.PollSelectorProvider"
    args = (
        provider,
        "-Djava.net.preferIPv4Stack=true",
        *program_args,
        "checkSelector",
        "listInterfaces",
        "checkIpv6",
    )
    assert "PollSelectorImpl" in toolchain.assert_like_java(FASTEST_CPU, *args).stdout


@pytest.mark.parametrize("ctype_locale", ["", "C"])
def test_program_and_its_children_inherit_the_original_environment(toolchain, program_args, ctype_locale):
    env = {"LC_ALL": "", "LANG": "C", "LC_CTYPE": ctype_locale, "GREETING": "a=b"}
    outcome = toolchain.hotplate(FASTEST_CPU, *program_args, "printEnvironment", env=env)
    process.assert_same(
        outcome, process.run(toolchain.jdk.get_tool_path("java"), *program_args, "printEnvironment", env=env)
    )
    assert outcome.stdout.startswith(f"{ctype_locale} a=b\n")


def test_standard_input_can_be_a_socket(start_check):
    parent_socket, child_socket = socket.socketpair()
    with parent_socket, child_socket:
        assert start_check("writeToInheritedChannel", stdin=child_socket).wait(60) == 0
        assert parent_socket.recv(100) == b"inherited"


def test_closed_stdout_pipe_causes_no_error_output(start_check):
    child = start_check("printUntilError", stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert child.stdout.readline() == b"line\n"
    child.stdout.close()
    assert (child.wait(60), child.stderr.read()) == (0, b"")


def test_output_is_complete_and_ordered_at_exit(start_check):
    child = start_check("printAndExit", stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    expected = "".join(f"{number}\n" for number in range(2000)) + "x" * 200_000 + "hook"
    assert (child.communicate(timeout=60)[0].decode(), child.returncode) == (expected, 4)


def test_unsupported_features_throw_descriptive_errors(toolchain, program_args, tmp_path):
    library = tmp_path.resolve() / "libany.so"
    library.touch()
    outcome = toolchain.hotplate(FASTEST_CPU, f"-Dlibrary={library}", *program_args, "useUnsupportedFeatures")
    assert outcome.stdout.splitlines() == [
        f"java.lang.UnsatisfiedLinkError: {library}: Hotplate cannot load JNI libraries",
        "java.lang.UnsupportedOperationException: Platform does not support native linker",
        "java.lang.UnsupportedOperationException: Hotplate does not support the foreign-function API",
        *["java.lang.UnsatisfiedLinkError: Hotplate does not support AWT, Swing or Java 2D"] * 2,
    ]

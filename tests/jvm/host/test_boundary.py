"""The rules of the host boundary that the import contracts cannot check."""

import ast
import errno
import importlib
import os
import platform
import select
import signal
import socket
import stat
import sys
from pathlib import Path

import pytest

import jvm
from tests.support.process import run

EXEMPT_PACKAGES = {"host", "cli", "debugger", "inspect", "template_checker", "web", "terminal"}
FORBIDDEN_NAMES = {"open", "print", "input", "libc"}
FORBIDDEN_ATTRIBUTES = {
    "read_text",
    "write_text",
    "read_bytes",
    "write_bytes",
    "is_file",
    "is_dir",
    "stat",
    "libc",
}


def test_core_uses_no_built_in_or_path_io():
    root = Path(jvm.__file__).parent
    violations = [
        f"{path}:{node.lineno}"
        for path in root.rglob("*.py")
        if path.relative_to(root).parts[0] not in EXEMPT_PACKAGES
        for node in ast.walk(ast.parse(path.read_bytes()))
        if (isinstance(node, ast.Name) and node.id in FORBIDDEN_NAMES)
        or (isinstance(node, ast.Attribute) and node.attr in FORBIDDEN_ATTRIBUTES)
    ]
    assert violations == []


@pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="compares with x86-64 Linux"
)
@pytest.mark.parametrize("topic", ["errno", "flags", "attributes", "signals", "socket_addresses", "sockets"])
def test_constants_are_those_of_linux(topic):
    system_constants = {
        name: value
        for module in (errno, os, select, signal, socket, stat)
        for name, value in vars(module).items()
    }
    constants = {
        name: value[1] if isinstance(value, tuple) else value  # a socket option is a level and a number
        for name, value in vars(importlib.import_module(f"jvm.host.{topic}")).items()
        if name.isupper() and name in system_constants
    }
    assert constants
    assert constants == {name: system_constants[name] for name in constants}


def test_hello_world_imports_only_the_topics_that_it_uses(toolchain, fastest_cpu):
    classes = toolchain.compile_source(
        'class Main { public static void main(String[] a) { System.out.println("hi"); } }'
    )
    script = f"""if True:
        import sys
        from jvm.jdk.launcher import launch
        from jvm.options import Program, VmOptions
        from jvm.vm import VM
        options = VmOptions(cpu={fastest_cpu!r}, properties={{"java.class.path": {str(classes)!r}}})
        launch(VM(options, archive_module=""), Program("Main"))
        print(*sys.modules)
    """
    outcome = run(sys.executable, "-c", script)
    assert outcome.stdout.startswith("hi\n"), outcome.stderr
    unused_topics = "network", "polling", "processes", "sockets", "tasks", "watches"
    unused_modules = {
        f"{package}.{topic}"
        for package in ("jvm.host", "jvm.host.posix", "jvm.host.linux")
        for topic in unused_topics
    }
    assert not {*unused_modules, "jvm.host.interface", "socket", "subprocess"} & set(outcome.stdout.split())

"""Compile Java and run it on HotSpot and on Hotplate. Compilations and HotSpot's outcomes are cached per test run."""

import fcntl
import hashlib
import json
import re
import shutil
import textwrap

import pytest

from jvm.cli.jdk_tools import build_javac_command
from tests.support import process

# Makes javac concatenate strings with StringBuilder instead of invokedynamic.
NO_INDY = "-XDstringConcat=inline"


class Toolchain:
    def __init__(self, jdk, directory):
        self.jdk = jdk
        self._directory = directory
        directory.mkdir(exist_ok=True)

    def get_cached_directory(self, key, populate):
        """Return the directory for `key`. The first worker to ask creates it and calls `populate(directory)`."""
        directory = self._directory / hashlib.sha256(repr(key).encode()).hexdigest()[:16]
        done_marker = directory.with_suffix(".done")
        with directory.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not done_marker.exists():
                shutil.rmtree(directory, ignore_errors=True)  # left by a failed attempt
                directory.mkdir()
                populate(directory)
                done_marker.touch()
        return directory

    def compile_directory(self, sources, *flags):
        """Compile all .java files under `sources` in one javac call, and return the class path."""
        files = sorted(sources.rglob("*.java"))
        return self.get_cached_directory(
            ("directory", sources, flags), lambda classes: self._run_javac(classes, files, flags)
        )

    def compile_source(self, source, *flags):
        """Compile the compilation unit whose text is `source`, and return the class path."""
        name = _get_file_name(source)

        def populate(classes):
            file = classes / name
            file.write_text(source, encoding="utf-8")
            self._run_javac(classes, [file], flags)

        return self.get_cached_directory(("source", source, flags), populate)

    def java(self, *args, stdin=""):
        """Return the Outcome of real `java` with `args`.

        It is cached by `args` and `stdin`, so the classes must not change.
        """

        def populate(directory):
            outcome = process.run(self.jdk.get_tool_path("java"), *args, stdin=stdin)
            (directory / "outcome.json").write_text(json.dumps(outcome))

        directory = self.get_cached_directory(("java", [str(arg) for arg in args], stdin), populate)
        return process.Outcome(*json.loads((directory / "outcome.json").read_text()))

    def hotplate(self, cpu, *args, env=None, **options):
        """Return the Outcome of `hotplate run` on `cpu` with `args`. `options` are those of `process.run`."""
        env = {"HOTPLATE_JDK": str(self.jdk.home)} | (env or {})
        return process.hotplate("run", "--cpu", cpu, *args, env=env, **options)

    def assert_like_java(self, cpu, *args, stdin="", timeout=process.TIMEOUT):
        """Run both VMs with `args`, assert the same stdout and exit code, and return Hotplate's Outcome."""
        expected = self.java(*args, stdin=stdin)
        actual = self.hotplate(cpu, *args, stdin=stdin, timeout=timeout)
        process.assert_same(actual, expected)
        return actual

    def _run_javac(self, classes, files, flags):
        outcome = process.run(*build_javac_command(self.jdk), "-d", classes, *flags, *files)
        if outcome.exit_code:
            pytest.fail(f"javac failed:\n{outcome.stderr}", pytrace=False)


def _get_file_name(source):
    """Return the file name that javac requires for `source`: that of its public top-level type."""
    declaration = r"^(public )?(?:(?:final|abstract|sealed) )*(?:class|interface|enum|record) (\w+)"
    types = re.findall(declaration, textwrap.dedent(source), re.MULTILINE)
    names = [name for public, name in types if public] or [name for _, name in types] or ["Main"]
    return f"{names[0]}.java"

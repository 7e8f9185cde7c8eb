"""`hotplate doctor`, `--version`, completion, and a start on Windows."""

import re
import sys
import tomllib
from pathlib import Path

import pytest

from jvm.cli import doctor
from tests.support.process import HOTPLATE, hotplate, run

ROOT = Path(__file__).parents[3]


def test_version_is_the_project_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert hotplate("--version") == (f"hotplate {version}\n", "", 0)


def test_doctor_runs_a_class():
    outcome = hotplate("doctor")
    assert (outcome.stderr, outcome.exit_code) == ("", 0)
    assert re.search("^ok +Run, unicorn", outcome.stdout, re.MULTILINE) and "hotplate debug" in outcome.stdout


def test_doctor_reports_each_problem_with_its_remedy(capsys, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("HOTPLATE_CACHE_DIR", str(tmp_path / "file/cache"))
    monkeypatch.setattr("jvm.cli.doctor.read_memory_limits", lambda: (300 << 20, None, None))
    monkeypatch.setattr("jvm.cli.doctor.get_unavailable_reason", lambda: "no x86-64")
    assert doctor.main(["--jdk", str(tmp_path)]) == 1
    output = capsys.readouterr().out
    for pattern in (
        "FAILED +JDK .*not a Java home; point it at",
        "note +Memory .*raise the limit of ulimit -v",
        "note +Cache .*set HOTPLATE_CACHE_DIR",
        "note +Host CPU .*everything else works",
        "skipped +Run, unicorn",
    ):
        assert re.search(pattern, output)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("hotplate doc", ["doctor"]),
        ("hotplate lifecycle --cpu ", ["unicorn", "host"]),
        ("hotplate run -Xin", ["-Xint"]),
        ("hotplate run examples/Acc", ["examples/Account.java"]),
        ("hotplate dump fast_igetf", ["fast_igetfield"]),
        ("hotplate jdk in", ["install"]),
    ],
)
def test_bash_completes(line, expected):
    script = """eval "$(hotplate completion bash)"; COMP_LINE=$1 COMP_POINT=${#1}
        _python_argcomplete hotplate; echo "${COMPREPLY[@]}" """
    outcome = run("bash", "-c", f'PATH="{HOTPLATE.parent}:$PATH"; {script}', "bash", line, cwd=ROOT)
    assert outcome.stdout.split() == expected


# The engines are imported first, since they choose their library's file by the platform.
ON_WINDOWS = """
import argparse, ctypes, mmap, os, shutil, signal, subprocess, sys, capstone, keystone
for name in "fcntl grp pty pwd readline resource syslog termios tty _posixsubprocess".split():
    sys.modules[name] = None
for module, names in {
    os: "fork geteuid getuid sysconf uname O_NOFOLLOW O_NONBLOCK O_CLOEXEC sched_getaffinity",
    mmap: "MAP_PRIVATE MAP_SHARED MAP_ANONYMOUS MAP_NORESERVE PROT_READ PROT_WRITE PROT_EXEC",
    signal: "SIGBUS SIGHUP SIGKILL SIGPIPE SIGQUIT SIGTRAP pthread_kill",
    ctypes: "CDLL",
}.items():
    for name in names.split():
        vars(module).pop(name, None)
sys.platform = "win32"
from jvm.cli.main import main
sys.exit(main())
"""


@pytest.mark.parametrize(
    ("arguments", "expected"), [(("dump", "iadd"), "%eax"), (("javap", "java.lang.Runnable"), "void run()")]
)
def test_dump_and_javap_need_nothing_that_windows_lacks(jdk, arguments, expected):
    outcome = run(sys.executable, "-c", ON_WINDOWS, *arguments, env={"HOTPLATE_JDK": str(jdk.home)})
    assert (outcome.stderr, outcome.exit_code) == ("", 0) and expected in outcome.stdout


@pytest.mark.parametrize("command", ["run", "doctor", "javap"])
def test_a_start_on_windows_points_to_wsl_in_one_line(command):
    outcome = run(sys.executable, "-c", ON_WINDOWS, command, "Main.java")
    assert outcome.exit_code == 1 and re.fullmatch("Error: on Windows, .*WSL.*\n", outcome.stderr)

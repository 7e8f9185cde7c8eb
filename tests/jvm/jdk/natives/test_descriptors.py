"""File descriptors: their reuse, their limit, locks on them, and closed standard streams."""

import os
import resource
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from jvm.jdk.launcher import launch
from jvm.options import Program
from tests.support import process
from tests.support.in_process import create_test_vm

ALL_STREAMS_CLOSED = "Bad file descriptor\ntrue\ntrue\n"


@pytest.fixture(scope="module")
def classes(toolchain):
    return toolchain.compile_directory(Path(__file__).parent / "java")


@pytest.fixture
def run_checks(jdk, classes, fastest_cpu, tmp_path):
    """Return a function that runs `checks` as "$@" of a shell `script`, and returns their output lines."""
    os.mkfifo(tmp_path / "fifo")

    def run(*checks, script='"$@"', cpu=fastest_cpu):
        vm_command = (
            (jdk.get_tool_path("java"),)
            if cpu is None
            else (process.HOTPLATE, "run", "--jdk", jdk.home, "--cpu", cpu)
        )
        outcome = process.run(
            "sh", "-c", script, "sh", *vm_command, "-cp", classes, "Descriptors", *checks, cwd=tmp_path
        )
        assert (outcome.exit_code, outcome.stderr) == (0, "")
        return outcome.stdout.splitlines()

    return run


@pytest.mark.one_cpu
def test_blocked_operation_keeps_its_file_when_the_stream_is_closed(run_checks, cpu):
    assert run_checks("closeWhileWriting", "closeWhileReading", cpu=cpu) == ["written 5", "R 5", "0"]


def test_transfers_mappings_and_soft_limit_match_hotspot(run_checks):
    checks, script = ("transferWithinFile", "growMapping", "openManyFiles"), 'ulimit -Sn 100; "$@"'
    lines = run_checks(*checks, script=script)
    assert lines == run_checks(*checks, script=script, cpu=None)
    assert (lines[0], *lines[-2:]) == ("4 12 CCCCBBBBCCCC", "2000", "300")


def test_vm_continues_after_descriptors_are_exhausted(run_checks):
    lines = run_checks("exhaustDescriptors", script='ulimit -n 100; "$@"')
    assert lines == ["caught /dev/null (Too many open files)"]


def test_file_lock_deadlock_is_reported(run_checks):
    with ThreadPoolExecutor(2) as pool:
        outputs = sorted(pool.map(run_checks, ("lock0", "lock1")))
    assert outputs == [["Resource deadlock avoided"], ["locked"]]


def test_closed_standard_streams_fail_for_the_program(run_checks, tmp_path):
    run_checks("useStandardStreams", script='"$@" <&- >&- 2>&-')
    assert (tmp_path / "report").read_text() == ALL_STREAMS_CLOSED


def test_python_api_does_not_reuse_closed_standard_descriptors(jdk, classes, fastest_cpu, tmp_path):
    script = """
import os, sys, hotplate
os.closerange(0, 3)
with hotplate.debug(*sys.argv[1:]) as session:
    assert all(os.path.samestat(os.fstat(fd), os.stat(os.devnull)) for fd in range(3))
    while session.resume().exit_status is None:
        pass
"""
    arguments = "--jdk", jdk.home, "--cpu", fastest_cpu, "-cp", classes, "Descriptors", "useStandardStreams"
    assert process.run(sys.executable, "-c", script, *arguments, cwd=tmp_path).exit_code == 0
    assert (tmp_path / "report").read_text() == ALL_STREAMS_CLOSED


def test_closing_a_vm_closes_its_descriptors_and_restores_the_limit(jdk, classes, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    # Another VM in this process would keep the limit raised.
    monkeypatch.setattr("jvm.host.posix.descriptors.PosixDescriptors._limit_users", set())
    monkeypatch.setattr("jvm.host.posix.descriptors.PosixDescriptors._original_limits", None)
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit - 1, hard_limit))
    try:
        fds_before = set(os.listdir("/proc/self/fd"))
        with create_test_vm(jdk, classes, archive_module="") as vm:
            assert launch(vm, Program("Descriptors", ("leaveOpen",))) == 0
            assert len(os.listdir("/proc/self/fd")) > len(fds_before) + 12
        assert set(os.listdir("/proc/self/fd")) <= fds_before
        assert resource.getrlimit(resource.RLIMIT_NOFILE) == (hard_limit - 1, hard_limit)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft_limit, hard_limit))

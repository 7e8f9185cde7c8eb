"""Each VM can have its own standard streams."""

import os
from contextlib import ExitStack, closing

import pytest

from jvm.host.factory import create_host
from jvm.host.flags import POLLIN
from jvm.jdk.launcher import launch
from jvm.options import Program, VmOptions
from jvm.vm import VM

PROGRAM = """
public class Main {
    public static void main(String[] args) throws Exception {
        String input = new String(System.in.readAllBytes());
        System.out.println("out ".concat(input));
        System.err.println("err ".concat(input));
        new ProcessBuilder("echo", "child", input).inheritIO().start().waitFor();
        System.out.close();
    }
}
"""


def test_two_vms_use_separate_streams(toolchain, tmp_path, capfd):
    properties = {"java.class.path": str(toolchain.compile_source(PROGRAM))}
    with ExitStack() as stack:
        vms = {}
        for name in "first", "second":
            (tmp_path / f"{name}.in").write_text(name)
            with (
                open(tmp_path / f"{name}.in") as stdin,
                open(tmp_path / f"{name}.out", "w") as stdout,
                open(tmp_path / f"{name}.err", "w") as stderr,
            ):
                host = create_host(stdin=stdin.fileno(), stdout=stdout.fileno(), stderr=stderr.fileno())
            options = VmOptions(properties=properties)
            vms[name] = stack.enter_context(VM(options, host, archive_module=""))
        for name, vm in vms.items():
            vm.write(1, f"vm {name}\n")
            assert launch(vm, Program("Main")) == 0
    for name in vms:
        assert (tmp_path / f"{name}.out").read_text() == f"vm {name}\nout {name}\nchild {name}\n"
        assert (tmp_path / f"{name}.err").read_text() == f"err {name}\n"
    os.write(1, b"still open")
    assert capfd.readouterr() == ("still open", "")


def test_event_queue_reports_a_replaced_stream_by_its_standard_number():
    read_fd, write_fd = os.pipe()
    with (
        open(read_fd),
        open(write_fd, "wb", buffering=0) as writer,
        closing(create_host(stdin=read_fd)) as host,
    ):
        host.events.set_interest(0, POLLIN)
        assert host.events.wait(0) == ()
        writer.write(b"input")
        assert host.events.wait(0) == ((0, POLLIN),)


def test_closing_the_host_closes_its_streams():
    read_fd, write_fd = os.pipe()
    with open(write_fd, "wb"), closing(create_host(stdout=write_fd)) as host:
        host.streams.write_fully(1, b"output")
    with open(read_fd, "rb") as reader:
        assert reader.read() == b"output"
    with pytest.raises(OSError, match="Bad file descriptor"):
        host.streams.write_fully(1, b"after close")

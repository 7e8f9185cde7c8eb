"""The debugger does not change the run that it observes."""

import hashlib
from dataclasses import replace

import pytest

import hotplate
from jvm.cli.debuggee import SESSION_OPTIONS
from jvm.cli.java_options import parse_command_line
from jvm.cli.vm_factory import create_vm
from jvm.debugger.call import Call
from jvm.jdk.launcher import launch
from jvm.optimizations import Tool
from templates.address_map import METASPACE

CALL = "Tour.race()"
INSPECTION_COMMANDS = [
    "bt",
    "threads",
    "print order",
    "heap",
    "method Tour.work",
    "method Thread.stop",
    "frame",
]


def read_final_state(vm, capfd):
    regions = [*vm.collected_heap.list_used_regions(), METASPACE._replace(end=vm.metaspace.top)]
    digests = {
        each: hashlib.sha256(vm.memory.read(each.start, each.end - each.start)).hexdigest()
        for each in regions
    }
    return {
        "output": capfd.readouterr().out,
        "collections": vm.collected_heap.collector.count,
        "memory": digests,
    }


@pytest.mark.slow_when(cpu="host")
def test_watching_changes_nothing(open_session, tour_options, cpu, find_line, capfd):
    """The output, which shows hashes and thread order, and every byte of the heap and metaspace are the same."""
    options = "--cpu", cpu, "-Xmn1m"
    command = parse_command_line([*tour_options, *options, "Tour"], SESSION_OPTIONS)
    # The plain run has no debugger attached, but the same optimizations are enabled in it.
    with create_vm(replace(command.options, use_compiler=False), (Tool.DEBUGGER,)) as vm:
        assert launch(vm, command.program, Call(CALL).run) == 0
        assert vm.probes.controller is None
        expected = read_final_state(vm, capfd)
    assert expected["output"].count("b") > 2 and expected["collections"] > 5

    with open_session(*options, call=CALL) as session:
        session.break_at(f"Tour.java:{find_line('one round')}")
        session.catch()
        thread_names = set()
        while session.resume().exit_status is None:
            thread_names.add(session.snapshot.thread)
            session.step_instruction(40)
            session.step_bytecode(25)
            for line in INSPECTION_COMMANDS:
                hotplate.command(session, line)
            for variable in session.list_locals(session.snapshot.frame.id):
                if variable.object_id:
                    session.list_fields(variable.object_id)
        assert thread_names == {'"worker a"', '"worker b"'}
        assert read_final_state(session.vm, capfd) == expected

"""The debuggee's processes: interrupts, crashes, and that none outlives the debugger."""

import os
import select
import signal
import subprocess
import sys
import threading

import pytest

import hotplate
from jvm.debugger.history.checkpoints import MAX_CHECKPOINT_COUNT

SCRIPT = """
import sys, hotplate
session = hotplate.debug(*sys.argv[1:], call="Past.spin()")
session.goto("3000000")
session.reverse_step_bytecode()
print(session.get_history_status().checkpoint_count, flush=True)
session.resume()
"""


def test_no_process_outlives_a_killed_debugger(past_options, fastest_cpu):
    """Every process of the debuggee has the standard output, so its end shows that all have exited."""
    command = [sys.executable, "-c", SCRIPT, *past_options, "--cpu", fastest_cpu]
    with subprocess.Popen(command, stdout=subprocess.PIPE, bufsize=0) as debugger:
        assert 1 < int(debugger.stdout.readline()) <= MAX_CHECKPOINT_COUNT
        debugger.kill()
        assert select.select([debugger.stdout], [], [], 120)[0] and debugger.stdout.read() == b""


def test_interrupt_trace_restart_and_crash_reach_the_front_end(open_past):
    session = open_past("spin()")
    breakpoint = session.break_at("Past.spin:putstatic")
    assert session.run().frame.local("none") is None and breakpoint.hits == 1
    assert [each.frame.bytecode.mnemonic for each in session.trace()][-2:] == ["iadd", "putstatic"]
    session.back()
    session.run()
    assert (breakpoint.hits, session.evaluate_variable("total").value) == (3, 0)
    assert list(session.breakpoints) == [breakpoint]

    session.delete()
    threading.Timer(0.1, session.interrupt).start()
    assert session.resume().events == (hotplate.Interrupted(is_idle=False),)
    assert session.step_bytecode().events == ()
    session.interrupt()
    assert session.resume().events == (hotplate.Interrupted(is_idle=False),)

    os.kill(session.call(lambda _: os.getpid()), signal.SIGKILL)
    with pytest.raises(hotplate.VmFault, match="crashed or has been killed"):
        session.step_bytecode()
    with pytest.raises(hotplate.DebuggerError, match="closed"):
        session.step_bytecode()


@pytest.mark.slow
def test_full_log_starts_the_history_anew(open_past):
    def set_log_limit(size):
        session.call(lambda _: setattr(sys.modules["jvm.debugger.history.timeline"], "MAX_LOG_SIZE", size))

    session = open_past("spin()")
    set_log_limit(0)
    while session.get_history_status().start.tick < 100_000:
        session.goto(hotplate.Moment(session.get_moment().tick + 1_000_000))
    set_log_limit(1 << 30)
    session.step_bytecode(9)
    total = session.evaluate_variable("total").value
    with pytest.raises(hotplate.DebuggerError, match="history starts at"):
        session.goto("0")
    assert session.find_origin("total").events[0].new_value.value == total
    assert session.reverse_resume().events == (hotplate.StartReached(),)
    assert 0 < session.evaluate_variable("total").value < total

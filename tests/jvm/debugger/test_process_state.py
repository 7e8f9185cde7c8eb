"""Closing a session leaves the Python process as it was."""

import os
import subprocess
import sys

SCRIPT = """
import locale, os, resource, signal, sys, threading
import hotplate

def read_state():
    wakeup_fd = signal.set_wakeup_fd(-1)
    signal.set_wakeup_fd(wakeup_fd)
    paths = [f"/proc/self/fd/{fd}" for fd in os.listdir("/proc/self/fd")]
    return {
        "locale": locale.setlocale(locale.LC_ALL),
        "environment": dict(os.environ),
        "recursion limit": sys.getrecursionlimit(),
        "handlers": {number: signal.getsignal(number) for number in signal.valid_signals()},
        "ignored signals": [line for line in open("/proc/self/status") if line.startswith("SigIgn")],
        "wakeup descriptor": wakeup_fd,
        "open file limit": resource.getrlimit(resource.RLIMIT_NOFILE),
        "descriptors": {path: os.readlink(path) for path in paths if os.path.exists(path)},
        "threads": threading.active_count(),
    }

def check_state(expected):
    differences = {key: (expected[key], value) for key, value in read_state().items() if value != expected[key]}
    assert not differences, differences

fastest_cpu, *options = sys.argv[1:]
resource.setrlimit(resource.RLIMIT_NOFILE, (500, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
expected = read_state()
call = 'Scopes.changeProcess("/dev/zero")'
sessions = [hotplate.debug("--cpu", cpu, *options, call=call, record=False) for cpu in (fastest_cpu, "unicorn")]
for session in sessions:
    session.break_at("FileInputStream.close")  # its screen opens the JDK's sources
    assert session.run().frame
    session.delete()
    assert session.resume().exit_status == 0

signal.signal(signal.SIGTERM, handler := lambda *_: None)  # what the embedding program sets meanwhile stays
expected["handlers"][signal.SIGTERM] = handler
sessions[0].close()
assert sys.getrecursionlimit() > expected["recursion limit"]  # the second session still needs it
sessions[1].close()
check_state(expected)
print("restored")
"""


def test_sessions_closed_in_the_order_of_opening_restore_the_process(scopes_options, fastest_cpu):
    """Without locale variables, Python sets LC_CTYPE, which the VM has to take back for the program."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("LC_", "LANG"))}
    command = [sys.executable, "-c", SCRIPT, fastest_cpu, *scopes_options]
    outcome = subprocess.run(command, env=environment, input="", capture_output=True, text=True, timeout=300)
    assert (outcome.stdout, outcome.stderr) == ("restored\n", "")

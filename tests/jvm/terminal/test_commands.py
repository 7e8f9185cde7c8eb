"""The command line: scripts, bad input, a terminal, and `hotplate trace`."""

import os
import pty
import re
import select
import signal
import subprocess
import time
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from prompt_toolkit.document import Document

import hotplate
from asm.listing_text import format_plain_text
from jvm.terminal.commands.registry import COMMANDS
from jvm.terminal.prompt import CommandCompleter
from jvm.terminal.shell import Shell
from jvm.terminal.views import format_frame
from tests.support import process


@pytest.fixture(scope="module")
def stopped_session(tour_options):
    """A session that is stopped before the putfield of the second iteration in Tour.fields."""
    with hotplate.debug(*tour_options, "Tour") as session:
        session.break_at("Tour.fields:putfield")
        session.run()
        session.resume()
        yield session


@pytest.mark.parametrize(
    ("command", "pattern"),
    [
        ("print square", r"header +mark +0x1: unlocked.*\n.*\n +12 +int +side +0\n"),
        ("p square.side + 1", r"= 1\n"),
        ("p Square.TABLE.length", r"= 2\n"),
        ("p counter", r"counter = 0\n"),
        ("p java.lang.Integer.MIN_VALUE", r"= -2147483648\n"),
        ("p _active_table[vtos][178]", r"= 0x\w+, getstatic: vtos entry\n"),
        ("p _normal_table[itos][iadd]", r"iadd: itos entry\n"),
        ("p CacheEntry.f1", r"^CacheEntry.f1 = 8 \(the field's offset; 8 bytes: .+\)\n$"),
        ("p Klass.vtable", r"the field's offset; any number of elements of 8 bytes: "),
        ("p String.hash", r"= \d+ \(the field's offset; 4 bytes: int hash in each java.lang.String\)\n$"),
        ("p $eax", r"= 1\n"),
        ("whatis $r13 + 1", r"Tour.fields@\d+ \(metaspace\)"),
        ("whatis square + 12", r"side in Tour\$Square@0x\w+ \(eden\)"),
        ("whatis _active_table[vtos] + 8", r"_active_table\[vtos\]\[1\]"),
        ("whatis $r15 + 8", r'pending_exception of JavaThread "main"'),
        ("whatis 7", r"the number 7"),
        ("x/3b $r13", r"^0x\w+:  d9 \w\w 00  Tour.fields@\d+\n$"),
        ("x/g $rbp-24", r"Method Tour.fields\n"),
        ("x/2i $rip", r"^=> 0x.*\n   0x.*\n$"),
        ("regs", r"rax = 1, the cached top of stack.*\n(.*\n)* +r13 = Tour.fields@"),
        (
            "frame",
            r"local 0 square(.*\n)+.*rbp-24 +method .* Method Tour.fields\n(.*\n)+rax +cached +operand 1",
        ),
        ("bt", r"=> #0 +Tour.fields@.*\n +#1 +Tour.main@\d+ \(Tour.java:\d+\) +invokestatic"),
        ("threads", r'=> +1 +"main" +running +Tour.fields@(.*\n)+.*"Signal Dispatcher" +waiting, daemon'),
        ("disas", r"^fast_iputfield: (.*\n)+=> 0x"),
        ("cpcache Square 0", r"\[0\] at 0x"),
        ("itable Square", r"Tour\$Square.area"),
        ("help iadd", r"JVMS +6.5 iadd"),
        ("help break", r"break linked Account"),
        ("info break", r"1 +breakpoint +Tour.fields:putfield +2 hits"),
    ],
)
def test_inspection_commands_print_expected_output(stopped_session, command, pattern):
    assert re.search(pattern, output := hotplate.command(stopped_session, command)), output


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("stpei", "did you mean stepi?"),
        ("print sqare", "did you mean square?"),
        ("print square.sid", "did you mean side?"),
        ("print Square.TABLE[2]", "out of bounds for length 2"),
        ("x/8b 0", "cannot read 0x0"),
        ("x/8b 0x1000000000", "not all 8 bytes there are mapped"),
        ("x/99999b $rsp", "count can be 1 to"),
        ("klass Derived", "not loaded yet"),
        ("method Tour.fbi", "did you mean fib?"),
        ("panes regs", "did you mean registers?"),
        ("stepi -1", "expected a number"),
        ("delete 9", "no breakpoint 9"),
    ],
)
def test_errors_name_their_cause(stopped_session, command, message):
    with pytest.raises(hotplate.DebuggerError, match=re.escape(message)):
        hotplate.command(stopped_session, command)


_WORDS = [
    "Tour",
    "Square",
    "square",
    "side",
    "fields",
    "$rax",
    "$rip",
    "_active_table",
    "vtos",
    "iadd",
    "linked",
]
_WORDS += ["0", "1", "0x50001000", "9" * 30, "Tour.java", "²", "\x1b[2J", *".:@*[]()+-/$ "]


def test_no_command_line_raises_internal_error(open_session):
    session = open_session()
    session.run()
    session.step_instruction(3)
    names = sorted(name for name, command in COMMANDS.items() if command.group != "execution")

    @settings(max_examples=250, derandomize=True, database=None)
    @given(st.sampled_from(names), st.lists(st.sampled_from(_WORDS), max_size=5))
    def check(name, words):
        line = f"{name} {''.join(words)}"
        list(CommandCompleter(Shell(session)).get_completions(Document(line), None))
        with suppress(hotplate.DebuggerError):
            assert "\x1b" not in hotplate.command(session, line)
        session.delete()

    check()


def test_completion_offers_commands_members_and_settings(stopped_session):
    def complete(text):
        return [
            each.text
            for each in CommandCompleter(Shell(stopped_session)).get_completions(Document(text), None)
        ]

    assert complete("ste") == ["step", "stepb", "stepi", "stepo", "stepp"]
    assert complete("break Tour.fi") == ["Tour.fib", "Tour.fields"]
    assert complete("break Tour.fib:if_icmpg") == ["Tour.fib:if_icmpge", "Tour.fib:if_icmpgt"]
    assert complete("watch Square.s") == ["Square.side"]
    assert complete("print squ") == ["square"]
    assert complete("set library o") == ["off", "on"]


def test_back_returns_to_earlier_stops(open_session, fastest_cpu):
    shell = Shell(open_session("--cpu", fastest_cpu, record=True))
    frames = [(shell.execute(command), shell.frame)[1] for command in ("run", "stepi", "stepi", "stepb")]
    for command, frame in ("back 2", frames[1]), ("back 99", frames[0]):
        shell.execute(command)
        assert shell.frame == frame and shell.repeatable_line == command
    with pytest.raises(hotplate.DebuggerError, match="no earlier stop"):
        shell.execute("back")
    assert "before the latest" in format_plain_text(shell.execute("when"))
    shell.execute("goto end")
    assert shell.frame == frames[3]


def test_a_script_gives_the_same_plain_text_every_time(tour_options, expected_output, tmp_path):
    (script := tmp_path / "script").write_text("# a comment\nrun\nstepi 30\nprint nothing\nregs\n")
    command = [
        "debug",
        "--batch",
        "-ex",
        "break Tour.fields",
        "-x",
        script,
        "-ex",
        "continue",
        *tour_options,
        "Tour",
    ]
    first, second = process.hotplate(*command), process.hotplate(*command)
    assert first == second
    assert (first.exit_code, first.stderr) == (1, "Error: nothing here is called nothing\n")
    assert first.stdout.startswith(
        "(hotplate) break Tour.fields\nBreakpoint 1: Tour.fields\n(hotplate) run\n"
    )
    assert first.stdout.endswith(f"{expected_output}The program has ended with status 0.\n")
    assert "\x1b" not in first.stdout


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("Tour.fbi(1)", "did you mean fib?"),
        ("Tour.fib(5000000000)", "do not fit int Tour.fib(int)"),
        ("Tour.fib(n)", "cannot read the argument n"),
    ],
)
def test_invalid_call_is_reported(tour_options, call, message):
    outcome = process.hotplate("debug", "--batch", "--call", call, *tour_options)
    assert outcome.exit_code == 1 and outcome.stderr.startswith("Error: ") and message in outcome.stderr


def test_trace_prints_each_bytecode_and_instruction(tour_options):
    lines = process.hotplate(
        "trace", "--only", "Tour.fib", "--call", "Tour.fib(1)", *tour_options
    ).stdout.splitlines()
    assert [" ".join(line.split()) for line in lines if ";" not in line] == [
        'Tour.fib(I)I, thread "main"',
        "0 iload_0 [] n=1",
        "1 iconst_2 [1 in rax] n=1",
        "2 if_icmpge 9 [1, 2 in rax] n=1",
        "5 iload_0 [] n=1",
        "6 goto 22 [1 in rax] n=1",
        "22 ireturn [1] n=1",
        "Tour.fib(1) = 1. The program has ended with status 0.",
    ]
    x86 = process.hotplate("trace", "--level", "x86", "--call", "Tour.fib(1)", *tour_options).stdout
    assert re.search(r"mov +\(%r14\),%eax +rax = 1, the cached top of stack\n", x86)


def test_prompt_repeats_steps_and_handles_ctrl_c(tour_options, tmp_path):
    master_fd, terminal_fd = pty.openpty()
    environment = os.environ | {
        "TERM": "xterm",
        "XDG_STATE_HOME": str(tmp_path),
        "PROMPT_TOOLKIT_NO_CPR": "1",
    }
    command = [process.HOTPLATE, "debug", "--call", "Tour.spin()", *tour_options]
    child = subprocess.Popen(
        command, stdin=terminal_fd, stdout=terminal_fd, stderr=terminal_fd, env=environment
    )

    def expect(pattern):
        output = b""
        while not re.search(pattern, output, re.DOTALL):
            assert select.select([master_fd], [], [], 60)[0], output
            output += os.read(master_fd, 1 << 16)

    try:
        expect(rb"Tour.spin@0.*\(hotplate\)")
        os.write(master_fd, b"stepb\r")
        expect(rb"Tour.spin@3.*\(hotplate\)")
        os.write(master_fd, b"\r")  # repeats the step
        expect(rb"Tour.spin@4.*\(hotplate\)")
        os.write(master_fd, b"continue\r")
        expect(rb"continue.*\x1b\[\?2004l")  # the prompt has released the terminal
        time.sleep(0.5)
        child.send_signal(signal.SIGINT)
        expect(rb"Interrupted.*\(hotplate\)")
        os.write(master_fd, b"\x04")
        assert child.wait(60) == 0
        assert "+stepb" in (tmp_path / "hotplate" / "history").read_text()
    finally:
        child.kill()
        os.close(master_fd)
        os.close(terminal_fd)


def test_trace_separates_calls_and_explains_skipped_ones(tour_options):
    lines = process.hotplate("trace", "--only", "*Square.area", "--call", "Tour.fields()", *tour_options)
    assert lines.stdout.count("Tour$Square.area()I, thread") == 4
    x86 = process.hotplate(
        "trace", "--level", "x86", "--only", "Tour.fields", "--call", "Tour.fields()", *tour_options
    )
    assert "Skipped Tour$Square.area, which is outside --only." in x86.stdout


def test_a_script_may_have_a_byte_order_mark_and_crlf(tour_options, tmp_path):
    script = tmp_path / "script"
    script.write_text("break Tour.fib\nrun\nprint n\n", encoding="utf-8-sig", newline="\r\n")
    outcome = process.hotplate("debug", "--batch", "-x", script, *tour_options, "Tour")
    assert (outcome.exit_code, outcome.stderr) == (0, "") and outcome.stdout.endswith("n = 4\n")
    script.write_text("run\n", encoding="utf-16")
    assert (
        "UTF-16; save it as UTF-8"
        in process.hotplate("debug", "--batch", "-x", script, *tour_options, "Tour").stderr
    )


@pytest.mark.parametrize("width", [60, 100])
def test_long_notes_and_frames_wrap_between_words(stopped_session, width):
    note = (
        "The VM "
        + "; ".join(f"resolved #{n} to java.util.List.of(Ljava/lang/Object;)" for n in range(16))
        + "."
    )
    snapshot = stopped_session.snapshot._replace(notes=("An earlier note.", note))
    lines = hotplate.screen(snapshot, width=width).splitlines()
    assert max(map(len, lines)) <= width
    assert f"(1 earlier note omitted) {note}" in " ".join(" ".join(lines).split())

    wrapped, unwrapped = (format_plain_text(format_frame(snapshot.frame, each)) for each in (width, 1000))
    assert max(map(len, wrapped.splitlines())) <= width and wrapped.split() == unwrapped.split()

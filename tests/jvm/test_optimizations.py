"""The table of the optimizations that each tool turns off, and the immutability of the options."""

from dataclasses import FrozenInstanceError

import pytest

from jvm.cli.java_options import parse_command_line
from jvm.cli.sharing import can_use_archive
from jvm.cli.xx_flags import format_flag_table
from jvm.jdk.launcher import launch
from jvm.optimizations import DISABLED_BY_TOOL, OPTIMIZATION_FIELDS, Tool, disable_optimizations
from jvm.options import DIAGNOSTIC_FLAGS, LOG_TAG_SETS, Program, VmOptions
from jvm.vm import VM

DEFER, EMPTY, ACCESSOR = "DeferMethodRewriting", "UseFastEmptyMethods", "UseFastAccessorMethods"
COPY, CACHE, CLOCKS = "CopyImplicitExceptions", "CacheNativeResults", "UseFastClocks"

SOURCE = """
public class Trivial {
    int value = 7;
    int getValue() { return value; }
    static void doNothing() {}
    static void neverCalled() { System.out.println(); }
    static int divide(int divisor) {
        try { return 1 / divisor; } catch (ArithmeticException e) { return e.getStackTrace().length; }
    }
    public static void main(String[] args) {
        Trivial trivial = new Trivial();
        for (int i = 0; i < 3; i++) {
            doNothing();
            trivial.getValue();
            divide(0);
        }
    }
}
"""


def list_disabled_flags(options):
    return {flag for flag, field in OPTIMIZATION_FIELDS.items() if not getattr(options, field)}


@pytest.mark.parametrize(
    ("arguments", "tools", "expected_flags", "uses_archive"),
    [
        ("", (), set(), True),
        ("-Xlog:gc*,safepoint,module+load,class+unload -XX:+PrintCompilation", (), set(), True),
        ("-Xlog:class+load=warning", (), set(), True),
        ("-verbose:class", (), set(), False),
        ("-Xlog:class+init", (), set(), False),
        ("-XX:+PrintFieldLayout", (), set(), False),
        ("-XX:+PrintRewrites", (), {DEFER}, False),
        ("-XX:+TraceBytecodes", (), {EMPTY, ACCESSOR, COPY}, False),
        ("-XX:+CountBytecodes -XX:+UseFastEmptyMethods", (), {ACCESSOR, COPY}, False),
        ("--template iadd.py", (), {EMPTY, ACCESSOR}, False),
        ("", (Tool.PROFILER,), {EMPTY, ACCESSOR, COPY}, False),
        ("", (Tool.EVENT_LISTENER,), {DEFER, ACCESSOR, CACHE}, False),
        ("", (Tool.DEBUGGER,), {DEFER, EMPTY, ACCESSOR, COPY, CACHE, CLOCKS}, False),
        (f"-XX:+{COPY}", (Tool.DEBUGGER,), {DEFER, EMPTY, ACCESSOR, CACHE, CLOCKS}, False),
        (f"-XX:-{COPY} -XX:-OmitUnicornExitChecks", (), {COPY, "OmitUnicornExitChecks"}, True),
        (f"-XX:-{ACCESSOR}", (), {ACCESSOR}, False),  # the archive's getters have their fast entries
    ],
)
def test_tools_disable_only_their_optimizations(arguments, tools, expected_flags, uses_archive):
    options = parse_command_line(arguments.split()).options
    assert list_disabled_flags(disable_optimizations(options, tools)) == expected_flags
    assert can_use_archive(options, tools) is uses_archive


def test_table_has_every_tool_and_diagnostic_flag():
    assert {*Tool, *DIAGNOSTIC_FLAGS} <= DISABLED_BY_TOOL.keys() <= {*Tool, *DIAGNOSTIC_FLAGS, *LOG_TAG_SETS}


def test_flag_table_marks_hotplate_flags_and_derived_values():
    options = disable_optimizations(parse_command_line(["-XX:+PrintRewrites"]).options)
    rows = {row.split()[1]: " ".join(row.split()[3:]) for row in format_flag_table(options).splitlines()}
    assert rows[DEFER] == "false {Hotplate product} {ergonomic}"
    assert rows[EMPTY] == "true {product} {default}"


def test_options_are_immutable():
    properties = {"key": "value"}
    options = VmOptions(properties=properties)
    properties.clear()
    assert options.properties == {"key": "value"}
    with pytest.raises(FrozenInstanceError):
        options.cpu = "host"
    arguments = ["-Da=b", "-ea:p...", "-Xlog:gc", "-XX:+PrintRewrites", "--template", "a.py", "-showversion"]
    assert len({parse_command_line(arguments).options for _ in range(2)}) == 1  # hashable throughout


def test_listener_receives_the_events_of_an_unoptimized_run(jdk, toolchain, fastest_cpu):
    properties = {"java.class.path": str(toolchain.compile_source(SOURCE))}

    def record_events(**arguments):
        events = []
        with VM(VmOptions(jdk=str(jdk.home), cpu=fastest_cpu, properties=properties), **arguments) as vm:
            vm.events.listeners.append(lambda event: events.append((event.step, event.name, event.has_ended)))
            assert launch(vm, Program("Trivial")) == 0
            assert vm.options.properties == properties
        return events

    assert record_events() == record_events(tools=(Tool.DEBUGGER,))


@pytest.mark.parametrize("is_enabled", [True, False])
def test_flag_controls_the_patching_of_unicorn(jdk, is_enabled):
    with VM(VmOptions(jdk=str(jdk.home), omit_unicorn_exit_checks=is_enabled)) as vm:
        assert (vm.cpu.exit_checks is not None) is is_enabled

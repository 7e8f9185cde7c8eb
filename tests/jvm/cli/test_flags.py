"""A flag has the effect that it has under `java`, or else a warning or an error gives the reason."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asm.memory import M
from jvm.cli.hotspot_flags import BOOLEAN_FLAGS, VALUE_FLAGS
from jvm.cli.java_options import parse_command_line
from jvm.errors import LaunchError
from jvm.flags import FLAGS, get_flag_values
from jvm.options import LogLevel, VmOptions
from tests.support import process
from tests.support.toolchain import NO_INDY

SOURCE = """
import java.lang.ref.WeakReference;
import java.net.*;
import java.util.*;

public class Effects {
    static volatile boolean isFinalized;
    static class Finalizable { protected void finalize() { isFinalized = true; } }
    static void recurse(int depth) { if (depth == 0) throw new IllegalStateException(); recurse(depth - 1); }

    static WeakReference<Object> loadClass() throws Exception {
        URL[] path = {Effects.class.getProtectionDomain().getCodeSource().getLocation()};
        return new WeakReference<>(new URLClassLoader(path, null).loadClass("Effects"));
    }

    static void print(String name, Object value) { System.out.println(name + " " + value); }

    public static void main(String[] args) throws Exception {
        for (String check : args) switch (check) {
            case "gc" -> {
                var weak = new WeakReference<>(new Object());
                System.gc();
                print("cleared", weak.get() == null);
            }
            case "finalize" -> {
                new Finalizable();
                for (int i = 0; i < 10 && !isFinalized; i++) { System.gc(); System.runFinalization(); }
                print("finalized", isFinalized);
            }
            case "unload" -> {
                var weak = loadClass();
                System.gc();
                print("unloaded", weak.get() == null);
            }
            case "trace" -> {
                try { recurse(1500); } catch (Exception e) { print("frames", e.getStackTrace().length); }
                try { ((String) null).length(); } catch (Exception e) { print("message", e.getMessage() != null); }
            }
            case "lambda" -> ((Runnable) () -> print("depth", new Throwable().getStackTrace().length)).run();
            case "processors" -> print("processors", Runtime.getRuntime().availableProcessors());
            case "limit" -> {
                try (var limits = new Scanner(new java.io.FileInputStream("/proc/self/limits"))) {
                    limits.findWithinHorizon("Max open files", 0);
                    print("limit", limits.next());
                }
            }
            case "bean" -> {
                var bean = java.lang.management.ManagementFactory.getPlatformMXBean(
                        com.sun.management.HotSpotDiagnosticMXBean.class);
                for (String name : List.of("MaxTenuringThreshold", "UseTLAB", "MaxRAMPercentage", "OnOutOfMemoryError",
                        "ShowCodeDetailsInExceptionMessages", "ObjectAlignmentInBytes"))
                    print(name, bean.getVMOption(name).getValue() + " " + bean.getVMOption(name).getOrigin());
            }
            case "box" -> print("cached", Integer.valueOf(900) == Integer.valueOf(900));
            case "string" -> {
                var coder = String.class.getDeclaredField("coder");
                coder.setAccessible(true);
                print("coder", coder.get("a") + " " + coder.get(new String(new char[] {'a'})) + " " + "ab".hashCode());
            }
            case "signal" -> {
                try { sun.misc.Signal.handle(new sun.misc.Signal("TERM"), sun.misc.SignalHandler.SIG_IGN); }
                catch (IllegalArgumentException e) { print("refused", e.getMessage()); }
            }
            case "exhaust" -> {
                try { for (var list = new ArrayList<long[]>(); ; ) list.add(new long[100_000]); }
                catch (OutOfMemoryError e) { print("caught", e.getMessage()); }
            }
            default -> throw new AssertionError(check);
        }
    }
}
"""

# By flags: the checks to run, and a part of what `java` prints.
EFFECTS = {
    "-XX:+DisableExplicitGC -XX:MaxJavaStackTraceDepth=5 -XX:-ShowCodeDetailsInExceptionMessages "
    "-XX:+Foo -Xfoo -XX:+IgnoreUnrecognizedVMOptions -XX:ActiveProcessorCount=7 -XX:+ExitOnOutOfMemoryError": (
        "gc trace processors exhaust",
        "cleared false\nframes 5\nmessage false\nprocessors 7\nTerminating due to",
    ),
    "-XX:MaxJavaStackTraceDepth=0 -Xnoclassgc -Xrs -XX:AutoBoxCacheMax=1000 -XX:OnOutOfMemoryError=true;true": (
        "finalize trace unload signal box exhaust exhaust",
        "finalized true\nframes 1502\nmessage true\nunloaded false\nrefused Signal already used",
    ),
    "--finalization=disabled -XX:+UnlockDiagnosticVMOptions -XX:+ShowHiddenFrames -XX:-CompactStrings "
    "--add-opens=java.base/java.lang=ALL-UNNAMED": (
        "finalize lambda string unload",
        "finalized false\ndepth 3\ncoder 1 1 3105\nunloaded true\n",
    ),
    "-XX:-StackTraceInThrowable -XX:+PrintVMOptions": ("trace", "'+PrintVMOptions'\nframes 0\n"),
}


@pytest.fixture
def classes(toolchain):
    return toolchain.compile_source(SOURCE, NO_INDY)


@pytest.mark.parametrize("flags", EFFECTS)
@pytest.mark.slow_when(flags=set(list(EFFECTS)[1:]))
def test_flags_have_the_effects_that_they_have_under_java(toolchain, classes, fastest_cpu, flags):
    checks, expected_text = EFFECTS[flags]
    arguments = "-Xmx32m", "-XX:+UseSerialGC", *flags.split(), "-cp", classes, "Effects", *checks.split()
    expected = process.run(toolchain.jdk.get_tool_path("java"), *arguments)
    assert expected_text in expected.stdout
    assert toolchain.hotplate(fastest_cpu, *arguments) == expected


@pytest.mark.slow
def test_crash_on_out_of_memory_error_reports_the_stack(toolchain, classes, fastest_cpu):
    flags = "-Xmx32m", "-XX:+CrashOnOutOfMemoryError"
    stdout, stderr, exit_code = toolchain.hotplate(fastest_cpu, *flags, "-cp", classes, "Effects", "exhaust")
    assert (stdout, exit_code) == ("Aborting due to java.lang.OutOfMemoryError: Java heap space\n", 134)
    assert "Effects.main" in stderr


def test_print_flags_final_and_full_version(toolchain, fastest_cpu):
    flags = "-XX:+PrintFlagsFinal", "-XX:MaxTenuringThreshold=3", "--full-version"
    *rows, version = toolchain.hotplate(fastest_cpu, *flags).stdout.splitlines(keepends=True)
    assert version == process.run(toolchain.jdk.get_tool_path("java"), "--full-version").stdout
    columns = {row.split()[1]: row.split()[3:] for row in rows[1:]}
    assert columns["MaxTenuringThreshold"] == ["3", "{product}", "{command", "line}"]
    assert columns["UseTLAB"] == ["true", "{product}", "{default}"]


def test_every_product_flag_is_implemented_refused_or_tuning(toolchain):
    table = process.run(toolchain.jdk.get_tool_path("java"), "-XX:+PrintFlagsInitial").stdout
    names = set(re.findall(r"^ *\w+ (\w+) += .*\{(?:\w+ )*(?:product|manageable)\}", table, re.M))
    assert len(names) > 400
    assert {
        name for name in names - FLAGS.keys() - BOOLEAN_FLAGS - VALUE_FLAGS if "JVMCI" not in name
    } == set()
    assert FLAGS.keys().isdisjoint(BOOLEAN_FLAGS | VALUE_FLAGS)


def test_defaults_match_hotspot(toolchain):
    table = process.run(toolchain.jdk.get_tool_path("java"), "-XX:+PrintFlagsInitial").stdout
    expected = dict(re.findall(r"^ *\w+ (\w+) += (true|false|\d+) ", table, re.M))
    actual = {name: str(value).lower() for name, value in get_flag_values(VmOptions()).items()}
    departures = {name for name in expected.keys() & actual.keys() if expected[name] != actual[name]}
    sizes = {"MaxHeapSize", "NewSize", "MaxNewSize", "MaxRAM", "MaxMetaspaceSize", "ThreadStackSize"}
    ergonomic = {"UseSerialGC", "UseCompressedOops"}
    assert departures - sizes - ergonomic == {
        "ErrorFileToStderr",
        "DisplayVMOutputToStdout",
        "PrintHeapAtSIGBREAK",
    }


@pytest.mark.parametrize(
    ("flags", "field", "expected"),
    [
        ("-XX:MaxRAM=1g", "max_heap_size", 256 * M),
        ("-XX:MaxRAM=1g -XX:MaxRAMPercentage=75.0", "max_heap_size", 768 * M),
        ("-XX:MaxRAM=100m", "max_heap_size", 50 * M),
        ("-XX:MaxRAM=1g -Xmx0x4000000", "max_heap_size", 64 * M),
        ("-XX:MaxRAM=1g -XX:InitialRAMPercentage=12.5", "initial_heap_size", 128 * M),
        ("-XX:ThreadStackSize=4k", "thread_stack_size", 4 * M),
        ("-Xss1m -Xss0", "thread_stack_size", 2 * M),
        ("-XX:+AlwaysTenure", "max_tenuring_threshold", 0),
        ("-XX:+NeverTenure", "max_tenuring_threshold", 16),
        ("-XX:-MaxFDLimit", "max_fd_limit", False),
        ("-XX:TieredStopAtLevel=0", "use_compiler", False),
        ("-Xlog:gc -Xlog:disable", "log_outputs", {}),
    ],
)
def test_flag_sets_field(flags, field, expected):
    assert getattr(parse_command_line(flags.split()).options, field) == expected


def test_flags_are_read_from_files(tmp_path):
    (tmp_path / "options").write_text("-Xmx64m\r\n-Dkey='a b'")
    (tmp_path / "flags").write_text("# comment\n+DisableExplicitGC\n")
    options = parse_command_line(
        [f"-XX:VMOptionsFile={tmp_path}/options", f"-XX:Flags={tmp_path}/flags"]
    ).options
    assert (options.max_heap_size, options.properties["key"], options.disable_explicit_gc) == (
        64 * M,
        "a b",
        True,
    )


def test_later_log_selections_override_earlier_ones():
    words = [
        "-Xlog:gc*=debug,gc+cpu=off:stderr",
        "-Xlog:gc+heap=trace,os=warning:stderr:tg,u",
        '-Xlog::"a:b"',
    ]
    outputs = parse_command_line(words).options.log_outputs
    levels = [outputs["stderr"].levels.get(tag_set) for tag_set in ("gc", "gc,cpu", "gc,heap", "class,load")]
    assert levels == [LogLevel.DEBUG, LogLevel.OFF, LogLevel.TRACE, None]
    assert outputs["stderr"].decorators == ("uptime", "tags")
    assert set(outputs["file=a:b"].levels.values()) == {LogLevel.INFO}


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("-XX:-UseCompressedOops", "is not supported: references and class pointers are always compressed"),
        ("-XX:ObjectAlignmentInBytes=16", "aligned to 8 bytes"),
        ("-XX:hashCode=2", "xorshift"),
        ("-XX:+UseEpsilonGC", "are Serial and G1"),
        ("-XX:+AllowParallelDefineClass", "JVM specification"),
        ("-XX:MaxTenuringThreshold=17", "from 0 to 16"),
        ("-XX:MaxJavaStackTraceDepth=many", "Invalid MaxJavaStackTraceDepth"),
        ("--finalization=maybe", "must be 'disabled' or 'enabled'"),
        ("-javaagent:agent.jar", "no agents"),
        ("-Xlog:gcc", "invalid tag 'gcc'"),
        ("-Xlog:gc=loud", "invalid level 'loud'"),
        ("-Xlog:gc::color", "invalid decorator 'color'"),
        ("-Xlog:gc:a.log::size=1", "invalid output option 'size=1'"),
    ],
)
def test_option_is_refused_with_the_reason(option, message):
    with pytest.raises(LaunchError, match=re.escape(message)):
        parse_command_line([option])


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (
            "-XX:+HeapDumpOnOutOfMemoryError",
            "-XX:+HeapDumpOnOutOfMemoryError (Hotplate writes no heap dumps)",
        ),
        ("-XX:ErrorFile=error.log", "-XX:ErrorFile=error.log (a fatal error is always reported on stderr"),
        ("-XX:StartFlightRecording", "-XX:StartFlightRecording (Hotplate has no JFR"),
        ("-Xlog:exceptions,os=warning", "-Xlog:exceptions (Hotplate logs only"),
        ("-server -verbose:jni -Xbatch", "-server -Xbatch, -verbose:jni (Hotplate has no JNI)"),
    ],
)
def test_unavailable_output_gives_one_warning_with_the_reason(capsys, arguments, expected):
    options = parse_command_line(arguments.split()).options
    (warning,) = capsys.readouterr().err.splitlines()
    assert warning.startswith(f"Hotplate warning: ignoring {expected}")
    assert not options.explicit_flags


def test_unavailable_log_selection_leaves_the_others_enabled():
    options = parse_command_line(["-Xlog:exceptions,gc"]).options
    assert options.log_outputs["stdout"].levels == {"gc": LogLevel.INFO}


def test_diagnostic_bean_reports_values_and_origins_as_java_does(toolchain, classes, fastest_cpu):
    flags = (
        "-XX:MaxTenuringThreshold=3",
        "-XX:+UseTLAB",
        "-XX:MaxRAMPercentage=12.5",
        "-XX:OnOutOfMemoryError=true",
    )
    outcome = toolchain.assert_like_java(fastest_cpu, *flags, "-cp", classes, "Effects", "bean")
    assert outcome.stdout.startswith("MaxTenuringThreshold 3 VM_CREATION\n")


@pytest.mark.parametrize("flag", ["-XX:+MaxFDLimit", "-XX:-MaxFDLimit"])
def test_max_fd_limit_decides_whether_the_soft_limit_is_raised(toolchain, classes, fastest_cpu, flag):
    limited = "sh", "-c", 'ulimit -Sn 200 && ulimit -Hn 300 && exec "$@"', "sh"
    arguments = flag, "-cp", classes, "Effects", "limit"
    expected = process.run(*limited, toolchain.jdk.get_tool_path("java"), *arguments)
    assert expected.stdout == f"limit {300 if '+' in flag else 200}\n"
    assert process.run(*limited, process.HOTPLATE, "run", "--cpu", fastest_cpu, *arguments) == expected


@settings(derandomize=True, max_examples=100, database=None, deadline=None)
@given(
    st.sampled_from(["-Xlog:", "-Xmx", "-Xloggc:", *(f"-XX:{name}=" for name in FLAGS)]),
    st.lists(st.sampled_from([*'0179kgx.e-+=:,*"²', "gc", "file", "info", "9" * 30])).map("".join),
)
def test_any_value_is_accepted_or_refused_with_a_message(prefix, value):
    try:
        options = parse_command_line([prefix + value]).options
    except LaunchError as error:
        assert prefix.strip("-X:=") in str(error) or "Xlog" in str(error)
    else:
        assert options.jvm_arguments == (prefix + value,)


def test_get_caller_class_skips_hidden_frames_that_traces_show(toolchain, fastest_cpu):
    classes = toolchain.compile_source(
        """
        public class Caller {
            static void printCaller() {
                System.out.println(StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE).getCallerClass());
            }
            public static void main(String[] args) { ((Runnable) Caller::printCaller).run(); }
        }
        """
    )
    flags = "-XX:+UnlockDiagnosticVMOptions", "-XX:+ShowHiddenFrames"
    assert (
        toolchain.assert_like_java(fastest_cpu, *flags, "-cp", classes, "Caller").stdout == "class Caller\n"
    )

"""The table of the -XX flags that Hotplate implements or explains. `cli/hotspot_flags.py` lists the tuning flags.

The command line is parsed from this table, and -XX:+PrintFlagsFinal and HotSpotDiagnosticMXBean report from it.
"""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple

from asm.memory import G, K, M
from jvm.optimizations import OPTIMIZATION_FIELDS
from jvm.options import (
    DIAGNOSTIC_FLAGS,
    MAX_HEAP_SIZE,
    MAX_REGION_SIZE,
    MAX_STACK_SIZE,
    MIN_HEAP_SIZE,
    MIN_STACK_SIZE,
    VmOptions,
)
from templates.layouts.objects import OBJECT_ALIGNMENT, Mark
from templates.strategies import Barrier

type FlagValue = bool | int | float | str

_MAX_INT, _MAX_SIZE = (1 << 31) - 1, (1 << 63) - 1
DEFAULT_OPTIONS = VmOptions()


class FlagOrigin(Enum):
    """The names are those of the library's VMOption.Origin, and the values those of -XX:+PrintFlagsFinal."""

    DEFAULT = "default"
    VM_CREATION = "command line"
    ERGONOMIC = "ergonomic"


class Setting(NamedTuple):
    """A flag that sets a field of VmOptions. The type of the field's default is the flag's type."""

    field: str
    minimum: float = 0
    maximum: float = _MAX_SIZE
    noun: str = ""  # what error messages call the value
    unit: int = 1  # how many of the field's units one of the flag's is


class Constant(NamedTuple):
    """A flag of which Hotplate implements only `value`. `reason` explains that to a user who asks for another."""

    value: FlagValue
    reason: str
    is_refused: (
        bool  # another value would change what the program sees; otherwise it is ignored with a warning
    )


class Diagnostic(NamedTuple):
    """A boolean flag that adds its own name to VmOptions.diagnostics."""


def _refuse(reason: str, **values: FlagValue) -> dict[str, Constant]:
    return {name: Constant(value, reason, is_refused=True) for name, value in values.items()}


def _ignore(reason: str, **values: FlagValue) -> dict[str, Constant]:
    return {name: Constant(value, reason, is_refused=False) for name, value in values.items()}


FLAGS: dict[str, Setting | Constant | Diagnostic] = {
    # Sizes
    "MaxHeapSize": Setting("max_heap_size", MIN_HEAP_SIZE, MAX_HEAP_SIZE, "maximum heap size"),
    "InitialHeapSize": Setting("initial_heap_size", 1 * M, MAX_HEAP_SIZE, "initial heap size"),
    "NewSize": Setting("young_size", 64 * K, MAX_HEAP_SIZE, "initial young generation size"),
    "MaxNewSize": Setting("max_young_size", 64 * K, MAX_HEAP_SIZE, "maximum young generation size"),
    "NewRatio": Setting("new_ratio", 1, _MAX_INT),
    "SurvivorRatio": Setting("survivor_ratio", 1, _MAX_INT),
    "MaxRAM": Setting("max_ram", MIN_HEAP_SIZE),
    "MaxRAMPercentage": Setting("max_ram_percentage", 0, 100),
    "MinRAMPercentage": Setting("min_ram_percentage", 0, 100),
    "InitialRAMPercentage": Setting("initial_ram_percentage", 0, 100),
    "MaxMetaspaceSize": Setting("max_metaspace_size", 1 * M, 1024 * G, "maximum metaspace size"),
    "MaxDirectMemorySize": Setting("max_direct_memory_size", noun="direct memory size"),
    "ThreadStackSize": Setting("thread_stack_size", MIN_STACK_SIZE, MAX_STACK_SIZE, "thread stack size", K),
    # Allocation and collection
    "UseSerialGC": Setting("use_serial_gc"),
    "UseG1GC": Setting("use_g1_gc"),
    "G1HeapRegionSize": Setting("g1_heap_region_size", 0, MAX_REGION_SIZE, "region size"),
    "InitiatingHeapOccupancyPercent": Setting("initiating_heap_occupancy_percent", 0, 100),
    "G1ConcMarkStepSize": Setting("g1_conc_mark_step_size", 1, MAX_HEAP_SIZE, "marking step size"),
    "ExplicitGCInvokesConcurrent": Setting("explicit_gc_invokes_concurrent"),
    "OmitCardMark": Setting("omit_card_mark"),
    "OmitG1PreBarrier": Setting("omit_g1_pre_barrier"),
    "OmitG1PostBarrier": Setting("omit_g1_post_barrier"),
    "OmitG1ReferentBarrier": Setting("omit_g1_referent_barrier"),
    "UseTLAB": Setting("use_tlab"),
    "PretenureSizeThreshold": Setting("pretenure_size_threshold"),
    "MaxTenuringThreshold": Setting("max_tenuring_threshold", 0, Mark.AGE_MASK + 1),
    "TargetSurvivorRatio": Setting("target_survivor_ratio", 0, 100),
    "AlwaysTenure": Setting("always_tenure"),
    "NeverTenure": Setting("never_tenure"),
    "DisableExplicitGC": Setting("disable_explicit_gc"),
    "ClassUnloading": Setting("class_unloading"),
    "VerifyAfterGC": Setting("verify_after_gc"),
    "StressGC": Setting("stress_gc", 0, _MAX_INT),
    "ExitOnOutOfMemoryError": Setting("exit_on_out_of_memory_error"),
    "CrashOnOutOfMemoryError": Setting("crash_on_out_of_memory_error"),
    "OnOutOfMemoryError": Setting("on_out_of_memory_error"),
    # Headers and locking
    "UseCompactObjectHeaders": Setting("use_compact_object_headers"),
    "LockingMode": Setting("locking_mode", 0, 2),
    "UseObjectMonitorTable": Setting("use_object_monitor_table"),
    # Exceptions
    "StackTraceInThrowable": Setting("stack_trace_in_throwable"),
    "MaxJavaStackTraceDepth": Setting("max_stack_trace_depth", 0, _MAX_INT // 2),
    "ShowHiddenFrames": Setting("show_hidden_frames"),
    "ShowCodeDetailsInExceptionMessages": Setting("show_code_details"),
    # The class library and the process
    "ActiveProcessorCount": Setting("active_processor_count", -1, _MAX_INT),
    "AutoBoxCacheMax": Setting("auto_box_cache_max", 0, _MAX_INT),
    "CompactStrings": Setting("compact_strings"),
    "EnableContended": Setting("enable_contended"),
    "RestrictContended": Setting("restrict_contended"),
    "ContendedPaddingWidth": Setting("contended_padding_width", 0, 8 * K),
    "MaxFDLimit": Setting("max_fd_limit"),
    "ReduceSignalUsage": Setting("reduce_signal_usage"),
    # Verification
    "BytecodeVerificationLocal": Setting("verifies_local"),
    "RelaxAccessControlCheck": Setting("relax_access_control_check"),
    "BytecodeVerificationRemote": Setting("verifies_remote"),
    # The interpreter and the compiler
    "RewriteBytecodes": Setting("rewrite_bytecodes"),
    "RewriteFrequentPairs": Setting("rewrite_frequent_pairs"),
    "UseApplicationCache": Setting("use_application_cache"),
    "UseCompiler": Setting("use_compiler"),
    "CompileThresholdScaling": Setting("compile_threshold_scaling", 1e-9, 1e6),
    **{name: Setting(field) for name, field in OPTIMIZATION_FIELDS.items()},
    # Output
    "IgnoreUnrecognizedVMOptions": Setting("ignore_unrecognized_options"),
    "PrintWarnings": Setting("print_warnings"),
    "PrintVMOptions": Setting("print_vm_options"),
    "PrintCommandLineFlags": Setting("print_command_line_flags"),
    "PrintFlagsFinal": Setting("print_flags_final"),
    "PrintFlagsInitial": Setting("print_flags_initial"),
    "PrintGC": Setting("print_gc"),
    "PrintGCDetails": Setting("print_gc_details"),
    "PrintCompilation": Setting("print_compilation"),
    "PrintInterpreter": Setting("print_interpreter"),
    "TraceBytecodesAt": Setting("trace_bytecodes_at"),
    **dict.fromkeys(DIAGNOSTIC_FLAGS, Diagnostic()),
    # What the program would see, and Hotplate cannot do
    **_refuse(
        "references and class pointers are always compressed, and objects are aligned to 8 bytes",
        UseCompressedOops=True,
        UseCompressedClassPointers=True,
        ObjectAlignmentInBytes=OBJECT_ALIGNMENT,
    ),
    **_refuse("the collectors are Serial and G1", UseEpsilonGC=False),
    **_refuse("each virtual thread is bound to a thread of its own", VMContinuations=False),
    **_refuse("identity hashes always come from a xorshift generator", hashCode=5),
    **_refuse("classes are always defined as the JVM specification requires", AllowParallelDefineClass=False),
    **_refuse("use the `timeout` command", SelfDestructTimer=0.0),
    # Output that Hotplate cannot produce, and choices of an implementation
    **_ignore(
        "Hotplate writes no heap dumps",
        HeapDumpOnOutOfMemoryError=False,
        HeapDumpBeforeFullGC=False,
        HeapDumpAfterFullGC=False,
    ),
    **_ignore(
        "a fatal error is always reported on stderr, and ends the process",
        ErrorFile="",
        ErrorFileToStderr=True,
        ErrorFileToStdout=False,
        OnError="",
        ShowMessageBoxOnError=False,
        SuppressFatalErrorMessage=False,
    ),
    **_ignore(
        "a thread dump always lists each thread's frames and monitors, and nothing else",
        JavaMonitorsInStackTrace=True,
        PrintClassHistogram=False,
        PrintConcurrentLocks=False,
        PrintExtendedThreadInfo=False,
        PrintHeapAtSIGBREAK=False,
    ),
    **_ignore(
        "the streams of the VM's output are fixed; -Xlog takes an output",
        DisplayVMOutputToStderr=False,
        DisplayVMOutputToStdout=True,
        LogVMOutput=False,
    ),
    **_ignore(
        "Hotplate has no C1 or C2; use -XX:+PrintCompilation or -XX:CompileCommand=print,Class::method",
        CITime=False,
        LogCompilation=False,
        PrintAssembly=False,
        PrintCodeCache=False,
        PrintCodeCacheOnCompilation=False,
        PrintInlining=False,
        PrintTieredEvents=False,
    ),
    **_ignore(
        "Hotplate writes no CDS or AOT files; -Xshare:dump builds its own archive",
        AOTCacheOutput="",
        ArchiveClassesAtExit="",
        DumpLoadedClassList="",
        PrintSharedArchiveAndExit=False,
    ),
    **_ignore(
        "Hotplate has no JFR, JMX agent, attach listener, DTrace probes, JVMTI agents or performance data file",
        StartFlightRecording="",
        ManagementServer=False,
        StartAttachListener=False,
        DTraceAllocProbes=False,
        DTraceMethodProbes=False,
        DTraceMonitorProbes=False,
        TraceJVMTI="",
        PerfDataSaveToFile=False,
        PerfDataSaveFile="",
    ),
    **_ignore(
        "Hotplate does not record that information",
        NativeMemoryTracking="off",
        PrintNMTStatistics=False,
        PrintStringTableStatistics=False,
        LogClassLoadingCauseFor="",
    ),
    **_ignore("use -XX:+PrintFlagsFinal; the error for a value gives its range", PrintFlagsRanges=False),
    **_ignore("use -Xcomp", UseInterpreter=True),
}

BARRIER_FLAGS = {
    Barrier.CARD_MARK: "OmitCardMark",
    Barrier.G1_PRE: "OmitG1PreBarrier",
    Barrier.G1_POST: "OmitG1PostBarrier",
    Barrier.G1_REFERENT: "OmitG1ReferentBarrier",
}

# The flags that no release of HotSpot has.
HOTPLATE_FLAGS = (
    *("CopyImplicitExceptions", "DeferMethodRewriting", "OmitUnicornExitChecks", "StressGC"),
    *("G1ConcMarkStepSize", "UseApplicationCache", *BARRIER_FLAGS.values()),
    *("CacheNativeResults", "UseFastClocks"),
)

# The flags that model 17 does not report, since no value describes it.
_MODEL_25_FLAGS = ("LockingMode", "UseObjectMonitorTable")


def get_flag_value(name: str, options: VmOptions) -> FlagValue:
    """Return the value of the flag `name` of FLAGS under `options`."""
    match FLAGS[name]:
        case Setting(field=field, unit=unit):
            value: FlagValue = getattr(options, field)
            return value if unit == 1 else int(value) // unit
        case Constant(value=constant):
            return constant
        case _:
            return name in options.diagnostics


def get_flag_values(options: VmOptions) -> dict[str, FlagValue]:
    """Return the value of every flag under `options`, sorted by name."""
    return {
        name: get_flag_value(name, options)
        for name in sorted(FLAGS)
        if options.model == 25 or name not in _MODEL_25_FLAGS
    }


def get_flag_origin(name: str, options: VmOptions) -> FlagOrigin:
    """Return where the value of the flag `name` under `options` comes from."""
    if name in options.explicit_flags:
        return FlagOrigin.VM_CREATION
    is_default = get_flag_value(name, options) == get_flag_value(name, DEFAULT_OPTIONS)
    return FlagOrigin.DEFAULT if is_default else FlagOrigin.ERGONOMIC

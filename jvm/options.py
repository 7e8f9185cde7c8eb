"""The immutable options of a VM, and the program that it runs."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import compress, count, takewhile
from typing import NamedTuple

from asm.memory import G, K, M
from templates.frame_formats import RELATIVE_FRAMES
from templates.layouts.headers import COMPACT_HEADER, HEADER_25
from templates.strategies import Barrier, CollectorKind, LockingMode, Strategies
lazy from templates.entry_formats.resolved_entries import RESOLVED_ENTRIES_FORMAT

MODELS = (17, 25)
MIN_HEAP_SIZE, MAX_HEAP_SIZE = 2 * M, 12 * G
MIN_STACK_SIZE, MAX_STACK_SIZE = 144 * K, 1 * G
MIN_REGION_SIZE, MAX_REGION_SIZE, _TARGET_REGION_COUNT = 1 * M, 512 * M, 2048
DEFAULT_CONTENDED_PADDING_WIDTH = 128

COUNTING_FLAGS = ("CountBytecodes", "PrintBytecodeHistogram", "PrintBytecodePairHistogram")
DIAGNOSTIC_FLAGS = (*COUNTING_FLAGS, "TraceBytecodes", "PrintRewrites", "PrintFieldLayout")

# What -Xlog can select, and its decorators with their short names, in the order of their columns.
LOG_TAG_SETS = (
    *("class,load", "class,init", "class,unload", "module,load", "safepoint"),
    *("gc", "gc,init", "gc,start", "gc,age", "gc,heap", "gc,metaspace", "gc,cpu", "gc,exit"),
    *("gc,phases", "gc,marking"),
)
LOG_DECORATORS = {
    "time": "t", "utctime": "utc", "uptime": "u", "timemillis": "tm", "uptimemillis": "um", "timenanos": "tn",
    "uptimenanos": "un", "hostname": "hn", "pid": "p", "tid": "ti", "level": "l", "tags": "tg",
}  # fmt: skip


class LogLevel(IntEnum):
    TRACE, DEBUG, INFO, WARNING, ERROR, OFF = range(6)


class LogOutput(NamedTuple):
    """The configuration of one output of -Xlog."""

    levels: frozendict[str, LogLevel] = frozendict()  # by tag set, the lowest level that is written
    decorators: tuple[str, ...] = ("uptime", "level", "tags")
    file_count: int = 5
    file_size: int = 20 * M


class LaunchMode(IntEnum):
    """How the program is named. The values are those of the library's LauncherHelper."""

    NONE = 0  # no program, only reports such as -version
    CLASS = 1
    JAR = 2
    MODULE = 3
    SOURCE = 4  # compiled in the guest, by the library's own source launcher


class Program(NamedTuple):
    """A main class, jar, module or source file, as `mode` says, with its arguments."""

    name: str
    arguments: tuple[str, ...] = ()
    mode: LaunchMode = LaunchMode.CLASS

    @property
    def is_source_file(self) -> bool:
        return self.mode is LaunchMode.CLASS and self.name.endswith(".java")


class SourceLaunch(NamedTuple):
    """The state that a VM needs to run a source file that was compiled outside it."""

    class_path: str  # as the user gave it, and the program is to see it
    compile_class: Callable[[str], bool]  # given a binary name; returns False if its source has errors


class Report(NamedTuple):
    """An option that has the library print something, such as `-version`."""

    option: str
    subject: str = ""

    @property
    def is_final(self) -> bool:
        """Whether the VM exits after this report instead of running the program."""
        return self.option not in ("-showversion", "--show-version", "-XshowSettings")


class Assertions(NamedTuple):
    """The rules that -ea, -da, -esa and -dsa have set."""

    default: bool = False
    system_default: bool = False  # for the boot loader's classes
    classes: frozendict[str, bool] = frozendict()
    packages: frozendict[str, bool] = frozendict()

    def is_enabled_for(self, class_name: str, is_system: bool) -> bool:
        """Return whether `class_name` has assertions enabled. `is_system` is true for the boot loader's classes."""
        if class_name in self.classes:
            return self.classes[class_name]
        package = class_name.rpartition(".")[0]
        while package not in self.packages:
            if "." not in package:
                return self.system_default if is_system else self.default
            package = package.rpartition(".")[0]
        return self.packages[package]


@dataclass(frozen=True)
class VmOptions:
    """What the user has asked for. The constructor copies the mappings that it is given into frozendicts."""

    jdk: str | None = None
    cpu: str = "unicorn"
    model: int = 17  # the release of HotSpot that is modelled: 17 or 25
    # These three are model 25's, which any value but the default selects.
    locking_mode: int = LockingMode.LIGHTWEIGHT.value
    use_compact_object_headers: bool = False
    use_object_monitor_table: bool = False
    properties: Mapping[str, str] = frozendict()
    jvm_arguments: tuple[str, ...] = ()  # as typed, for RuntimeMXBean
    explicit_flags: frozenset[str] = frozenset()  # the names of the -XX flags that the user set
    ignore_unrecognized_options: bool = False
    assertions: Assertions = field(default_factory=Assertions)
    reports: tuple[Report, ...] = ()
    dry_run: bool = False  # load the main class, but do not run it
    enable_preview: bool = False
    relax_access_control_check: bool = False
    boot_class_path: tuple[str, ...] = ()  # from -Xbootclasspath/a
    verify: str = "remote"  # which classes: "all", "none", or those from outside the JDK and the boot loader

    max_heap_size: int = 4 * G
    initial_heap_size: int = 0  # in this and the next two, 0 selects the VM's default
    young_size: int = 0
    max_young_size: int = 0
    new_ratio: int = 2  # of the old generation to the young one
    survivor_ratio: int = 8  # of eden to one survivor space
    max_ram: int = 0  # these four size the heap only if one of them is given
    max_ram_percentage: float = 25.0
    min_ram_percentage: float = 50.0
    initial_ram_percentage: float = 1.5625
    max_metaspace_size: int = 0
    max_direct_memory_size: int = 0
    use_serial_gc: bool | None = None  # the constructor resolves these two; by default model 25 has G1
    use_g1_gc: bool | None = None
    g1_heap_region_size: int = 0  # 0 derives it from the maximum heap size
    initiating_heap_occupancy_percent: int = 45
    g1_conc_mark_step_size: int = 128 * K  # the bytes of objects that marking scans after a time slice
    explicit_gc_invokes_concurrent: bool = False
    omit_card_mark: bool = False  # these four leave out a barrier
    omit_g1_pre_barrier: bool = False
    omit_g1_post_barrier: bool = False
    omit_g1_referent_barrier: bool = False
    use_tlab: bool = True
    pretenure_size_threshold: int = 0  # outside a TLAB, an object of this size starts in the old space
    max_tenuring_threshold: int = 15
    target_survivor_ratio: int = 50  # in percent of a survivor space
    always_tenure: bool = False
    never_tenure: bool = False
    disable_explicit_gc: bool = False
    class_unloading: bool = True
    finalization: bool = True
    exit_on_out_of_memory_error: bool = False
    crash_on_out_of_memory_error: bool = False
    on_out_of_memory_error: str = ""  # shell commands
    verify_after_gc: bool = False
    stress_gc: int = 0  # collect and verify the heap at every Nth allocation or call into Python
    thread_stack_size: int = 2 * M  # twice HotSpot's, since no compiler ever shrinks the frames

    schedule_seed: int | None = None  # None selects round robin

    stack_trace_in_throwable: bool = True
    max_stack_trace_depth: int = 1024  # 0 is unlimited
    show_hidden_frames: bool = False
    show_code_details: bool = True  # in the message of a NullPointerException
    active_processor_count: int = -1
    auto_box_cache_max: int = 128
    compact_strings: bool = True
    enable_contended: bool = True
    restrict_contended: bool = True  # to the library's classes
    contended_padding_width: int = DEFAULT_CONTENDED_PADDING_WIDTH
    max_fd_limit: bool = True
    reduce_signal_usage: bool = False

    share: str = "auto"  # what -Xshare asks for: "auto", "on", "off" or "dump"
    use_application_cache: bool = True
    # The next seven are the optimizations that `jvm/optimizations.py` turns off for tools.
    defer_method_rewriting: bool = True  # of a user's methods, to their first calls
    use_fast_empty_methods: bool = True  # they and Object.<init> get no frame
    use_fast_accessor_methods: bool = True  # getters get no frame
    copy_implicit_exceptions: bool = True  # from the first of their kind, without running a constructor
    cache_native_results: bool = True  # of String.intern, Class.forName and others, between collections
    use_fast_clocks: bool = True  # on the host CPU, generated code calls clock_gettime
    omit_unicorn_exit_checks: bool = True
    use_compiler: bool = True
    compile_everything: bool = False  # at its first call
    compile_threshold_scaling: float = 1.0
    print_compilation: bool = False
    print_compiled: tuple[str, ...] = ()  # patterns of the methods to list

    rewrite_bytecodes: bool = True
    rewrite_frequent_pairs: bool = True
    template_files: tuple[str, ...] = ()  # with custom templates
    profile: bool = False
    jvmti: bool = False  # whether the field templates have JVMTI's hooks
    print_interpreter: bool = False
    diagnostics: frozenset[str] = frozenset()  # of DIAGNOSTIC_FLAGS
    trace_bytecodes_at: int = 0
    log_outputs: Mapping[str, LogOutput] = frozendict()  # by name: stdout, stderr or file=PATH
    gc_log_file: str = ""  # of -Xloggc
    print_gc: bool = False
    print_gc_details: bool = False
    print_warnings: bool = True
    print_vm_options: bool = False
    print_command_line_flags: bool = False
    print_flags_final: bool = False
    print_flags_initial: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "properties", frozendict(self.properties))
        object.__setattr__(self, "log_outputs", frozendict(self.log_outputs))
        is_lightweight = self.locking_mode == LockingMode.LIGHTWEIGHT
        if self.use_compact_object_headers or self.use_object_monitor_table or not is_lightweight:
            object.__setattr__(self, "model", 25)
        if self.use_compact_object_headers:  # no pointer may replace a mark word that holds the class
            object.__setattr__(self, "locking_mode", LockingMode.LIGHTWEIGHT.value)
            object.__setattr__(self, "use_object_monitor_table", True)
        elif not is_lightweight:
            object.__setattr__(self, "use_object_monitor_table", False)
        if self.use_g1_gc is None:
            is_default = self.use_serial_gc is None
            object.__setattr__(self, "use_g1_gc", self.model == 25 if is_default else not self.use_serial_gc)
        if self.use_serial_gc is None:
            object.__setattr__(self, "use_serial_gc", not self.use_g1_gc)

    @property
    def region_size(self) -> int:
        """The size of G1's regions: a power of two, and by default one that gives at most 2048 of them."""
        size = max(self.g1_heap_region_size or self.max_heap_size // _TARGET_REGION_COUNT, MIN_REGION_SIZE)
        return 1 << (size - 1).bit_length()

    @property
    def omitted_barriers(self) -> tuple[Barrier, ...]:
        flags = (
            self.omit_card_mark,
            self.omit_g1_pre_barrier,
            self.omit_g1_post_barrier,
            self.omit_g1_referent_barrier,
        )
        return tuple(compress(Barrier, flags))

    @property
    def verifies_local(self) -> bool:
        """Whether the JDK's and the boot loader's classes are verified, which implies `verifies_remote`."""
        return self.verify == "all"

    @property
    def verifies_remote(self) -> bool:
        return self.verify != "none"

    @property
    def changes_library_layouts(self) -> bool:
        return not self.enable_contended or self.contended_padding_width != DEFAULT_CONTENDED_PADDING_WIDTH

    @property
    def changes_templates(self) -> bool:
        """Whether the templates differ from the built-in ones, on which the archive and the compiler rely."""
        return bool(self.template_files) or self.profile or self.jvmti

    @property
    def counts_bytecodes(self) -> bool:
        return not self.diagnostics.isdisjoint(COUNTING_FLAGS)

    def get_numbered_properties(self, prefix: str) -> list[str]:
        """Return the values of the properties `prefix`0, `prefix`1 and so on, which hold a repeated option."""
        names = takewhile(self.properties.__contains__, (f"{prefix}{index}" for index in count()))
        return [self.properties[name] for name in names]


# The fields of VmOptions that `select_strategies` reads. The VM that builds an archive is given the same values.
STRATEGY_FIELDS = (
    *("model", "locking_mode", "use_compact_object_headers", "use_object_monitor_table"),
    *("use_serial_gc", "use_g1_gc", "g1_heap_region_size"),
    *("omit_card_mark", "omit_g1_pre_barrier", "omit_g1_post_barrier", "omit_g1_referent_barrier"),
)


def select_strategies(options: VmOptions) -> Strategies:
    """Return the strategies of a VM that has `options`."""
    strategies = Strategies(model=options.model, omitted_barriers=options.omitted_barriers)
    if options.use_g1_gc:
        strategies = strategies._replace(
            collector=CollectorKind.G1, region_shift=options.region_size.bit_length() - 1
        )
    if options.model == 25:
        strategies = strategies._replace(
            header=COMPACT_HEADER if options.use_compact_object_headers else HEADER_25,
            locking_mode=LockingMode(options.locking_mode),
            continues_inherited_references=True,
            uses_monitor_table=options.use_object_monitor_table,
            entries=RESOLVED_ENTRIES_FORMAT,
            frames=RELATIVE_FRAMES,
        )
    return strategies

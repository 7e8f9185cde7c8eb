"""The VM: it builds the parts of a running Java program, layer by layer, and wires them together.

No part receives the VM itself. The natives and the tools above this module reach the parts through its attributes.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, ExitStack
from functools import cached_property
from typing import TYPE_CHECKING, Self

from asm.cpu import Cpu, CpuUnavailableError, create_cpu
from jvm.archive.archive import Archive
from jvm.archive.storage import ArchiveContents, map_archive
from jvm.compiler.policy import CompilationPolicy
from jvm.errors import LaunchError, VmExit
from jvm.gc.collector import CollectorContext
from jvm.host.factory import create_host
from jvm.host.jdk.image import ModuleImage
from jvm.host.jdk.locate import find_jdk
from jvm.host.process_settings import ProcessSetting, ProcessSettings
from jvm.interpreter.interpreter_runtime import (
    AllocationCalls,
    ErrorCalls,
    InvocationCalls,
    MonitorCalls,
    PollCalls,
    ResolutionCalls,
)
from jvm.interpreter.java_calls import MAX_NESTED_CALLS, JavaCalls
from jvm.interpreter.native_methods import NativeMethods
from jvm.interpreter.runtime_calls import create_runtime_call_table
from jvm.linking.initializer import Initializer
from jvm.linking.link_resolver import LinkResolver
from jvm.linking.linker import Linker
from jvm.linking.polymorphic_methods import PolymorphicMethods
from jvm.loading.klass_metadata import create_array_klass
from jvm.loading.system_dictionary import SystemDictionary
from jvm.loading.unloading import Unloader
from jvm.oops.arena import Arena
from jvm.oops.universe import Universe
from jvm.oops.upcalls import Upcalls
from jvm.optimizations import Tool, disable_optimizations
from jvm.options import SourceLaunch, VmOptions, select_strategies
from jvm.runtime.descriptors import Descriptors
from jvm.runtime.events import Events
from jvm.runtime.exceptions import Exceptions
from jvm.runtime.faults import FaultReporter
from jvm.runtime.locking_modes import create_monitors
from jvm.runtime.native_resources import NativeResources
from jvm.runtime.out_of_memory import OutOfMemoryReporter
from jvm.runtime.output import write_text
from jvm.runtime.probes import Probes
from jvm.runtime.scheduler import Scheduler
from jvm.runtime.signals import Signals
from jvm.runtime.unified_log import UnifiedLog
from templates import address_map
from templates.interpreter import GeneratorOptions, Interpreter
lazy from jvm.gc.collected_heap import CollectedHeap
lazy from jvm.gc.g1.heap import G1Heap
lazy from jvm.gc.serial.heap import SerialHeap
lazy from jvm.host.interface import Host
lazy from jvm.interpreter.jvmti import JvmtiCalls
lazy from jvm.linking.method_handles import MethodHandles
lazy from jvm.runtime.mapped_files import MappedFiles
lazy from jvm.runtime.threads import JavaThread
lazy from templates.custom_templates import CustomTemplates
lazy from templates.generator import generate_interpreter

if TYPE_CHECKING:
    from jvm.jdk.releases import Release

_PYTHON_FRAMES_PER_CALL = 30
_RECURSION_LIMIT = ProcessSetting("recursion limit", sys.getrecursionlimit, sys.setrecursionlimit)


class VM:
    release: Release  # set by `jvm.jdk.boot.attach_class_library`

    def __init__(
        self,
        options: VmOptions,
        host: Host | None = None,
        *,
        tools: Iterable[Tool] = (Tool.EVENT_LISTENER,),
        archive_module: str | None = None,
        source_launch: SourceLaunch | None = None,
        cpu_factory: Callable[[str, bool], Cpu] = create_cpu,
        custom_templates: CustomTemplates | None = None,
    ) -> None:
        """Create a VM without the optimizations that would hide something from `tools`.

        It starts from the archive of `archive_module` if that exists, or else from the common one; None uses neither.
        `custom_templates` are those loaded from `options.template_files`.
        `host` is by default this machine, with the standard streams of this process. The VM closes it.
        """
        self.options = options = disable_optimizations(options, tools)
        self.strategies = select_strategies(options)
        self.properties = dict(options.properties)  # the launcher adds its own
        self.source_launch = source_launch
        self.run_contexts: list[Callable[[VM], AbstractContextManager[None]]] = []  # entered around `run`
        self.boot_listeners: list[Callable[[], None]] = []  # called when the class library has started
        self.cleanups = ExitStack()  # for the parts that are created on demand
        self.process_settings = ProcessSettings()

        self.host: Host = host or create_host()
        self.descriptors = Descriptors(self.host)
        self.start_time = self.host.clock.get_monotonic_seconds()
        self.jdk = find_jdk(options.jdk)
        self.image = ModuleImage(self.jdk.modules)
        try:
            self.cpu = cpu_factory(options.cpu, options.omit_unicorn_exit_checks)
        except CpuUnavailableError as error:
            raise LaunchError(f"cannot use --cpu {options.cpu}: {error}") from None
        self.memory = self.cpu.memory
        archived = (
            None if archive_module is None else map_archive(self.jdk, options, archive_module, self.memory)
        )
        self.interpreter = self._install_interpreter(archived, custom_templates)

        self._build_oops()
        self._build_runtime()
        self._build_class_loading()
        self._build_heap()
        self._build_interpreter_runtime()
        self._connect_upcalls()
        self.archive = archived and Archive(
            archived, self.universe, self.collected_heap, self.dictionary, self.initializer
        )
        if options.max_fd_limit:
            self.host.descriptors.raise_limit()

    def _install_interpreter(
        self, archived: ArchiveContents | None, custom_templates: CustomTemplates | None
    ) -> Interpreter:
        """Write the generated code into guest memory: the archive's, or else newly generated code."""
        options = GeneratorOptions(
            rewrite_bytecodes=self.options.rewrite_bytecodes,
            rewrite_frequent_pairs=self.options.rewrite_frequent_pairs,
            count_bytecodes=self.options.counts_bytecodes,
            profile=self.options.profile,
            can_post_field_events=self.options.jvmti,
            strategies=self.strategies,
        )
        if custom_templates:
            options = options._replace(custom_templates=custom_templates)
        if archived:
            return archived.install_interpreter(options, self.memory)
        interpreter = generate_interpreter(options)
        interpreter.install(self.memory)
        return interpreter

    def _build_oops(self) -> None:
        self.universe = universe = Universe(self.memory, self.interpreter, self.options)
        self.c_heap = Arena(self.memory, address_map.C_HEAP, "out of native memory")
        # Short names for what the natives and the tools use most.
        self.header = universe.header
        self.globals, self.metaspace = universe.globals, universe.metaspace
        self.klass_at, self.method_at, self.thread_at = (
            universe.klass_at,
            universe.method_at,
            universe.thread_at,
        )
        self.primitives, self.modules = universe.primitives, universe.modules
        self.handles, self.weak_handles = universe.handles, universe.weak_handles
        self.heap, self.strings, self.mirrors = universe.heap, universe.strings, universe.mirrors
        self.load_boot_class, self.create_handle = universe.load_boot_class, universe.create_handle

    def _build_runtime(self) -> None:
        universe, host = self.universe, self.host
        self.probes: Probes = Probes(
            self.cpu, self.globals, disable_compiler=lambda: self.compilation.disable()
        )
        self.scheduler = scheduler = Scheduler(universe, host, self.probes)
        self.compilation: CompilationPolicy = CompilationPolicy(universe, scheduler)
        self.events = Events(scheduler)
        self.monitors = create_monitors(universe, self.c_heap, scheduler)
        self.exceptions = Exceptions(universe, scheduler)
        self.faults = FaultReporter(universe, scheduler, self.compilation.find_codelet)
        self.signals = Signals(self.options, host, scheduler)
        self.log = UnifiedLog(self.options, host, self.start_time)
        self.resources = NativeResources()

    def _build_class_loading(self) -> None:
        universe, scheduler, events = self.universe, self.scheduler, self.events
        self.dictionary = SystemDictionary(universe, self.image, self.host, scheduler, self.monitors, events)
        self.unloader = Unloader(universe, self.dictionary, self.exceptions, self.log)
        self.linker = Linker(universe, self.dictionary, events)
        self.initializer = Initializer(self.linker, scheduler, events)
        self._polymorphic_methods = PolymorphicMethods(universe)
        self.link_resolver = LinkResolver(self.dictionary.constraints, self._polymorphic_methods)

    def _build_heap(self) -> None:
        context = CollectorContext(
            self.universe,
            self.cpu,
            self.scheduler,
            self.monitors,
            self.unloader,
            self.probes,
            self.faults,
            self.host.clock,
            self.start_time,
        )
        self.collected_heap: CollectedHeap = (G1Heap if self.options.use_g1_gc else SerialHeap)(context)

    def _build_interpreter_runtime(self) -> None:
        universe, scheduler, exceptions = self.universe, self.scheduler, self.exceptions
        self.natives = NativeMethods(universe, self.dictionary, scheduler)
        self.resolution_calls = ResolutionCalls(
            universe,
            scheduler,
            self.events,
            self.link_resolver,
            get_method_handles=lambda: self.method_handles,
        )
        runtime_calls = create_runtime_call_table(
            self.resolution_calls,
            InvocationCalls(
                universe,
                scheduler,
                self.linker,
                self.natives,
                self.compilation,
                restore_mappings=lambda: self.mapped_files.restore_mappings(),
            ),
            AllocationCalls(universe, scheduler),
            MonitorCalls(universe, scheduler, self.monitors, exceptions),
            PollCalls(
                scheduler,
                self.compilation,
                self.probes,
                self.collected_heap,
                tune_cpu=lambda: self.cpu.adapt_to_data_size(self.collected_heap.used),
            ),
            ErrorCalls(universe, scheduler, exceptions, self.link_resolver, self.faults),
            self.collected_heap.barrier_set,
            self.collected_heap.collector,
            JvmtiCalls(scheduler, self.probes) if self.options.jvmti else None,
        )
        self.calls = JavaCalls(
            universe,
            runtime_calls,
            self.linker,
            scheduler,
            exceptions,
            self.faults,
            self.probes,
            self.host.clock,
        )

    def _connect_upcalls(self) -> None:
        self.universe.collected_heap = self.collected_heap
        self.universe.barrier_set = self.collected_heap.barrier_set
        self.universe.upcalls = Upcalls(
            load_class=self.dictionary.resolve_class,
            resolve_class_constant=self.dictionary.resolve_class_constant,
            create_array_klass=create_array_klass,
            initialize_class=self.initializer.initialize,
            call_method=self.calls.call_method,
            yield_if_preempted=self.scheduler.yield_if_preempted,
            report_out_of_memory=OutOfMemoryReporter(
                self.options, self.host, self.scheduler
            ).report_exhaustion,
        )

    # Most runs need neither of these two parts, so they are imported and built on first use.

    @cached_property
    def method_handles(self) -> MethodHandles:
        method_handles = MethodHandles(self.universe, self.dictionary, self.linker, self.link_resolver)
        self._polymorphic_methods.publish_field_offsets()
        return method_handles

    @cached_property
    def mapped_files(self) -> MappedFiles:
        files = MappedFiles(self.memory, self.globals, self.c_heap, self.host.mappings)
        self.cleanups.callback(files.restore_mappings)
        return files

    @property
    def thread(self) -> JavaThread:
        """The thread that has the CPU."""
        return self.scheduler.current_thread

    @property
    def processor_count(self) -> int:
        """The number of processors that Java sees. By default it is the machine's, which sizes thread pools."""
        count = self.options.active_processor_count
        return count if count > 0 else self.host.system.get_processor_count()

    def run(self, main: Callable[[], None]) -> int:
        """Run `main` on the first Java thread, and return the program's exit status."""
        recursion_limit = max(sys.getrecursionlimit(), MAX_NESTED_CALLS * _PYTHON_FRAMES_PER_CALL)
        self.process_settings.change(_RECURSION_LIMIT, recursion_limit)
        with ExitStack() as contexts:
            for create_context in self.run_contexts:
                contexts.enter_context(create_context(self))
            self.scheduler.start(self.scheduler.create_thread(self.options.thread_stack_size, main))
            try:
                self.scheduler.run()
            except VmExit as exit:
                return exit.status

    def write(self, fd: int, text: str) -> None:
        """Write the VM's own `text` to the standard stream `fd`."""
        write_text(self.host, fd, text)

    def close(self) -> None:
        """Unwind the remaining threads, release all files and memory, and restore the settings of the process."""
        self.signals.close()
        self.scheduler.close()
        self.resources.close()
        self.cleanups.close()
        self.log.close()
        self.descriptors.close_all()
        self.host.close()
        self.image.close()
        self.cpu.close()
        self.process_settings.restore()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

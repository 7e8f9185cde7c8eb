"""When to compile: once a method has lost as much time in the interpreter as compiling it will take.

Polls are the samples. Generated code adds them up in each Method's counter, and calls the policy when that
overflows. The decisions count events and not seconds, so they are the same in every run.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from importlib import import_module
from math import ceil

from jvm.oops.method import Method
from jvm.runtime.frames import JavaFrame
lazy from asm.codelet import Codelet
lazy from jvm.compiler.compiler import Compiler
lazy from jvm.oops.universe import Universe
lazy from jvm.runtime.scheduler import Scheduler

# Nanoseconds, roughly: what compiling costs, and what it saves each time that a byte of bytecode runs.
_COST_PER_METHOD, _COST_PER_BYTE = 400_000, 20_000
_SAVING_PER_BYTE = {"unicorn": 6.0, "host": 1.0}
_FIRST_COMPILATION_COST = 120_000_000  # of loading the compiler itself
# How many bytes an event stands for: a loop's body, or a call and the longest assumed path through the method.
_BYTES_PER_ITERATION, _BYTES_PER_CALL, _MAX_PATH_BYTES = 30, 20, 120
# Events between samples: the largest prime within the limit, so that sampling does not synchronize with a loop.
_MAX_PERIOD = {"unicorn": 251, "host": 2_003}
_PERIODS = (7, 31, 127, 251, 1_009, 2_003)
_SAMPLES_TO_OVERFLOW = 8  # at first: no method repays its compilation sooner
# The compiler is imported in these steps, since all of them together would delay timers too long.
_COMPILER_MODULES = ("asm.encoder", "templates.interp_masm", "templates.opcodes", "jvm.compiler.compiler")


class CompilationPolicy:
    def __init__(self, universe: Universe, scheduler: Scheduler) -> None:
        self._universe, options = universe, universe.options
        self._scheduler = scheduler
        self._saving_per_byte = _SAVING_PER_BYTE[options.cpu] / options.compile_threshold_scaling
        self._total_overhead_ns = 0.0
        # Each is called with a compiled method, the compilation's number and its codelets.
        self.listeners: list[Callable[[Method, int, list[Codelet]], None]] = []
        self._is_compiling = False  # on a thread that may have been preempted meanwhile
        max_period = _MAX_PERIOD[options.cpu] * min(1, options.compile_threshold_scaling)
        self.period = max((period for period in _PERIODS if period <= max_period), default=1)
        self._limit = _SAMPLES_TO_OVERFLOW * self.period
        self.is_enabled = options.use_compiler and not (options.counts_bytecodes or options.changes_templates)

    @property
    def is_enabled(self) -> bool:
        return self._is_enabled

    @is_enabled.setter
    def is_enabled(self, value: bool) -> None:
        """Turn sampling on or off. Countdowns continue without it, so that generated code can estimate its work."""
        self._is_enabled = value
        self._universe.globals.sample_period = self.period if value else _PERIODS[-1]
        self._universe.globals.counter_limit = self._limit if value else 0

    def disable(self) -> None:
        """Compile no more methods."""
        self.is_enabled = False

    @cached_property
    def compiler(self) -> Compiler:
        return Compiler(self._universe, self.listeners)

    @property
    def code_end(self) -> int:
        """The address after the interpreter and all compiled methods. It does not create the compiler."""
        return self.compiler.code.end if "compiler" in vars(self) else self._universe.interpreter.end

    def find_codelet(self, address: int) -> Codelet | None:
        """Return the compiled code that contains `address`, or None."""
        return self.compiler.code.codelet_at(address)

    def handle_counter_overflow(self, frame: JavaFrame) -> int:
        """Account for the events of the interpreted `frame`. Return the compiled code to continue in, or 0."""
        method, struct = frame.method, frame.method.struct
        self._add_overhead(frame, struct.invocation_counter - method.counter_start)
        # If the method is compiled, other interpreted frames may still need to enter its code.
        remaining_events = (
            0
            if method.compiled
            else (_estimate_compilation_cost(method) - method.interpreter_overhead_ns)
            / self._estimate_overhead_per_event(frame)
        )
        event_count = max(ceil(remaining_events), self._limit)
        struct.invocation_counter = method.counter_start = self._limit - event_count
        return self._find_osr_entry(frame)

    def sample_compiled_frame(self, frame: JavaFrame) -> int:
        """Like `handle_counter_overflow`, for a compiled `frame`, which may look up what has since been resolved."""
        if frame.method.compiled and frame.method.compiled.unresolved_sites:
            self._add_overhead(frame, self._limit)
        return self._find_osr_entry(frame)

    def request_osr(self, method: Method) -> None:
        """Have the next poll move `method`, which a thread switch has left in the interpreter, back to its code."""
        if method.compiled:
            struct, record = method.struct, self._scheduler.current_thread.struct
            method.counter_start += self._limit - struct.invocation_counter
            struct.invocation_counter = self._limit
            record.remaining_events += record.poll_countdown  # the slice keeps its length
            record.poll_countdown = 0

    def _find_osr_entry(self, frame: JavaFrame) -> int:
        compiled = frame.method.compiled
        return compiled.osr_entries.get(frame.bci, 0) if compiled and self.is_enabled else 0

    def _estimate_overhead_per_event(self, frame: JavaFrame) -> float:
        path_bytes = min(frame.method.const_method.code_size, _MAX_PATH_BYTES)
        return self._saving_per_byte * (_BYTES_PER_ITERATION if frame.bci else _BYTES_PER_CALL + path_bytes)

    def _add_overhead(self, frame: JavaFrame, event_count: int) -> None:
        method, overhead_ns = frame.method, event_count * self._estimate_overhead_per_event(frame)
        method.interpreter_overhead_ns += overhead_ns
        self._total_overhead_ns += overhead_ns
        if (
            self.is_enabled
            and not self._is_compiling
            and method.interpreter_overhead_ns >= _estimate_compilation_cost(method)
            and self._total_overhead_ns >= _FIRST_COMPILATION_COST
        ):
            method.interpreter_overhead_ns = 0
            if not self._compile_preemptibly(frame):
                # Nothing new has run, so wait longer each time before the next attempt.
                method.backoff_count += 1
                backoff_factor = 1 << min(method.backoff_count, 6)
                method.interpreter_overhead_ns = -_estimate_compilation_cost(method) * backoff_factor

    def _compile_preemptibly(self, frame: JavaFrame) -> bool:
        poll, self._is_compiling = self._scheduler.yield_if_preempted, True
        try:
            for name in _COMPILER_MODULES:
                import_module(name)
                poll()
            return self.compile_method(frame.method, poll, is_in_loop=frame.bci > 0)
        finally:
            self._is_compiling = False

    def compile_method(
        self, method: Method, poll: Callable[[], None] = lambda: None, *, is_in_loop: bool = False
    ) -> bool:
        """Compile `method`, and return whether it has new code. `poll` is called wherever other threads may run.

        An intrinsic keeps its entry. It is compiled only if `is_in_loop`, as after its slow path for a long range.
        """
        struct = method.struct
        entry = struct.from_interpreted_entry
        is_intrinsic = entry != struct.i2i_entry and entry < self._universe.interpreter.end
        if self._universe.options.changes_templates or (is_intrinsic and not is_in_loop):  # even under -Xcomp
            return False
        can_compile = method.const_method.code_size > 0 and not self.compiler.is_full
        has_new_code = can_compile and self.compiler.compile_method(method, poll)
        if is_intrinsic:
            struct.from_interpreted_entry = entry
        return has_new_code


def _estimate_compilation_cost(method: Method) -> int:
    return _COST_PER_METHOD + _COST_PER_BYTE * method.const_method.code_size

"""The generator: it calls every template and entry generator once, and links the codelets into the interpreter."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import templates.intrinsics
import templates.opcodes  # noqa: F401  (both register their generators on import)
from asm.code_cache import CodeCache
from asm.codelet import Codelet
from asm.cpu import GUEST_CODE_START
from templates.bytecodes import Op
from templates.collector.codelets import get_collector_codelets
from templates.entries import exceptions, fast_throw, methods, polls, stubs, switch_points, vm_calls
from templates.interp_masm import Masm
from templates.interpreter import GeneratorOptions, Interpreter
from templates.intrinsics.copying import conjoint_copy
from templates.intrinsics.fast_paths.checksums import update_crc
from templates.intrinsics.table import INTRINSICS, Intrinsic, IntrinsicMasm
from templates.layouts.fast_paths import NATIVE_CALL_EVENTS
from templates.linkage import BARRIER_STUBS
from templates.macro_assembler import THREAD, GeneratorContext
from templates.profiling import add_counters
from templates.template_table import TEMPLATE_TABLE, Template

_SHARED_CODELETS: dict[str, Callable[[Masm], None]] = {
    "call stub": vm_calls.generate_call_stub,
    "runtime calls": vm_calls.generate_runtime_calls,
    "error exits": vm_calls.generate_error_exits,
    "invoke return entry points": methods.generate_invoke_return_entries,
    "poll entry points": polls.generate_poll_entries,
    "safepoint entry points": vm_calls.generate_safepoint_entries,
    "switch point entries": switch_points.generate_switch_entries,
    "exception handling": exceptions.generate_exception_handling,
    "throw exception entrypoints": exceptions.generate_throw_entries,
    "fast throw": fast_throw.fast_throw,
    "eden allocation": stubs.eden_allocate,
    "multi-array allocation": stubs.multi_allocate,
    "monitor release": stubs.release_monitors,
    "floating-point remainder": stubs.drem,
    "conjoint copy": conjoint_copy,
}
_RARELY_RUN_CODELETS: dict[str, Callable[[Masm], None]] = {
    "CRC update": update_crc,
    "return barrier": methods.generate_return_barrier,
}


def generate_interpreter(options: GeneratorOptions) -> Interpreter:
    generation = GeneratorContext(options)
    code = CodeCache(GUEST_CODE_START)
    with options.strategies.header.generate_code():
        code.install(list(_generate_codelets(generation)))
    entries = {name: label.address for name, label in generation.labels.items()}
    native_functions = {name for name, intrinsic in INTRINSICS.items() if intrinsic.framed}
    interpreter = Interpreter(options, code.end, entries, native_functions)
    interpreter.code = code
    interpreter.table_cells = {cell: label.address for cell, label in generation.table_cells.items()}
    return interpreter


def _generate_codelets(generation: GeneratorContext) -> Iterator[Codelet]:
    collector_codelets = get_collector_codelets(generation.options.strategies.collector)
    yield from _generate_stubs(generation, _SHARED_CODELETS | collector_codelets)
    a = Masm(generation)
    if a.barrier_set.runtime_calls:
        a.barrier_set.generate_stubs(a)
        yield a.finish(BARRIER_STUBS, description=Template(a.barrier_set.generate_stubs).description)
    for kind, template in methods.METHOD_ENTRIES.items():
        a = Masm(generation)
        a.bind_entry(kind, hot=True)
        template.generate(a)
        yield a.finish(f"method entry point (kind = {kind})", description=template.description)
    yield from _generate_intrinsics(generation, is_fast_path=False)
    for op, template in sorted((TEMPLATE_TABLE | generation.options.custom_templates.table).items()):
        codelet = generate_template(generation, op, template)
        if generation.options.profile:
            add_counters(codelet)
        yield codelet
    yield from _generate_intrinsics(generation, is_fast_path=True)
    yield from _generate_stubs(generation, _RARELY_RUN_CODELETS)


def _generate_stubs(
    generation: GeneratorContext, generators: dict[str, Callable[[Masm], None]]
) -> Iterator[Codelet]:
    for name, generate in generators.items():
        a = Masm(generation)
        generate(a)
        yield a.finish(name, description=Template(generate).description)


def _generate_intrinsics(generation: GeneratorContext, *, is_fast_path: bool) -> Iterator[Codelet]:
    for name, intrinsic in INTRINSICS.items():
        if intrinsic.is_fast_path is is_fast_path:
            yield _generate_intrinsic(generation, name, intrinsic)


def _generate_intrinsic(generation: GeneratorContext, name: str, intrinsic: Intrinsic) -> Codelet:
    a = IntrinsicMasm(generation, intrinsic.framed)
    a.bind_entry(name, hot=True)
    if intrinsic.is_fast_path:
        a.sub(THREAD.poll_countdown, NATIVE_CALL_EVENTS)
    intrinsic.template.generate(a)
    if a.falls_through:
        a.return_to_caller()
    title = f"native function ({name})" if intrinsic.framed else f"method entry point (kind = {name})"
    return a.finish(title, description=intrinsic.template.description)


def generate_template(
    generation: GeneratorContext, op: Op, template: Template, masm: type[Masm] = Masm
) -> Codelet:
    """Return the codelet that `template` generates for `op`, with its wide form if it has one.

    `masm` is the macro assembler class to use. The dispatch is appended if the template falls through.
    """
    a = masm(generation, op)
    with a.header.generate_code():
        for a.is_wide in (False, True) if op.wide_length else (False,):
            template.generate(a)
            if a.falls_through:
                a.dispatch_epilog()
    return a.finish(op.mnemonic, op.value, template.description)

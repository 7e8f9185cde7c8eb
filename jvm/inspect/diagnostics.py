"""HotSpot's logs and diagnostic flags. Each is an event listener, so the VM's core does not depend on them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import count

from jvm.inspect.bytecode_counts import (
    format_bytecode_count,
    format_bytecode_histogram,
    format_pair_histogram,
)
from jvm.inspect.bytecode_tracer import BytecodeTracer
from jvm.inspect.metadata import bytecodes_view, field_layout_view
from jvm.inspect.terminal import print_rows
from jvm.inspect.text import escape_unprintable
from jvm.oops.method import Method
from jvm.options import LOG_TAG_SETS
from jvm.runtime.events import LifecycleEvent, Listener, Step
lazy from jvm.vm import VM

_EXIT_REPORTS = {
    "CountBytecodes": format_bytecode_count,
    "PrintBytecodeHistogram": format_bytecode_histogram,
    "PrintBytecodePairHistogram": format_pair_histogram,
}


@contextmanager
def enable_diagnostics(vm: VM) -> Iterator[None]:
    """Install the listeners that the options of `vm` enable, and print the counter reports after the `with` block."""
    enabled = vm.options.diagnostics | set(filter(vm.log.is_enabled, LOG_TAG_SETS))
    with ExitStack() as stack:
        if "TraceBytecodes" in enabled:
            tracer = BytecodeTracer(vm.scheduler, vm.options.trace_bytecodes_at)
            vm.probes.set_bytecode_listener(tracer)
            vm.events.listeners.append(lambda _: tracer.flush())  # before the other listeners print
            stack.callback(tracer.flush)
        vm.events.listeners += [
            create_listener(vm) for name, create_listener in _LISTENER_FACTORIES.items() if name in enabled
        ]
        yield
    print_rows(
        row for name, format_report in _EXIT_REPORTS.items() if name in enabled for row in format_report(vm)
    )


def update_class_load_log(vm: VM) -> None:
    """Add or remove the listener of -Xlog:class+load, after the configuration of `vm.log` has changed."""
    other_listeners = [
        listener for listener in vm.events.listeners if not isinstance(listener, _ClassLoadLogger)
    ]
    vm.events.listeners = (
        [*other_listeners, _ClassLoadLogger(vm)] if vm.log.is_enabled("class,load") else other_listeners
    )


class _ClassLoadLogger:
    """The listener of -Xlog:class+load."""

    def __init__(self, vm: VM) -> None:
        self._log = vm.log

    def __call__(self, event: LifecycleEvent) -> None:
        if event.completes(Step.DEFINE):
            self._log.write("class,load", escape_unprintable(f"{event.name} source: {event.detail}"))


def _create_class_init_listener(vm: VM) -> Listener:
    sequence_numbers = count()

    def log_event(event: LifecycleEvent) -> None:
        if not (klass := event.klass):
            return
        has_initializer = klass.class_initializer is not None
        starts_initializer = event.step is Step.RUN_CLINIT and not event.has_ended
        if event.step is Step.VERIFY:
            phase = "End" if event.has_ended else "Start"
            vm.log.write("class,init", escape_unprintable(f"{phase} class verification for: {event.name}"))
        elif starts_initializer or (event.completes(Step.INITIALIZE) and not has_initializer):
            description = f"'{klass.name}'{'' if has_initializer else '(no method)'} ({klass.address:#018x})"
            vm.log.write(
                "class,init",
                escape_unprintable(
                    f'{next(sequence_numbers)} Initializing {description} by thread "{event.thread.name}"'
                ),
            )

    return log_event


def _print_field_layout(event: LifecycleEvent) -> None:
    if event.completes(Step.DEFINE) and event.klass:  # the static fields have their offsets by now
        print_rows(field_layout_view(event.klass))


def _print_rewrites(event: LifecycleEvent) -> None:
    if event.completes(Step.REWRITE_METHOD) and isinstance(event.detail, Method):
        print_rows(bytecodes_view(event.detail, only_rewritten=True))


_LISTENER_FACTORIES: dict[str, Callable[[VM], Listener]] = {
    "class,load": _ClassLoadLogger,
    "class,init": _create_class_init_listener,
    "PrintFieldLayout": lambda _: _print_field_layout,
    "PrintRewrites": lambda _: _print_rewrites,
}

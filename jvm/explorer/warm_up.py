"""Do once, before the fork, the loading and linking that a schedule has turned out to need.

Linking one lambda or string concatenation takes longer than a whole schedule of a small program. This work is
housekeeping, which a seeded schedule cannot see (jvm/runtime/seeded_schedule.py), so it changes no outcome.
"""

from __future__ import annotations

from typing import NamedTuple

from jvm.errors import VmFault
from jvm.oops.klass import InstanceKlass
from jvm.oops.method import Method
from jvm.runtime.events import LifecycleEvent, Site, Step
from jvm.throwables import JavaError
from templates.bytecodes import Op
lazy from jvm.oops.method import MethodKey
lazy from jvm.runtime.seeded_schedule import SeededSchedule
lazy from jvm.vm import VM

# The initializers in these packages read no file or setting that a program changes once it has started a thread.
_STATELESS_PACKAGES = (
    *("java/lang/", "java/math/", "java/text/", "java/util/", "java/io/", "java/nio/charset/"),
    *("jdk/internal/", "sun/invoke/", "sun/nio/cs/", "sun/text/", "sun/util/"),
)
_STATEFUL_PACKAGES = ("java/util/logging/", "java/util/prefs/", "sun/util/logging/", "jdk/internal/net/")
# The first formatted number fills the library's caches of locale data, which also takes longer than a schedule.
_NUMBER_SYMBOLS = "java/text/DecimalFormatSymbols"
_REPEATED_STEPS = (
    Step.DEFINE,
    Step.LINK,
    Step.INITIALIZE,
    Step.REWRITE_METHOD,
    Step.RESOLVE_CLASS,
    Step.RESOLVE_ENTRY,
)


class WarmUpStep(NamedTuple):
    step: Step
    loader_number: int  # 0 for the boot loader
    class_name: str
    method_key: MethodKey | None = None
    position: int = 0  # a pool index for RESOLVE_CLASS, and a bci for RESOLVE_ENTRY
    runs_java: bool = False  # an initializer or a bootstrap method


class WarmUpRecorder:
    """Lists, in a schedule's process, the completed steps that have run none of the program's code."""

    def __init__(self, vm: VM, schedule: SeededSchedule) -> None:
        self._vm, self._schedule = vm, schedule
        self.steps: list[WarmUpStep] = []
        self._loader_numbers = {vm.dictionary.boot_loader: 0} | {
            loader: number for number, loader in vm.dictionary.loaders.items() if loader.is_builtin
        }
        self._beginnings: dict[
            LifecycleEvent, tuple[int, tuple[int, ...]]
        ] = {}  # an index in `steps`, and the effects
        vm.events.listeners.append(self._handle_event)

    def _count_effects(self) -> tuple[int, ...]:
        """Return counters of what a step must not have done, since the program could notice its absence."""
        schedule = self._schedule
        return self._vm.scheduler.started_count, schedule.clock.reading_count, schedule.user_call_count

    def _handle_event(self, event: LifecycleEvent) -> None:
        if event.step not in _REPEATED_STEPS:
            return
        if not event.has_ended:
            self._beginnings[event] = len(self.steps), self._count_effects()
            return
        if event not in self._beginnings:  # it began before the fork
            return
        first_index, effects = self._beginnings.pop(event)
        step = self._create_step(event) if effects == self._count_effects() and not event.failure else None
        if step and step.runs_java:
            del self.steps[first_index:]  # it repeats them, and circular initializers depend on that nesting
        elif event.step is Step.INITIALIZE and event.klass and not event.klass.is_user_class:
            self.steps[first_index:] = [nested for nested in self.steps[first_index:] if not nested.runs_java]
        if step:
            self.steps.append(step)

    def _create_step(self, event: LifecycleEvent) -> WarmUpStep | None:
        """Return the step that repeats `event`, or None if it cannot or must not be repeated."""
        klass = event.klass
        if not klass or klass.is_hidden or klass.loader not in self._loader_numbers:
            return None
        step = WarmUpStep(event.step, self._loader_numbers[klass.loader], klass.name)
        match event.step, event.detail, event.site:
            case Step.INITIALIZE, _, _:
                return step._replace(runs_java=True) if _has_stateless_initializer(klass) else None
            case Step.REWRITE_METHOD, Method() as method, _:
                return step._replace(method_key=method.key)
            case Step.RESOLVE_CLASS, int(pool_index), _:
                return step._replace(position=pool_index)
            case Step.RESOLVE_ENTRY, _, Site(method, bci, _) if _has_library_bootstrap(method, bci):
                is_dynamic = method.const_method.bytecodes[bci] in (Op.INVOKEDYNAMIC, Op.INVOKEHANDLE)
                return step._replace(method_key=method.key, position=bci, runs_java=is_dynamic)
            case Step.DEFINE | Step.LINK, _, _:
                return step
        return None


def _has_stateless_initializer(klass: InstanceKlass) -> bool:
    name = klass.name
    return (
        klass.loader.is_boot
        and name.startswith(_STATELESS_PACKAGES)
        and not name.startswith(_STATEFUL_PACKAGES)
    )


def _has_library_bootstrap(method: Method, bci: int) -> bool:
    """Return False if the instruction at `bci` of `method` is an invokedynamic whose linking runs the user's code."""
    assert method.code
    code, constants = method.code.bytecodes, method.holder.file.constants
    if code[bci] != Op.INVOKEDYNAMIC:
        return True
    bootstrap = method.holder.bootstrap_methods[
        constants.get_member(int.from_bytes(code[bci + 1 : bci + 3]))[0]
    ]
    _, member_index = constants.get_method_handle(bootstrap.method_handle)
    return constants.get_class_name(constants.get_member(member_index)[0]).startswith("java/lang/")


def warm_up(vm: VM, steps: list[WarmUpStep]) -> None:
    """Take `steps` on the current thread of `vm`. Raise VmFault if one fails, since later schedules would see that."""
    for step in steps:
        try:
            _take_step(vm, step)
        except JavaError as error:
            raise VmFault(f"cannot prepare {step.class_name} for further schedules: {error}") from None


def _take_step(vm: VM, step: WarmUpStep) -> None:
    loader = vm.dictionary.loaders.get(step.loader_number, vm.dictionary.boot_loader)
    klass = vm.dictionary.find_class(step.class_name, loader)
    if not isinstance(klass, InstanceKlass) or step.step is Step.DEFINE:
        return
    if step.step is Step.RESOLVE_CLASS:
        klass.constants.klass_at(step.position)
        return
    vm.linker.link_class(klass)
    if step.step is Step.INITIALIZE:
        klass.initialize()
        if klass.name == _NUMBER_SYMBOLS:
            klass.get_method("getInstance", f"()L{_NUMBER_SYMBOLS};")()
    elif step.method_key:
        vm.linker.link_method(method := klass.methods[step.method_key])
        if step.step is Step.RESOLVE_ENTRY:
            code = method.const_method
            op = Op(code.bytecodes[step.position])
            op = op if op is Op.INVOKEHANDLE else op.java_code
            vm.resolution_calls.resolve_instruction(
                method, op, code.code_base + step.position, initialize=False
            )

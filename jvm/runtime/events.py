"""The steps of a class's life cycle, which are reported to listeners.

    with vm.events.report_step(Step.VERIFY, klass):
        verify(klass, dictionary)

Steps nest. A listener is called when one begins and again when it ends, on the Java thread that takes it, so it
may inspect the partly built class or suspend the thread. It must not load, allocate or run Java.
"""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum
from typing import NamedTuple

lazy from jvm.oops.const_method import ParseListener
lazy from jvm.oops.klass import InstanceKlass
lazy from jvm.oops.loader_data import ClassLoaderData
lazy from jvm.oops.method import Method
lazy from jvm.runtime.scheduler import Scheduler
lazy from jvm.runtime.threads import JavaThread


class Step(Enum):
    """Each comment says what the event's `detail` is."""

    LOAD = "load"  # the VM asks a loader for a name
    FIND_LOADED_CLASS = "findLoadedClass"
    FIND_BOOTSTRAP_CLASS = "findBootstrapClass"
    DEFINE = "define"  # the source of the class file
    PARSE = "parse"
    LOAD_SUPERTYPES = "load supertypes"
    LAY_OUT_FIELDS = "lay out fields"
    FILL_KLASS = "fill in the Klass"
    CREATE_MIRROR = "create the mirror"

    LINK = "link"
    VERIFY = "verify"
    REWRITE = "rewrite"
    LINK_METHODS = "link methods"
    INSTALL_TABLES = "vtable and itable"
    PREPARE_STATICS = "prepare statics"
    REWRITE_METHOD = "rewrite method"  # the Method; in a library class, this is deferred until its first call

    INITIALIZE = "initialise"
    RUN_CLINIT = "run <clinit>"

    RESOLVE_CLASS = "resolve class"  # the index in the pool of `klass`
    RESOLVE_ENTRY = "resolve entry"  # the index in its cache, as an EntryIndex
    RESOLVE_REFERENCE = "resolve constant"  # the index among its resolved references


# The state of a class after each of these steps succeeds. HotSpot's parser, too, ends by filling in the Klass.
MILESTONES = {
    "parsed": Step.FILL_KLASS,
    "loaded": Step.DEFINE,
    "verified": Step.VERIFY,
    "rewritten": Step.REWRITE,
    "linked": Step.LINK,
    "initialised": Step.INITIALIZE,
}


class Site(NamedTuple):
    """An instruction, or a native method, that is waiting for the VM."""

    method: Method
    bci: int
    fp: int


class Event:
    """A step without listeners. A step that begins without a class sets `klass` when it has one."""

    klass: InstanceKlass | None = None

    def __enter__(self) -> Event:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        pass


_NULL_EVENT = Event()


class LifecycleEvent(Event):
    """A step as listeners receive it: the same object at its beginning and at its end."""

    def __init__(
        self,
        events: Events,
        step: Step,
        subject: InstanceKlass | str,
        loader: ClassLoaderData,
        detail: object,
    ) -> None:
        self._events = events
        self.step = step
        self._name, self.klass = (subject, None) if isinstance(subject, str) else (subject.name, subject)
        self.loader = loader
        self.detail = detail
        self.has_ended = False
        self.failure: str | None = None

        self.thread = thread = events.scheduler.current_thread
        self.parent = events.innermost.get(thread)
        frame = next(thread.iterate_frames(), None)
        self.site = Site(frame.method, frame.bci, frame.fp) if frame else None

    @property
    def name(self) -> str:
        """The name of the class, with dots. It is empty until a class that was defined without a name is parsed."""
        return self.klass.external_name if self.klass else self._name.replace("/", ".")

    @property
    def cause(self) -> LifecycleEvent | Site | None:
        """The enclosing step, unless Java code has run since it began. None for a request by the launcher."""
        return self.parent if self.parent and self.parent.site == self.site else self.site

    def completes(self, step: Step) -> bool:
        """Return whether this is the successful end of `step`."""
        return self.step is step and self.has_ended and self.failure is None

    def __enter__(self) -> Event:
        self._events.innermost[self.thread] = self
        self._events.notify_listeners(self)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self.parent:
            self._events.innermost[self.thread] = self.parent
        else:
            del self._events.innermost[self.thread]
        if error is None or isinstance(error, Exception):  # other exceptions end the thread or the VM
            self.has_ended, self.failure = True, None if error is None else str(error)
            self._events.notify_listeners(self)


Listener = Callable[[LifecycleEvent], None]


class Events:
    def __init__(self, scheduler: Scheduler) -> None:
        self.scheduler = scheduler
        self.listeners: list[Listener] = []
        self.parse_listener: ParseListener | None = None  # for the stages of each ConstMethod
        self.innermost: dict[JavaThread, LifecycleEvent] = {}

    def report_step(self, step: Step, klass: InstanceKlass, detail: object = None) -> Event:
        """Return a context that reports the beginning and the end of `step` for `klass`."""
        return LifecycleEvent(self, step, klass, klass.loader, detail) if self.listeners else _NULL_EVENT

    def report_step_by_name(
        self, step: Step, name: str, loader: ClassLoaderData, detail: object = None
    ) -> Event:
        """Like `report_step`, for a step that begins before the class called `name` exists."""
        return LifecycleEvent(self, step, name, loader, detail) if self.listeners else Event()

    def notify_listeners(self, event: LifecycleEvent) -> None:
        for listener in tuple(self.listeners):  # a listener may remove itself
            listener(event)

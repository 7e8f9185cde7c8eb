"""The symbols by which codelets refer to each other and to the Python runtime."""

from enum import IntEnum, StrEnum, auto

from templates.kinds import TosState


class Runtime(IntEnum):
    """The Python functions that generated code calls. Arguments are passed in rsi, rdx and rcx."""

    RETURN_TO_VM = 0  # not a call: the Java method that Python called has returned or thrown
    RESOLVE_FROM_CACHE = auto()
    RESOLVE_LDC = auto()
    LDC = auto()
    RESOLVE_KLASS = auto()
    INITIALIZE_KLASS = auto()
    RESOLVE_CATCH_TYPE = auto()
    LINK_METHOD = auto()
    NATIVE_CALL = auto()
    NEW = auto()
    NEWARRAY = auto()
    ANEWARRAY = auto()
    MULTIANEWARRAY = auto()
    REGISTER_FINALIZER = auto()
    MONITORENTER = auto()
    MONITOREXIT = auto()
    NEW_ILLEGAL_MONITOR_STATE_EXCEPTION = auto()
    CREATE_EXCEPTION = auto()
    MEMMOVE = auto()
    AT_POLL = auto()
    CHECK_EVENTS = auto()
    FREQUENCY_COUNTER_OVERFLOW = auto()
    AT_SAFEPOINT = auto()
    AT_SWITCH_POINT = auto()
    ERROR_EXIT = auto()
    ENQUEUE_PREVIOUS_VALUE = auto()
    ENQUEUE_DIRTY_CARD = auto()
    RECORD_ACCESS = auto()
    POST_FIELD_ACCESS = auto()
    POST_FIELD_MODIFICATION = auto()

    @property
    def symbol(self) -> str:
        """The name in listings. Only a function that HotSpot also has is qualified with InterpreterRuntime."""
        scope = "Hotplate" if self in _NOT_IN_HOTSPOT else "InterpreterRuntime"
        return f"{scope}::{'_new' if self is Runtime.NEW else self.name.lower()}"


# An interpreter has entries only for those of these that its barrier set calls.
BARRIER_CALLS = {Runtime.ENQUEUE_PREVIOUS_VALUE, Runtime.ENQUEUE_DIRTY_CARD, Runtime.RECORD_ACCESS}
BARRIER_STUBS = "barrier stubs"  # the codelet that makes those calls
JVMTI_CALLS = {Runtime.POST_FIELD_ACCESS, Runtime.POST_FIELD_MODIFICATION}  # it has these only under --jvmti

_NOT_IN_HOTSPOT = {
    *BARRIER_CALLS,
    Runtime.RETURN_TO_VM,
    Runtime.RESOLVE_KLASS,
    Runtime.INITIALIZE_KLASS,
    Runtime.RESOLVE_CATCH_TYPE,
    Runtime.LINK_METHOD,
    Runtime.NATIVE_CALL,
    Runtime.MEMMOVE,
    Runtime.AT_POLL,
    Runtime.AT_SWITCH_POINT,
    Runtime.CHECK_EVENTS,
    Runtime.ERROR_EXIT,
}


class Throw(IntEnum):
    """The exceptions that generated code throws. The comments list the details that it passes in rdx and rcx."""

    NULL_POINTER = auto()
    DIVISION_BY_ZERO = auto()
    INDEX_OUT_OF_BOUNDS = auto()  # the array, the index
    ARRAY_STORE = auto()  # the value's Klass
    CLASS_CAST = auto()  # the object's Klass, the target Klass
    ILLEGAL_MONITOR_STATE = auto()
    STACK_OVERFLOW = auto()
    ABSTRACT_METHOD = auto()  # the Method, the receiver
    INCOMPATIBLE_CLASS_CHANGE = auto()  # the receiver's Klass, the interface
    FOREIGN_RECEIVER = auto()  # the receiver's Klass, the calling interface

    @property
    def symbol(self) -> str:
        return f"throw_{self.name.lower()}"


# The exceptions that generated code can copy from a prototype, each with the number of Klass details that must match.
PROTOTYPE_KLASSES = {
    Throw.NULL_POINTER: 0,
    Throw.DIVISION_BY_ZERO: 0,
    Throw.INDEX_OUT_OF_BOUNDS: 0,
    Throw.ARRAY_STORE: 1,
    Throw.CLASS_CAST: 2,
}
INDEX_OUT_OF_BOUNDS_MESSAGE = "Index {} out of bounds for length {}"

MAX_ARRAYCOPY_LENGTH = 1 << 20  # elements that the intrinsic copies in one call


class ErrorExit(IntEnum):
    UNIMPLEMENTED_BYTECODE = auto()
    ILLEGAL_BYTECODE_SEQUENCE = auto()

    @property
    def symbol(self) -> str:
        return self.name.lower()


class Stub(StrEnum):
    """The shared routines in generated code."""

    CALL_STUB = auto()
    CALL_STUB_RETURN_ADDRESS = auto()
    RESUME = auto()
    CREATE_EXCEPTION = auto()
    FAST_THROW = auto()
    THROW_EXCEPTION = auto()
    FORWARD_EXCEPTION = auto()
    POLL = auto()
    POLL_FROM_COMPILED = auto()
    INTERPRET = auto()
    EDEN_ALLOCATE = auto()
    MULTI_ALLOCATE = auto()
    RELEASE_MONITORS = auto()
    DREM = auto()
    CONJOINT_COPY = auto()
    UPDATE_CRC = auto()
    ALLOCATE_BOX = auto()
    RETURN_BARRIER = auto()
    SCAVENGE_ROOTS = auto()
    SCAVENGE_CARDS = auto()
    SCAVENGE_COPIES = auto()
    SCAVENGE_REFERENCES = auto()
    SCAVENGE_WEAK_HANDLES = auto()
    EVACUATE = auto()
    DRAIN = auto()
    SCAN_DIRTY_CARDS = auto()
    PROCESS_REFERENCES = auto()
    VERIFY_HEAP = auto()


class SwitchEntry(StrEnum):
    """What the scheduler can have dispatch do before a bytecode. Each has an entry for each TosState."""

    AT_BCP = auto()  # call the runtime in the frame `switch_fp`, from `switch_bcp` on
    IN_FRAME = auto()  # call it anywhere in that frame
    CALL = auto()  # call it
    STEP = auto()  # decrement `step_countdown`, and call it when that expires
    RESUME = auto()  # nothing

    def get_symbol(self, state: TosState) -> str:
        return f"switch_{self}_{state.widened.name.lower()}"


class MethodKind(StrEnum):
    """The interpreter's method entries. Each intrinsic adds another."""

    UNLINKED = auto()
    ZEROLOCALS = auto()
    ZEROLOCALS_SYNCHRONIZED = auto()
    NATIVE = auto()
    NATIVE_SYNCHRONIZED = auto()
    ABSTRACT = auto()


Entry = str | Runtime | Throw | ErrorExit


def get_symbol(entry: Entry) -> str:
    return str(entry) if isinstance(entry, str) else entry.symbol

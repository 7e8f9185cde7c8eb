"""Python's interface to the entries of a constant-pool cache, whatever their format."""

from __future__ import annotations

from abc import ABC, abstractmethod
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple
lazy from collections.abc import Callable, Iterable, Mapping, Sequence

from asm.layout import Field, Struct
from asm.memory import Memory
from asm.operands import Named
from templates.bytecodes import Op
lazy from templates.layouts.metadata import ConstantPoolCache

if TYPE_CHECKING:
    from templates.entry_formats.assembler import EntryAssembler


class EntryKind(Enum):
    """What an instruction's entry refers to. A format has one array for all kinds, or one for each."""

    FIELD = auto()
    METHOD = auto()
    INDY = auto()


def get_entry_kind(op: Op) -> EntryKind:
    """Return the kind of the entry that `op` uses. It must be a field access or a call."""
    if op is Op.INVOKEDYNAMIC:
        return EntryKind.INDY
    return EntryKind.METHOD if op.is_invoke else EntryKind.FIELD


class FieldInfo(NamedTuple):
    """The result of resolving a field."""

    holder: int  # the address of the declaring Klass
    offset: int
    field_index: int
    tos_state: int
    is_final: bool = False
    is_volatile: bool = False


class CallInfo(NamedTuple):
    """The result of resolving a call."""

    method: int  # the address of the Method
    tos_state: int  # of the result
    parameter_size: int
    is_final: bool
    interface: int = 0  # for invokeinterface, the address of the Klass that it names
    vtable_index: int | None = None  # if the receiver's vtable selects the method
    is_vfinal: bool = False  # a virtual call whose method cannot be overridden
    is_forced_virtual: bool = False  # an invokeinterface of a private method, or of one of Object's
    checks_receiver: bool = False  # an invokespecial in an interface
    appendix_index: int | None = None  # among the resolved references, for a call of an adapter
    has_appendix: bool = False


class ValueRole(Enum):
    """The meaning of a field of an entry, from which views describe its value."""

    POINTER = auto()  # to a Klass or a Method, or 0
    FIELD_OFFSET = auto()
    FIELD_INDEX = auto()
    VTABLE_INDEX = auto()
    APPENDIX_INDEX = auto()
    POOL_INDEX = auto()
    INDICES = auto()  # the pool index and both bytecodes
    FIRST_BYTECODE = auto()
    SECOND_BYTECODE = auto()  # one of USE_BYTECODE_2
    TOS_STATE = auto()
    PARAMETER_SIZE = auto()
    FLAGS = auto()
    UNSET = auto()


class Entry(ABC):
    """A view of the entry at `address`, which has `index` in its array."""

    __slots__ = ("address", "index", "struct")
    ARRAY_NAME: ClassVar[str]  # as in "field entry [2]"
    LAYOUT: ClassVar[type[Struct[Any]]]

    def __init__(self, memory: Memory, address: int, index: int) -> None:
        self.struct: Any = self.LAYOUT(memory, address)
        self.address = address
        self.index = index

    # Resolution

    def set_field(self, field: FieldInfo) -> None:
        """Fill in this entry with `field`. Templates use it only after `mark_resolved`."""
        raise TypeError(f"a {self.ARRAY_NAME} entry cannot hold a field")

    def set_call(self, op: Op, call: CallInfo) -> None:
        """Fill in this entry with `call`, for `op`. `mark_resolved` must follow."""
        raise TypeError(f"a {self.ARRAY_NAME} entry cannot hold a call")

    @abstractmethod
    def mark_resolved(self, op: Op, *, only_for_initializer: bool = False) -> None:
        """Publish this entry for `op`, so that its template no longer calls the runtime. This is the last step.

        With `only_for_initializer`, only the thread that is initializing the member's class may use the entry.
        """

    def mark_failed(self) -> None:
        """Record that linking this invokedynamic entry has thrown a LinkageError."""
        raise TypeError(f"a {self.ARRAY_NAME} entry cannot hold a call site")

    # Reading

    @property
    @abstractmethod
    def pool_index(self) -> int: ...

    @property
    @abstractmethod
    def resolved_opcodes(self) -> tuple[int, ...]:
        """The opcodes for which this entry is resolved, and 0 for each that is unset."""

    @property
    def clinit_opcodes(self) -> tuple[int, ...]:
        """Like `resolved_opcodes`, for the thread that is initializing the member's class."""
        return ()

    def awaits_initialization(self, op: Op) -> bool:
        """Return whether this entry is filled in for `op`, but each use must check the state of the member's class."""
        return op in self.clinit_opcodes

    def get_field(self) -> FieldInfo | None:
        """Return the field, or None unless this entry is filled in with one."""
        return None

    def get_method(self) -> int:
        """Return the address of the Method that this entry holds, or 0."""
        return 0

    def get_vtable_index(self) -> int | None:
        """Return the index of the vtable slot through which this entry's virtual calls go, or None."""
        return None

    def get_interface(self) -> int:
        """Return the address of the Klass that the call names. The entry must be resolved for invokeinterface."""
        raise TypeError(f"a {self.ARRAY_NAME} entry cannot hold an interface")

    # Views

    def read_field(self, field: Field) -> int:
        value: int = self.struct.get_table(field)[0]
        return value

    @abstractmethod
    def get_roles(self) -> dict[Field, ValueRole]:
        """Return the fields that a view shows, each with its present meaning. Their number never changes."""

    @abstractmethod
    def describe_flags(self) -> str:
        """Return the names of what the `flags` field holds."""


class EntryFormat(ABC):
    """The layout of a constant-pool cache, and the encoding of the operands that index it."""

    CACHE_LAYOUT: ClassVar[type[ConstantPoolCache[Any]]]
    LAYOUTS: ClassVar[tuple[type[Struct[Any]], ...]]  # all that belong to this format
    ENTRY_TYPES: ClassVar[Mapping[EntryKind, type[Entry]]]
    MAX_REFERENCE_COUNT: ClassVar[
        int
    ]  # of the resolved references, among which an entry locates its appendix

    def __repr__(self) -> str:
        return type(self).__name__

    @property
    @abstractmethod
    def assembler(self) -> EntryAssembler: ...

    @property
    def arrays(self) -> list[type[Entry]]:
        """The entry type of each array."""
        return list(dict.fromkeys(self.ENTRY_TYPES.values()))

    @abstractmethod
    def create_cache(
        self,
        memory: Memory,
        allocate: Callable[[int], int],
        pool_indexes: Mapping[str, Sequence[int]],
        appendix_indexes: Mapping[tuple[str, int], int],
    ) -> int:
        """Write a cache of unresolved entries, and return its address.

        `allocate` returns that many zeroed bytes. `pool_indexes` holds each entry's pool index, by the name of its
        array. `appendix_indexes` holds the index of each appendix, by the array's name and the entry's index.
        """

    @abstractmethod
    def locate_array(self, memory: Memory, cache: int, array: type[Entry]) -> tuple[int, int]:
        """Return the address of the first entry and the length of `array` in the cache at `cache`."""

    def list_array_headers(self, memory: Memory, cache: int) -> list[tuple[type[Entry], Struct[Memory]]]:
        """Return each array that is allocated apart from the cache at `cache`, with the struct that begins it."""
        return []

    @abstractmethod
    def encode_indy_index(self, index: int) -> int:
        """Return the signed operand of an invokedynamic whose entry has `index`. This is its own inverse."""

    def decode_operand(self, op: Op, operand: bytes | memoryview) -> int:
        """Return the index of the entry of `op`, from the rewritten bytes `operand` that follow its opcode."""
        if op is Op.INVOKEDYNAMIC:
            return self.encode_indy_index(int.from_bytes(operand[:4], "little", signed=True))
        return operand[0] | operand[1] << 8

    def get_entry(self, memory: Memory, cache: int, array: type[Entry], index: int) -> Entry:
        """Return entry `index` of `array` in the cache at `cache`."""
        first, _ = self.locate_array(memory, cache, array)
        return array(memory, first + index * array.LAYOUT.SIZE, index)


def combine_flags(*flags: tuple[int, object]) -> int:
    """Return the union of the masks in `flags`, which are (mask, condition) pairs, whose condition is true."""
    return sum([mask for mask, is_set in flags if is_set])


def list_flag_names(value: int, masks: Iterable[object]) -> list[str]:
    """Return the names of the single-bit Named constants among `masks` that are set in `value`."""
    named_masks = (mask for mask in masks if isinstance(mask, Named))
    return [mask.name for mask in named_masks if mask.bit_count() == 1 and value & mask]

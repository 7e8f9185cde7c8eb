"""Macros for objects, classes and runtime calls, independent of any bytecode.

r10 and r11 are scratch registers: any macro may clobber them, and the flags. Each docstring names the other
registers that its macro clobbers. A macro leaves the operand stack unchanged unless its docstring says
otherwise.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field

from asm.assembler import phase
from asm.operands import Cond, Label, Mem, Named, Reg, Reg32, Reg64, RegisterOrMemory, dword, qword
from asm.registers import eax, ecx, r10, r11, r13, r15, rax, rbp, rbx, rcx, rdi, rdx, rsi, rsp, xmm0
from templates.barriers.barrier_set import BarrierSetAssembler, Decorator
from templates.barriers.card_table import CardTableBarrierSetAssembler
from templates.barriers.g1 import G1BarrierSetAssembler
from templates.header_masm import HeaderAssembler
from templates.interpreter import GeneratorOptions
from templates.kinds import BOOLEAN, BYTE, CHAR, DOUBLE, FLOAT, OBJECT, SHORT, Kind
from templates.layouts.frame import Frame
from templates.layouts.metadata import (
    SLOW_PATH_BIT,
    ClassState,
    ItableOffsetEntry,
    Klass,
    Method,
    VtableIndex,
)
from templates.layouts.objects import OBJECT_ALIGNMENT, OOP_SHIFT, Array
from templates.layouts.thread import JavaThread
from templates.linkage import Entry, Runtime, Stub, Throw, get_symbol
from templates.strategies import CollectorKind

THREAD = JavaThread(r15)
FRAME = Frame(rbp)
VM_ARGUMENTS = (rsi, rdx, rcx)  # HotSpot's c_rarg1 to c_rarg3

_BARRIER_SETS: dict[CollectorKind, type[BarrierSetAssembler]] = {
    CollectorKind.SERIAL: CardTableBarrierSetAssembler,
    CollectorKind.G1: G1BarrierSetAssembler,
}

CallArgument = Reg | Mem | int

# Metadata that a template has loaded. In the interpreter it is a register, filled at run time. In the compiler it
# can be a constant, and a test of it is then a bool instead of a condition on the flags.
RegisterOrConstant = Reg64 | int
ConditionOrConstant = Cond | bool


def get_low32(value: RegisterOrConstant) -> Reg32 | int:
    """Return the low 32 bits of the register `value`, or the constant `value` itself."""
    return value if isinstance(value, int) else value.r32


def negate_condition(condition: ConditionOrConstant) -> ConditionOrConstant:
    return not condition if isinstance(condition, bool) else ~condition


@dataclass
class GeneratorContext:
    """The state that the codelets of one interpreter share during generation."""

    options: GeneratorOptions
    labels: dict[str, Label] = field(default_factory=dict)
    table_cells: dict[int, Label] = field(default_factory=dict)  # by the cell's address


class MacroAssembler(HeaderAssembler):
    def __init__(self, generation: GeneratorContext) -> None:
        super().__init__(generation.options.strategies, generation.options.record_origins)
        self.generation = generation
        self.barrier_set = _BARRIER_SETS[self.strategies.collector](self.strategies)

    def entry(self, entry: Entry) -> Label:
        """Return the label of the shared `entry`, which need not have been generated yet."""
        name = get_symbol(entry)
        return self.generation.labels.setdefault(name, Label(name))

    def bind_entry(self, entry: Entry, *, hot: bool = False) -> None:
        self.bind(self.entry(entry), hot=hot)

    def set_table_cell(self, cell: Mem, target: Label) -> None:
        """Record that `cell`, in a global table, is to hold the address of `target`."""
        self.generation.table_cells[cell.displacement] = target

    def set_table_row(self, row: Mem, target: Label) -> None:
        """Record that all 256 cells of `row`, one per opcode, are to hold the address of `target`."""
        cells = range(row.displacement, row.element(256).displacement, row.size)
        self.generation.table_cells.update(dict.fromkeys(cells, target))

    # Metadata, and branches that depend only on it

    def fetch(self, register: Reg64, source: Mem) -> RegisterOrConstant:
        """Load `source`, metadata that is constant once resolved, into `register`, and return `register`.

        The compiler may instead return the value as a constant and emit nothing.
        """
        self.load(register, source)
        return register

    def materialize(self, register: Reg64, value: RegisterOrConstant) -> None:
        """Move `value` into `register`, unless it is already there."""
        if value is not register:
            self.mov(register, value)

    def keep(self, register: Reg64, value: RegisterOrConstant) -> RegisterOrConstant:
        """Copy `value` into `register` and return `register`. Return a constant `value` unchanged."""
        if isinstance(value, int):
            return value
        self.materialize(register, value)
        return register

    def bit_field(self, register: Reg64, value: RegisterOrConstant, shift: int) -> RegisterOrConstant:
        """Return the 32-bit `value` shifted right by `shift`: in `register`, unless `value` is a constant."""
        if isinstance(value, int):
            return value >> shift
        if value is not register:
            self.mov(register.r32, value.r32)
        self.shr(register.r32, shift)
        return register

    def low_byte(self, register: Reg64, value: RegisterOrConstant) -> RegisterOrConstant:
        """Return the low byte of `value`, zero-extended: in `register`, unless `value` is a constant."""
        if isinstance(value, int):
            return value & 0xFF
        self.load(register, value.sized(1))
        return register

    def any_bit_set(self, value: RegisterOrConstant, bits: int) -> ConditionOrConstant:
        """Test `value`, and return the condition that holds if any of `bits` is set. A constant gives a bool."""
        if isinstance(value, int):
            return bool(value & bits)
        self.test(value.r32, bits)
        return Cond.NOT_ZERO

    def equal(self, left: RegisterOrConstant, right: RegisterOrConstant) -> ConditionOrConstant:
        """Compare `left` and `right`, and return the condition for equality. Two constants give a bool."""
        if isinstance(left, int) and isinstance(right, int):
            return left == right
        register, other = (right, left) if isinstance(left, int) else (left, right)
        assert isinstance(register, Reg64)
        if other == 0 and not hasattr(other, "name"):
            self.test(register, register)
        else:
            self.cmp(register.r32, get_low32(other))  # metadata is below 4 GB
        return Cond.EQUAL

    def cases[T](
        self, value: RegisterOrConstant, cases: Mapping[int, T], label: str = "not {}"
    ) -> Iterator[T]:
        """Emit a switch on `value`, yielding each value of `cases` for the caller's loop body to emit its code.

        The keys are compared in order, and the last case is the default. `label` is the format of the label
        after each case. If `value` is a constant, only its case is emitted.
        """
        if isinstance(value, int):
            yield cases[value]
            return
        *compared_cases, (_, default_case) = cases.items()
        done = Label("done")
        for number, case in compared_cases:
            next_case = Label(label.format(case))
            self.jump_if(value.r32, Cond.NOT_EQUAL, number, next_case)
            yield case
            self.jmp(done)
            self.bind(next_case)
        yield default_case
        self.bind(done)

    def jcc(self, condition: ConditionOrConstant, target: Label) -> None:
        if isinstance(condition, Cond):
            super().jcc(condition, target)
        elif condition:
            self.jmp(target)

    def when(self, condition: ConditionOrConstant) -> AbstractContextManager[None]:  # type: ignore[override]
        return super().when(condition) if isinstance(condition, Cond) else self._fold_condition(condition)

    def rarely(self, condition: ConditionOrConstant, name: str = "") -> AbstractContextManager[None]:
        return (
            super().rarely(condition, name)
            if isinstance(condition, Cond)
            else self._fold_condition(condition)
        )

    def _fold_condition(self, condition: bool) -> AbstractContextManager[None]:
        return nullcontext() if condition else self.discard_instructions()

    @contextmanager
    def discard_instructions(self) -> Iterator[None]:
        """Discard the instructions that the `with` block emits."""
        saved_items = self._items, self._out_of_line
        self._items, self._out_of_line = [], []
        yield
        self._items, self._out_of_line = saved_items

    # Calls into Python

    @phase
    def call_vm(self, function: Runtime, *arguments: CallArgument) -> None:
        """Save r13 in the frame and call the runtime `function`, which may collect, switch threads or throw.

        `arguments` are passed in rsi, rdx and rcx, and the result is returned in rax. Clobbers every register
        but rbx, r13, r14, r15, rbp and rsp, so a cached top of stack must be pushed first.
        """
        self.mov(FRAME.bcp, r13)
        self.call_vm_leaf(function, *arguments)

    def call_vm_leaf(self, function: Runtime, *arguments: CallArgument) -> None:
        """Like `call_vm`, but do not save r13: it is not a bytecode pointer, or `function` ignores the frame."""
        self.pass_arguments(VM_ARGUMENTS, arguments)
        self.call(self.entry(function))

    def pass_arguments(self, registers: tuple[Reg64, ...], values: tuple[CallArgument, ...]) -> None:
        """Load `values` into `registers`, in order. Raise ValueError if a load would clobber a later value."""
        overwritten: set[Reg64 | None] = set()
        for register, value in zip(registers, values, strict=False):
            if isinstance(value, int):
                self.mov(register.r32, value)
            elif overwritten & ({value.r64} if isinstance(value, Reg) else {value.base, value.index}):
                raise ValueError(f"{value} is overwritten by an earlier argument")
            elif value is register:
                continue
            else:
                self.load(register, value)
            overwritten.add(register)

    # Exceptions

    def throw(self, exception: Throw, *details: CallArgument) -> None:
        """Jump to the entry that throws `exception`, with `details` in rdx and rcx."""
        self.pass_arguments(VM_ARGUMENTS[1:], details)
        self.jmp(self.entry(exception))

    def throw_if(self, condition: Cond, exception: Throw, *details: CallArgument) -> None:
        """Throw `exception` with `details` if `condition` holds. Otherwise no register changes."""
        if details:
            with self.rarely(condition, exception.name.lower().replace("_", " ")):
                self.throw(exception, *details)
        else:
            self.jcc(condition, self.entry(exception))

    def null_check(self, obj: Reg64) -> None:
        """Throw NullPointerException if `obj` is null."""
        self.test(obj, obj)
        self.throw_if(Cond.ZERO, Throw.NULL_POINTER)

    # Values in the heap

    def load_heap_oop(
        self, destination: Reg64, source: Mem, decorators: Decorator = Decorator.AS_NORMAL
    ) -> None:
        """Load the compressed reference at `source` into `destination`, and decode it to an address."""
        with self.phase("load_heap_oop"):
            self.mov(destination.r32, source.sized(4))
            self.shl(destination, OOP_SHIFT)
        self.barrier_set.load_barrier(self, source, destination, decorators)

    def do_oop_store(
        self, destination: Mem, value: Reg64, decorators: Decorator = Decorator.AS_NORMAL
    ) -> None:
        """Store the reference in `value` at `destination`, between the collector's barriers.

        Clobbers `value` and the base register of `destination`. An array element needs IS_ARRAY in `decorators`.
        """
        self.store_heap_oop(destination, value)
        self.barrier_set.write_barrier_post(self, destination, value, decorators)

    def store_heap_oop(
        self, destination: Mem, value: Reg64, decorators: Decorator = Decorator.AS_NORMAL
    ) -> None:
        """Emit the first half of `do_oop_store`: any pre-barrier, and the store, which compresses `value` in place.

        The caller must mark the card. With AS_RAW in `decorators`, there is no barrier on either side.
        """
        if Decorator.AS_RAW not in decorators:
            self.barrier_set.write_barrier_pre(self, destination, value)
        with self.phase("store_heap_oop"):
            self.shr(value, OOP_SHIFT)
            self.mov(destination.sized(4), value.r32)

    def card_mark(self, address: Reg64) -> None:
        """Emit the barrier that must follow `store_heap_oop`. Clobbers `address`.

        `address` is that of the array element, or of the instance, that was written.
        """
        self.barrier_set.card_mark(self, address)

    def membar(self) -> None:
        """Emit a StoreLoad fence. x86 guarantees the other orderings."""
        self.lock_add(dword(rsp), 0)

    def call_barrier_stub(self, entry: Entry) -> None:
        """Call `entry`, which preserves all registers but r10 and r11, and never reads the operand stack."""
        self.call(self.entry(entry))

    def save_bytecode_position(self) -> None:
        """In a bytecode's template, save the bytecode pointer in the frame. Elsewhere the last call has done so."""

    def load_tos(self, kind: Kind, source: Mem) -> None:
        """Load the field or array element of type `kind` at `source` into rax, or xmm0 if it is floating-point."""
        source = source.sized(kind.size)
        if kind is OBJECT:
            self.load_heap_oop(rax, source)
        elif kind.is_floating:
            self.move_floating(kind, xmm0, source)
        elif kind in (BYTE, SHORT):
            self.movsx(eax, source)
        else:
            self.load(rax, source)

    def store_tos(self, kind: Kind, destination: Mem) -> None:
        """Store rax or xmm0 into the field or array element of type `kind` at `destination`.

        Clobbers rax for a reference or a boolean. For a reference, the caller must mark the card.
        """
        destination = destination.sized(kind.size)
        if kind is OBJECT:
            self.store_heap_oop(destination, rax)
        elif kind.is_floating:
            self.move_floating(kind, destination, xmm0)
        else:
            if kind is BOOLEAN:
                self.narrow(kind)
            self.mov(destination, rax.sized(kind.size))

    def move_floating(self, kind: Kind, destination: RegisterOrMemory, source: RegisterOrMemory) -> None:
        {FLOAT: self.movss, DOUBLE: self.movsd}[kind](destination, source)

    def narrow(self, kind: Kind) -> None:
        """Truncate the int in eax to `kind`, and extend it back to 32 bits."""
        if kind is BOOLEAN:
            self.and_(eax, 1)
        elif kind is CHAR:
            self.movzx(eax, rax.sized(2))
        else:
            self.movsx(eax, rax.sized(kind.size))

    # Classes

    def resolve_oop_handle(self, destination: Reg64, handle: Mem) -> None:
        """Load into `destination` the object of the handle whose address is stored at `handle`."""
        self.mov(destination, qword(self.fetch(destination, handle)).named("the handle's object"))

    @phase
    def load_mirror(self, destination: Reg64, klass: RegisterOrConstant) -> None:
        """Load the java.lang.Class of `klass` into `destination`."""
        self.resolve_oop_handle(destination, Klass(klass).java_mirror)

    @phase
    def check_klass_subtype(self, subtype: Reg64, supertype: RegisterOrConstant, failure: Label) -> None:
        """Jump to `failure` unless the Klass in `subtype` is a subtype of `supertype`.

        One comparison decides for a primary supertype; otherwise the secondary supers are searched. Clobbers
        only r10 and r11.
        """
        offset = self.fetch(r10, Klass(supertype).super_check_offset)
        self.cmp(qword(subtype + offset).named("primary super, or the secondary cache"), supertype)
        with self.rarely(Cond.NOT_EQUAL, "secondary supers"):
            cache_offset = Named(Klass.secondary_super_cache.offset, "offset of secondary_super_cache")
            self.jcc(negate_condition(self.equal(offset, cache_offset)), failure)
            if self.falls_through:
                self._scan_secondary_supers(subtype, supertype, failure)

    def _scan_secondary_supers(self, subtype: Reg64, supertype: RegisterOrConstant, failure: Label) -> None:
        self.mov(r10, Klass(subtype).secondary_supers)
        scan = self.here()
        self.mov(r11, qword(r10))
        self.jump_if_zero(r11, failure)
        self.add(r10, 8)
        self.jump_if(r11, Cond.NOT_EQUAL, supertype, scan)
        self.mov(Klass(subtype).secondary_super_cache, supertype)

    @phase
    def clinit_barrier(self, klass: RegisterOrConstant, failure: Label) -> None:
        """Jump to `failure` unless `klass` is initialized, or this thread is initializing it. Clobbers r10."""
        state = self.fetch(r10, Klass(klass).init_state)
        with self.rarely(
            negate_condition(self.equal(state, ClassState.FULLY_INITIALIZED)), "not initialized"
        ):
            self.jump_if(Klass(klass).init_thread, Cond.NOT_EQUAL, r15, failure)

    @phase
    def lookup_virtual_method(self, klass: Reg64, vtable_index: RegisterOrConstant) -> None:
        """Load the Method at `vtable_index` in the vtable of `klass` into rbx."""
        self.mov(rbx, Klass(klass).vtable.element(vtable_index))

    def find_itable_entry(self, klass: Reg64, interface: RegisterOrConstant) -> ItableOffsetEntry[Reg64]:
        """Search the itable of `klass` for `interface`, and return the entry, whose address is in r10.

        Throws IncompatibleClassChangeError if there is none. Clobbers r11.
        """
        entry = ItableOffsetEntry(r10)
        self.mov(r10, Klass(klass).itable)
        compare = self.here()
        self.cmp(entry.interface, interface)
        with self.rarely(Cond.NOT_EQUAL, "next interface"):
            self.mov(r11, entry.interface)
            self.add(r10, ItableOffsetEntry.SIZE)
            self.test(r11, r11)
            self.jcc(Cond.NOT_ZERO, compare)
            self.mov(r13, FRAME.bcp)  # in a linkTo method, r13 holds the sender's sp
            self.throw(Throw.INCOMPATIBLE_CLASS_CHANGE, klass, interface)
        return entry

    @phase
    def lookup_interface_method(
        self, klass: Reg64, interface: RegisterOrConstant, method: RegisterOrConstant
    ) -> None:
        """Load into rbx the Method with which `klass` implements `method` of `interface`.

        Throws IncompatibleClassChangeError if `klass` does not implement `interface`. Clobbers `klass`.
        """
        self.add(klass, self.find_itable_entry(klass, interface).offset)
        index = self.fetch(rbx, Method(method).vtable_index)
        if isinstance(index, int):
            index = (1 << 32) - index
        else:
            self.neg(index.r32)
        self.mov(rbx, qword(klass + 8 * VtableIndex.ITABLE_BASE).element(index).named("itable slot"))

    # Allocation. Eden is zeroed in bulk, so only headers are written here.

    @phase
    def tlab_allocate(self, size: RegisterOrConstant, failure: Label) -> None:
        """Allocate `size` zeroed bytes in the TLAB, refilling it if necessary, and leave their address in rax.

        Jump to `failure` if the runtime must allocate them instead. Clobbers rdi.
        """
        self.mov(rax, THREAD.tlab_top)
        self.lea(rdi, rax + size)
        self.cmp(rdi, THREAD.tlab_end)
        done = Label()
        with self.rarely(Cond.ABOVE, "refill"):
            self.mov(rdi, size)
            self.call(self.entry(Stub.EDEN_ALLOCATE))
            self.jump_if_zero(rax, failure)
            self.jmp(done)
        self.mov(THREAD.tlab_top, rdi)
        self.bind(done)

    def allocate_instance(self, klass: RegisterOrConstant, failure: Label) -> None:
        """Allocate an instance of `klass` into rax, or jump to `failure` if that needs the runtime.

        Clobbers rsi and rdi.
        """
        self.clinit_barrier(klass, failure)
        size = self.fetch(rsi, Klass(klass).layout_helper)
        self.jcc(self.any_bit_set(size, SLOW_PATH_BIT), failure)
        self.tlab_allocate(size, failure)
        self.initialize_header(klass)

    def array_size(self, size: Reg64, klass: Reg64, length: Reg | Mem) -> None:
        """Compute into `size` the aligned size in bytes of an array of `klass` and `length`. Clobbers rcx."""
        self.movzx(ecx, Klass(klass).log2_element_size)
        self.mov(size.r32, length)
        self.shl(size, rcx.sized(1))
        self.add(size, Array.SIZE + OBJECT_ALIGNMENT - 1)
        self.and_(size, -OBJECT_ALIGNMENT)

    @phase
    def try_allocate_array(self, failure: Label) -> None:
        """Allocate an array with the Klass in rbx and the length in edx into rax, or jump to `failure`.

        A negative length is treated as unsigned and exceeds any eden, so it also fails. Clobbers rcx, rsi and
        rdi.
        """
        self.array_size(rsi, rbx, rdx.r32)
        self.tlab_allocate(rsi, failure)
        self.initialize_header(rbx)
        self.mov(Array(rax).length, rdx.r32)

    def allocate_array(self) -> None:
        """Like `try_allocate_array`, but call the runtime on failure, with the clobbers of `call_vm`."""
        slow_path = Label("slow case")
        self.try_allocate_array(slow_path)
        with self.out_of_line(slow_path):
            self.call_vm(Runtime.NEWARRAY, rbx, rdx)

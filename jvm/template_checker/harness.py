"""The test harness: an interpreter and a hand-built frame in which one template is single-stepped.

It always uses the emulated CPU, so that a template can corrupt nothing but the harness's memory.
"""

from __future__ import annotations

import struct
from contextlib import suppress
from random import Random
from typing import Any, NamedTuple

from asm.cpu import (
    GUEST_CODE_START,
    REGISTER_NAMES,
    TRAP_FLAG,
    CpuFaultError,
    CpuTrapError,
    Registers,
    create_cpu,
)
from asm.disassembler import DecodingError, disassemble
from asm.memory import CODE, G, K, M
from asm.syntax import Syntax
from jvm.template_checker.cases import NULL, OBJECT, STRING, UNUSED, Case, Reference
from jvm.template_checker.machine_code import TemplateCode
from templates import address_map
from templates.address_map import (
    C_HEAP,
    CARD_SHIFT,
    CARD_SIZE,
    CARD_TABLE,
    CLEAN_CARD,
    GLOBALS,
    METASPACE,
    STACKS,
)
from templates.bytecodes import Op, get_switch_operands_bci
from templates.custom_templates import FREE_OPCODES
from templates.entry_formats.format import Entry, EntryKind, FieldInfo
from templates.interp_masm import get_table_row
from templates.interpreter import Interpreter
from templates.kinds import DTOS, FTOS, INT, KIND_OF, LTOS, VTOS, Kind, TosState
from templates.layouts.frame import SLOT, Frame
from templates.layouts.metadata import ConstantPool, Klass, Method, Tag, array_layout_helper
from templates.layouts.objects import OOP_SHIFT
from templates.layouts.thread import DISPATCH_TABLE_LENGTH, VM_GLOBALS, Globals, JavaThread
from templates.linkage import ErrorExit, Runtime, Stub, Throw
lazy from asm.unicorn_cpu import UnicornCpu

MAX_STEPS = 20_000

# Each cell of the dispatch table points to an address of its own here, so rip identifies the cell.
_DISPATCH_TARGETS = CODE.end - 8 * K
_RETURN_ADDRESS = _DISPATCH_TARGETS - 8

_THREAD = STACKS.start + 64 * K
FP = STACKS.start + 32 * K
LOCAL_SLOTS = 304
LOCALS = FP + SLOT * (LOCAL_SLOTS + 1)
STACK_BOTTOM = FP + Frame.monitor_block_top.offset
_METHOD, _POOL, _TAGS, _CACHE = (METASPACE.start + 16 * K * n for n in range(1, 5))
_KLASSES = METASPACE.start + 128 * K
BCP = METASPACE.start + 512 * K + 1  # so that a switch needs padding
CODE_SIZE = 96
# The first object has a card and a G1 region to itself, so that a store between two objects needs each barrier.
HEAP, HEAP_SIZE, OBJECT_SIZE = address_map.HEAP.start + 1 * G - CARD_SIZE, 2 * K, 64
_SATB_BUFFER, _CARD_BUFFER, _BUFFER_SIZE = _THREAD + 4 * K, _THREAD + 5 * K, 1 * K
CARDS = CARD_TABLE.start + (HEAP >> CARD_SHIFT)
_FIELD_OFFSET, _FIELD_ENTRY_COUNT, _POLL_COUNTDOWN = 24, 384, 1000
_TAG_BY_TYPE = {"I": Tag.INTEGER, "F": Tag.FLOAT, "J": Tag.LONG, "D": Tag.DOUBLE}
_RANDOM_BYTES = Random(0).randbytes(8 * K)  # fills the memory that a template must not rely on
_POISON = 0x5BAD_BAD0 << 32
_UNFUSED_FORMS = {Op.ILOAD: Op.FAST_ILOAD, Op.ALOAD_0: Op.FAST_ALOAD_0}


class Dispatch(NamedTuple):
    """The template dispatched to the entry of `opcode` for `state`."""

    state: TosState
    opcode: int


class Fault(NamedTuple):
    """The instruction at `address` faulted, or jumped outside the generated code."""

    address: int


RETURNED, STEP_LIMIT_EXCEEDED = "returns", "endless"
Exit = Dispatch | Throw | Stub | Runtime | ErrorExit | Fault | str


class RunResult(NamedTuple):
    """The state of the registers and of memory after a template has run."""

    exit: Exit
    registers: Registers
    instruction_count: int
    stack: list[int]  # deepest first, including the cached value
    frame: bytes
    locals: bytes
    heap: bytes
    cards: bytes
    satb_entries: frozenset[int]  # what G1's barriers have logged
    card_entries: frozenset[int]
    code: bytes
    has_polled: bool


class TemplateHarness:
    def __init__(self, interpreter: Interpreter) -> None:
        self.interpreter, self._strategies = interpreter, interpreter.options.strategies
        self.header = interpreter.options.strategies.header
        self._template_code = b""  # located at interpreter.end
        self._instruction_texts: dict[int, str] = {}  # by address
        self._cpu = create_cpu("unicorn")
        self._cpu.enable_traps()
        self._memory = self._cpu.memory
        for address in (STACKS.start, METASPACE.start, HEAP, CARDS, C_HEAP.start):
            self._memory.commit(address, 1 * M)
        # A missing bounds check is then a wrong result, on which the JDK can still start, and not a fault.
        assert isinstance(self._cpu, UnicornCpu)
        self._cpu.redirect_stray_accesses(C_HEAP.start)
        self.interpreter.install(self._memory)
        self._memory.write(_RETURN_ADDRESS, b"\x90" * (DISPATCH_TABLE_LENGTH + 16))
        self._globals = Globals(self._memory, GLOBALS.start)
        for cell in range(DISPATCH_TABLE_LENGTH):
            self._globals.get_table(Globals.active_table)[cell] = _DISPATCH_TARGETS + cell
        runtime_calls = [call for call in Runtime if call.symbol in interpreter.entries]
        exits: list[Any] = [*Throw, *ErrorExit, *runtime_calls, Stub.THROW_EXCEPTION]
        self._exits: dict[int, Exit] = {self.interpreter.get_address(each): each for each in exits}
        self._exits[_RETURN_ADDRESS] = RETURNED
        self._cache = self._create_cache()
        self._filled_entries: list[Entry] = []  # by the last run
        self._klasses: dict[str, int] = {}
        # Allocated in a fixed order, so that two harnesses write the same object headers.
        for name in ("Object", "String", *(f"[{element}" for element in "ATIJFDCSBZ")):
            self._get_klass(name)
        self.objects: dict[int, Reference] = {}  # of the last run, by address

    def close(self) -> None:
        self._cpu.close()

    def install(self, template: TemplateCode) -> None:
        """Write `template` after the interpreter's code, and point the dispatch tables' cells for its opcode at it."""
        self._template_code, self._instruction_texts = template.code, {}
        self._cpu.patch_code(self.interpreter.end, template.code)
        targets = dict(template.table_cells)
        rows = [get_table_row(VM_GLOBALS.normal_table, state) for state in TosState]
        for row in (*rows, VM_GLOBALS.wentry_point):
            cell = row.element(template.opcode).displacement
            error_exit = self.interpreter.table_cells[row.element(FREE_OPCODES[0]).displacement]
            self._memory.u64[cell >> 3] = targets.get(cell, error_exit)

    def describe_instruction(self, address: int) -> str | None:
        """Return the instruction at `address` in Intel syntax, or None if no instruction starts there."""
        if address not in self._instruction_texts:
            codelet = self.interpreter.code.codelet_at(address)
            code, start = (
                (codelet.code, codelet.start) if codelet else (self._template_code, self.interpreter.end)
            )
            with suppress(DecodingError):
                for decoded in disassemble(code, start):
                    self._instruction_texts[decoded.address] = " ".join(
                        Syntax.INTEL.format_instruction(decoded)
                    ).strip()
        return self._instruction_texts.get(address)

    def run(self, case: Case, op: Op | None = None) -> RunResult:
        """Run the template of `op` on `case`. If `op` is None, run the templates of the case's parts in sequence."""
        parts = case.layout.parts
        ops = [op] if op is not None else [_UNFUSED_FORMS.get(part, part) for part in parts]
        registers, state, instruction_count = self._set_up_case(case, ops[0]), case.state, 0
        for each in ops:
            table = Globals.wentry_point if case.layout.is_wide else Globals.normal_table
            registers["rip"] = self._globals.get_table(table)[
                each + (0 if case.layout.is_wide else 256 * state)
            ]
            exit, registers, step_count = self._step_until_exit(registers | {"rbx": each})
            instruction_count += step_count
            if not isinstance(exit, Dispatch):
                break
            state = exit.state
        read = self._memory.read
        return RunResult(
            exit,
            registers,
            instruction_count,
            self._read_stack(registers, exit.state) if isinstance(exit, Dispatch) else [],
            read(STACK_BOTTOM, FP + 2 * SLOT - STACK_BOTTOM),
            read(FP + 2 * SLOT, SLOT * (LOCAL_SLOTS + 4)),
            read(HEAP, HEAP_SIZE),
            read(CARDS, HEAP_SIZE >> CARD_SHIFT),
            self._read_queue(_SATB_BUFFER),
            self._read_queue(_CARD_BUFFER),
            read(BCP, CODE_SIZE),
            JavaThread(self._memory, _THREAD).poll_countdown != _POLL_COUNTDOWN,
        )

    def _step_until_exit(self, registers: Registers) -> tuple[Exit, Registers, int]:
        """Single-step from `registers`. Return the exit, the final registers and the number of instructions."""
        previous_rip = registers["rip"]
        for step_count in range(MAX_STEPS):
            rip = registers["rip"]
            if 0 <= rip - _DISPATCH_TARGETS < DISPATCH_TABLE_LENGTH:
                state, opcode = divmod(rip - _DISPATCH_TARGETS, 256)
                return Dispatch(TosState(state).widened, opcode), registers, step_count
            if rip in self._exits:
                return self._exits[rip], registers, step_count
            if not GUEST_CODE_START <= rip < self.interpreter.end + len(self._template_code):
                return Fault(previous_rip), registers, step_count
            previous_rip = rip
            try:
                self._cpu.resume(registers | {"rflags": registers["rflags"] | TRAP_FLAG})
            except CpuTrapError as trap:
                registers = trap.registers
                continue
            except CpuFaultError:
                pass
            return Fault(rip), registers, step_count
        return STEP_LIMIT_EXCEEDED, registers, MAX_STEPS

    def _read_stack(self, registers: Registers, state: TosState) -> list[int]:
        slots = range(STACK_BOTTOM - SLOT, max(registers["rsp"], STACK_BOTTOM - 4 * K) - 1, -SLOT)
        cached = [registers["xmm0" if state in (FTOS, DTOS) else "rax"]] * count_cached_slots(state)
        return [self._memory.u64[address >> 3] for address in slots] + cached

    def _read_queue(self, buffer: int) -> frozenset[int]:
        return frozenset(filter(None, self._memory.u64[buffer >> 3 : (buffer + _BUFFER_SIZE) >> 3]))

    # Building the input state

    def _set_up_thread(self) -> None:
        """Write the record of a thread during concurrent marking, whose queues are empty."""
        thread = JavaThread(self._memory, _THREAD)
        thread.poll_countdown, thread.satb_mark_queue_active = _POLL_COUNTDOWN, True
        thread.satb_mark_queue_buffer, thread.dirty_card_queue_buffer = _SATB_BUFFER, _CARD_BUFFER
        thread.satb_mark_queue_index = thread.dirty_card_queue_index = _BUFFER_SIZE
        for buffer in (_SATB_BUFFER, _CARD_BUFFER):
            self._memory.fill(buffer, _BUFFER_SIZE)

    def _create_cache(self) -> int:
        """Write a ConstantPoolCache with unresolved field entries, and return its address."""
        top = _CACHE

        def allocate(size: int) -> int:
            nonlocal top
            top += size
            return top - size

        entries = self._strategies.entries
        pool_indexes: dict[str, list[int]] = {array.ARRAY_NAME: [] for array in entries.arrays}
        pool_indexes[entries.ENTRY_TYPES[EntryKind.FIELD].ARRAY_NAME] = [0] * _FIELD_ENTRY_COUNT
        cache = entries.CACHE_LAYOUT(
            self._memory, entries.create_cache(self._memory, allocate, pool_indexes, {})
        )
        cache.constant_pool = _POOL
        return cache.address

    def _set_up_case(self, case: Case, op: Op) -> Registers:
        """Write the frame, heap and bytecodes of `case` with `op` as the opcode, and return the entry registers."""
        memory, layout = self._memory, case.layout
        memory.write(FP - 4 * K, _RANDOM_BYTES)
        memory.write(HEAP, _RANDOM_BYTES[:HEAP_SIZE])
        memory.fill(CARDS, HEAP_SIZE >> CARD_SHIFT, CLEAN_CARD)
        memory.write(BCP, self._encode_bytecodes(case, op).ljust(CODE_SIZE, bytes([Op.POP])))
        self.objects = {}
        self._set_up_thread()

        frame = Frame(memory, FP)
        frame.return_address, frame.sender_sp, frame.last_sp = _RETURN_ADDRESS, LOCALS + SLOT, 0
        frame.method, frame.cache = _METHOD, self._cache
        frame.locals = self._strategies.frames.encode(FP, LOCALS)
        frame.monitor_block_top = self._strategies.frames.encode(FP, STACK_BOTTOM)
        self._set_up_metadata(case)
        for index, value in case.locals:
            address = LOCALS - SLOT * (index + (value.type in ("J", "D")))
            upper_half = _POISON if value.type in ("I", "F") else 0  # a store leaves it as it was
            memory.u64[address >> 3] = self._encode_value(value.type, case.values[value]) | upper_half

        registers = {name: _POISON + 0x1234_5601 + 2 * n for n, name in enumerate(REGISTER_NAMES)}
        slots = [_POISON, _POISON + 1] + [
            self._encode_value(v.type, case.values.get(v)) for v in layout.inputs
        ]
        if case.state is not VTOS:
            registers["xmm0" if case.state in (FTOS, DTOS) else "rax"] = slots[-1]
            del slots[-count_cached_slots(case.state) :]
        sp = STACK_BOTTOM - SLOT * len(slots)
        memory.write(sp, struct.pack(f"<{len(slots)}Q", *reversed(slots)))
        return registers | {"rsp": sp, "rbp": FP, "r13": BCP, "r14": LOCALS, "r15": _THREAD, "rflags": 2}

    def _encode_bytecodes(self, case: Case, op: Op) -> bytes:
        layout, code = case.layout, bytearray([Op.WIDE] if case.layout.is_wide else [])
        for position, (part, operands) in enumerate(zip(layout.parts, layout.operands, strict=True)):
            code.append(part if position else op)
            for format_, variable in operands:
                value = case.values[variable] % 256 ** len(format_)
                code += value.to_bytes(len(format_), "little" if format_[0] == "J" else "big")
        if layout.extra_input and not op.length:
            keys = case.values[layout.extra_input]
            offsets = [100 + n if n % 2 else -100 - n for n in range(len(keys))]
            pairs = [word for pair in zip(keys, offsets, strict=True) for word in pair]
            words = [keys[0], keys[-1], *offsets] if op is Op.TABLESWITCH else [len(keys), *pairs]
            code = code.ljust(get_switch_operands_bci(BCP) - BCP, b"\0") + struct.pack(
                f">{len(words) + 1}i", 99, *words
            )
        return bytes(code)

    def _set_up_metadata(self, case: Case) -> None:
        memory, layout = self._memory, case.layout
        extra_input = case.values[layout.extra_input] if layout.extra_input else None
        Method(memory, _METHOD).result_type = (
            extra_input if isinstance(extra_input, Kind) else INT
        ).basic_type
        ConstantPool(memory, _POOL).tags = _TAGS
        memory.fill(_POOL + ConstantPool.entries.offset, 4 * K)
        while self._filled_entries:
            entry = self._filled_entries.pop()
            memory.fill(entry.address, entry.LAYOUT.SIZE)
        for format_, variable in (operand for part in layout.operands for operand in part):
            index = case.values[variable]
            if format_[0] == "J":
                entries = self._strategies.entries
                entry = entries.get_entry(memory, self._cache, entries.ENTRY_TYPES[EntryKind.FIELD], index)
                entry.set_field(FieldInfo(0, _FIELD_OFFSET, 0, 0))
                self._filled_entries.append(entry)
            elif format_[0] == "k" and layout.extra_input:
                type_ = layout.extra_input.type
                memory.u8[_TAGS + index] = _TAG_BY_TYPE.get(type_ or "", Tag.CLASS)
                word = self._encode_value(type_, extra_input) if type_ else self._get_klass(str(extra_input))
                ConstantPool(memory, _POOL).get_table(ConstantPool.entries, index + 1)[index] = word

    def _encode_value(self, type_: str | None, value: Any) -> int:
        """Return the slot's bits for `value` of `type_`. A Reference is allocated first."""
        if isinstance(value, Reference):
            return self._allocate_object(value)
        if type_ in (None, UNUSED):
            return _POISON
        return int.from_bytes(struct.pack(f"<{KIND_OF[type_].code}", value), "little")

    def _allocate_object(self, reference: Reference) -> int:
        if reference is NULL:
            return 0
        if not reference.element and (
            addresses := [a for a, each in self.objects.items() if each is reference]
        ):
            return addresses[0]
        address = HEAP + CARD_SIZE + OBJECT_SIZE * (2 * len(self.objects) - 1)
        self.objects[address] = reference
        class_name = {OBJECT: "Object", STRING: "String"}.get(reference, f"[{reference.element}")
        self.header.write_header(self._memory, address, self._get_klass(class_name))
        if reference.element:
            self.header.Array(self._memory, address).length = reference.length
        if reference.element in ("A", "T"):
            self._memory.u32[(address + self.header.get_array_base(KIND_OF["L"])) >> 2] = address >> OOP_SHIFT
        return address

    def _get_klass(self, name: str) -> int:
        """Return the address of the Klass `name`, which has only the fields for type checks and extends Object."""
        if name not in self._klasses:
            address = self._klasses[name] = _KLASSES + 1 * K * len(self._klasses)
            klass, depth = Klass(self._memory, address), int(name != "Object")
            klass.super_check_offset = Klass.primary_supers.offset + 8 * depth
            klass.get_table(Klass.primary_supers)[0] = self._get_klass("Object")
            klass.get_table(Klass.primary_supers)[depth] = address
            if name in ("[A", "[T"):
                klass.element_klass = self._get_klass("Object" if name == "[A" else "String")
            if name[0] == "[":
                klass.layout_helper = array_layout_helper(KIND_OF.get(name[1], KIND_OF["L"]), self.header)
        return self._klasses[name]


def count_cached_slots(state: TosState) -> int:
    """Return how many slots of the operand stack `state` keeps in a register."""
    return 0 if state is VTOS else 2 if state in (LTOS, DTOS) else 1

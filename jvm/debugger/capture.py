"""Take a snapshot of a halted VM. This creates no handle, allocates nothing and loads no class."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, islice
from typing import cast

from asm.cpu import REGISTER_NAMES, Registers
from jvm.classfile.descriptors import format_type_name
from jvm.debugger.addresses import AddressDescriber, format_method_name, format_thread_name
from jvm.debugger.code_map import CodeMap
from jvm.debugger.dead_locals import STALE_BIT
from jvm.debugger.header_annotations import describe_basic_lock
from jvm.debugger.machine import Halt, Machine
from jvm.debugger.slot_types import CONSUMED, UNKNOWN, Types, get_slot_count, get_slot_types, is_store
from jvm.debugger.snapshot import Bytecode, Frame, Position, Register, Slot, Snapshot, ThreadInfo
from jvm.debugger.source_files import SourceFiles, get_source_file_name
from jvm.debugger.template_state import TemplateState, get_tos_register
from jvm.inspect.metadata import format_bytecode_parts, get_instructions
from jvm.inspect.text import escape_unprintable
from jvm.inspect.waits import find_deadlocks
from jvm.oops.method import Method
from jvm.runtime.frames import JavaFrame, read_frame_pointer, walk_frames
from jvm.runtime.threads import JavaThread
from templates.layouts import frame as layout
from templates.layouts.frame import SLOT, BasicObjectLock
lazy from jvm.debugger.collection.watcher import CollectorWatcher
lazy from jvm.vm import VM

_TYPE_NAMES = {"I": "int", "J": "long", "F": "float", "D": "double", "A": "ref", "R": "retaddr"}
_TYPE_NAMES |= {UNKNOWN: "", CONSUMED: ""}
_FLAGS = {"CF": 0, "PF": 2, "ZF": 6, "SF": 7, "OF": 11}


def find_innermost_frame(vm: VM, registers: Registers) -> JavaFrame | None:
    """Return the current thread's newest complete frame, or None. Its `sp` is the end of its operand stack."""
    if not registers:
        return next(vm.thread.iterate_frames(), None)
    fp, sp = registers["rbp"], registers["rsp"]
    if fp and sp > fp + layout.Frame.monitor_block_top.offset:  # a method entry is still building this one
        fp = layout.Frame(vm.memory, fp).link
    return (
        JavaFrame(vm.universe, fp, read_frame_pointer(vm.universe, fp, layout.Frame.last_sp) or sp)
        if fp
        else None
    )


def describe_flags(rflags: int) -> str:
    return " ".join(flag for flag, bit in _FLAGS.items() if rflags >> bit & 1) or "none set"


def _will_jump(mnemonic: str, rflags: int) -> bool | None:
    """Return whether the conditional jump `mnemonic` is taken with `rflags`, or None for any other instruction."""
    carry, parity, zero, sign, overflow = (bool(rflags >> bit & 1) for bit in _FLAGS.values())
    less = sign != overflow
    conditions = {"je": zero, "jl": less, "jle": less or zero, "jb": carry, "jbe": carry or zero}
    conditions |= {"js": sign, "jo": overflow, "jp": parity}
    opposites = {
        "jne": "je",
        "jge": "jl",
        "jg": "jle",
        "jae": "jb",
        "ja": "jbe",
        "jns": "js",
        "jno": "jo",
        "jnp": "jp",
    }
    return not conditions[opposites[mnemonic]] if mnemonic in opposites else conditions.get(mnemonic)


@lru_cache(maxsize=256)
def get_line_numbers(method: Method) -> dict[int, int]:
    """Return the source line of every instruction in `method` by bci, or -1 where it is unknown."""
    starts, line = dict(reversed(list(method.const_method.read_line_numbers()))), -1
    return {bci: (line := starts.get(bci, line)) for bci in get_instructions(method)}


@lru_cache(maxsize=256)
def _decode_bytecodes(method: Method, code: bytes) -> tuple[Bytecode, ...]:
    lines = get_line_numbers(method)
    return tuple(
        Bytecode(bci, code[bci : instruction.end], *format_bytecode_parts(method, bci), lines[bci])
        for bci, instruction in get_instructions(method).items()
    )


class Capture:
    def __init__(
        self, machine: Machine, code: CodeMap, addresses: AddressDescriber, sources: SourceFiles
    ) -> None:
        self._machine, self._vm = machine, machine.vm
        self._code, self._addresses, self._sources = code, addresses, sources
        self._collector = cast("CollectorWatcher", machine.vm.probes.collector_controller)

    def take_snapshot(self, template_state: TemplateState, max_frame_count: int) -> Snapshot:
        """Return a snapshot without events or notes. If `max_frame_count` is 0, it has no registers either."""
        machine = self._machine
        if machine.halt is Halt.EXIT:
            return Snapshot("", (), "", (), False, None, (), machine.exit_status)
        thread = self.find_current_thread()
        frames, has_more = self.capture_frames(thread, template_state, max_frame_count)
        position: Position | None = None
        registers: tuple[Register, ...] = ()
        if max_frame_count and not machine.has_left_guest:
            position = self._capture_position(
                machine.registers, template_state, machine.halt is Halt.BYTECODE
            )
            registers = tuple(
                self._capture_registers(machine.registers, template_state, frames[0] if frames else None)
            )
        elif max_frame_count and self._collector.registers:
            position = self._capture_position(self._collector.registers, TemplateState(), is_at_entry=False)
            registers = self._collector.capture_registers()
        name, thread_id = self.format_thread_name(thread), machine.thread_ids.get_id(thread)
        return Snapshot(
            "",
            (),
            name,
            tuple(frames),
            has_more,
            position,
            registers,
            thread_id=thread_id,
            model=self._vm.strategies.model,
            collection=self._collector.read_status(),
        )

    def find_current_thread(self) -> JavaThread:
        """Return the running thread or, if none is, the pinned one or the first with a frame of a user class."""
        if self._machine.halt is not Halt.IDLE:
            return self._vm.thread
        if pinned_thread := self._vm.scheduler.pinned_thread:
            return pinned_thread
        threads = [*chain(*find_deadlocks(self._vm)), *self._vm.scheduler.threads.values()]
        return next(
            (t for t in threads if any(f.method.holder.is_user_class for f in t.iterate_frames())), threads[0]
        )

    def format_thread_name(self, thread: JavaThread) -> str:
        return format_thread_name(thread)

    def capture_thread(self, thread: JavaThread) -> ThreadInfo:
        if thread is self._vm.thread and self._machine.halt is not Halt.IDLE:
            state = "running"
        else:
            state = "blocked" if thread.blocked_on else "waiting" if thread.is_blocked else "runnable"
        return ThreadInfo(
            self._machine.thread_ids.get_id(thread), format_thread_name(thread), state, thread.is_daemon
        )

    def walk_stack(self, thread: JavaThread) -> Iterator[tuple[JavaFrame, Registers]]:
        """Yield the frames of `thread`, innermost first. Only the running frame comes with the CPU's registers."""
        registers = self._machine.registers if thread is self._vm.thread else {}
        for frame in (
            walk_frames(find_innermost_frame(self._vm, registers)) if registers else thread.iterate_frames()
        ):
            yield frame, registers
            registers = {}

    def capture_frames(
        self, thread: JavaThread, template_state: TemplateState, limit: int
    ) -> tuple[list[Frame], bool]:
        """Return the innermost `limit` frames of `thread`, and whether it has more."""
        java_frames = list(islice(self.walk_stack(thread), limit + 1))
        frames = [self.capture_frame(*each, template_state) for each in java_frames[:limit]]
        return frames, len(java_frames) > limit

    def find_frame(self, frame_id: int, template_state: TemplateState) -> Frame | None:
        """Return the activation `frame_id` as it is now, or None if it is on no thread's stack."""
        for thread in self._vm.scheduler.threads.values():
            for frame, registers in self.walk_stack(thread):
                if self._machine.frame_ids.has_id(frame.fp, frame_id):
                    return self.capture_frame(frame, registers, template_state)
        return None

    def capture_frame(self, frame: JavaFrame, registers: Registers, template_state: TemplateState) -> Frame:
        """Return the contents of `frame`. `registers` is empty unless it is the running frame."""
        frame_id = self._machine.frame_ids.get_id(frame.fp)  # first, because this restores the `mdp` slot
        method, code, types = frame.method, frame.method.const_method, get_slot_types(frame.method)
        depth = (frame.monitor_block_top - frame.sp) // SLOT
        if registers and frame.fp == template_state.fp and method is template_state.method:
            bci, in_memory = template_state.bci, template_state.in_memory
        else:
            running_bci = registers.get("r13", 0) - code.code_base
            bci = running_bci if running_bci in types.instructions else frame.bci
            has_returned = bool(registers) and 0 < template_state.fp < frame.fp
            in_memory = types.get_operands_on_return(bci) if has_returned else types.get_types(bci).operands
            template_state = TemplateState()
            if registers and self._code[registers["rip"]].codelet is self._code.exception_handling:
                in_memory = (UNKNOWN,) * min(depth, 1)
        operands = list(self._capture_operands(frame, in_memory[: max(depth, 0)]))
        if cached := template_state.cached:
            bits = registers[register := get_tos_register(cached)]
            text = self._addresses.describe_value(cached, bits)
            operands.append(Slot(register, _TYPE_NAMES[cached], text, bits, None, len(in_memory)))

        instruction = types.instructions.get(bci)
        has_stored = template_state.is_done and instruction is not None and is_store(instruction)
        return Frame(
            format_method_name(method),
            escape_unprintable(method.descriptor),
            method.holder.is_library,
            method.is_native,
            bci,
            get_line_numbers(method).get(bci, -1),
            escape_unprintable(get_source_file_name(method.holder)),
            self._sources.get_lines(method.holder),
            _decode_bytecodes(method, bytes(code.bytecodes)),
            frame.fp,
            tuple(self._capture_locals(frame, instruction.end if instruction and has_stored else bci)),
            tuple(self.capture_fixed_slots(frame)),
            tuple(operands),
            frame_id,
        )

    def _read_slots(self, first: int, types: Types) -> Iterator[tuple[int, str, int, int]]:
        """Yield the slot, type, address and bits of each value from the address `first` downwards.

        A long or double is in the lower of its two slots.
        """
        slot = 0
        while slot < len(types):
            type_ = types[slot]
            if types[slot : slot + get_slot_count(type_)] != (type_,) * get_slot_count(type_):
                type_ = UNKNOWN  # the other half has been overwritten
            address = first - SLOT * (slot + get_slot_count(type_) - 1)
            yield slot, type_, address, self._vm.memory.u64[address >> 3]
            slot += get_slot_count(type_)

    def _capture_operands(self, frame: JavaFrame, types: Types) -> Iterator[Slot]:
        for slot, type_, address, bits in self._read_slots(frame.monitor_block_top - SLOT, types):
            yield Slot(
                "", _TYPE_NAMES[type_], self._addresses.describe_value(type_, bits), bits, address, slot
            )

    def find_local(self, frame: JavaFrame, bci: int, name: str) -> Slot | None:
        """Return the local `name` before `bci` of `frame`, or None. Its value is not described, which saves time."""
        return next(
            (slot for slot in self._capture_locals(frame, bci, has_text=False) if slot.name == name), None
        )

    def _capture_locals(self, frame: JavaFrame, bci: int, *, has_text: bool = True) -> Iterator[Slot]:
        types = get_slot_types(frame.method)
        variables = types.get_variables(bci)
        for slot, type_, address, bits in self._read_slots(
            frame.get_local_address(0), types.get_types(bci).locals
        ):
            name, java_type = "this" if not slot and not frame.method.is_static else "", _TYPE_NAMES[type_]
            display_type = type_
            if (variable := variables.get(slot)) and type_ != UNKNOWN:
                name, java_type = (
                    escape_unprintable(variable.name),
                    escape_unprintable(format_type_name(variable.descriptor)),
                )
                display_type = variable.descriptor if type_ == "I" and variable.descriptor in "ZC" else type_
            if type_ == UNKNOWN:
                text = "(unset)"
            elif type_ == "A" and bits & STALE_BIT:
                text = "(dead: the collector no longer updates it)"
            elif not has_text:
                text = ""
            elif type_ == "A" and not frame.method.holder.is_library and not self._collector.is_inside:
                text = self._addresses.describe_contents(bits)
            else:
                text = self._addresses.describe_value(display_type, bits)
            yield Slot(name, java_type, text, bits, address, slot)

    def capture_fixed_slots(self, frame: JavaFrame) -> Iterator[Slot]:
        """Yield the slots of `frame` from the return address down to the monitors."""
        fp, method, u64 = frame.fp, frame.method, self._vm.memory.u64
        holder = escape_unprintable(method.holder.external_name)
        descriptions = {
            layout.Frame.mirror: f"mirror of {holder}",
            layout.Frame.mdp: "method data pointer, always 0",
            layout.Frame.method: f"Method {format_method_name(method)}",
            layout.Frame.cache: f"ConstantPoolCache of {holder}",
            layout.Frame.bcp: f"{format_method_name(method)}@{frame.bci}, as last saved",
        }
        for field in layout.Frame.FIELDS:
            bits = u64[(fp + field.offset) >> 3]
            if field is layout.Frame.return_address:
                text = self._addresses.describe_address(bits)
            else:
                text = descriptions.get(field) or self._vm.strategies.frames.describe_value(field, bits)
            yield Slot(field.name, "", text, bits, fp + field.offset)
        highest = fp + layout.Frame.monitor_block_top.offset - BasicObjectLock.SIZE
        for address in range(highest, frame.monitor_block_top - 1, -BasicObjectLock.SIZE):
            lock = BasicObjectLock(self._vm.memory, address)
            yield Slot(
                "monitor.obj", "", self._addresses.describe_value("A", lock.obj), lock.obj, address + SLOT
            )
            name, text = describe_basic_lock(self._vm, lock)
            yield Slot(f"monitor.{name}", "", text, lock.displaced_header, address)

    def _capture_position(
        self, registers: Registers, template_state: TemplateState, is_at_entry: bool
    ) -> Position:
        codelet, line, instruction, _ = self._code[registers["rip"]]
        state = template_state.entry_state
        has_state = state is not None and not template_state.callee and codelet.number is not None
        return Position(
            codelet,
            line.address,
            state.name.lower() if state is not None and has_state else "",
            " > ".join(line.phases),
            is_at_entry,
            _will_jump(instruction.mnemonic, registers["rflags"]),
        )

    def _capture_registers(
        self, registers: Registers, template_state: TemplateState, frame: Frame | None
    ) -> Iterator[Register]:
        annotations = {name: annotation.text for name, annotation in template_state.annotations.items()}
        if not template_state.fp and not annotations:  # stopped at an address, so only the values are known
            annotations = {
                name: self._addresses.describe_address(registers[name])
                for name in ("rax", "rbx", "rcx", "rdx")
            }
        for name in ("r13", "r14", "rsp", "rbp"):
            annotations[name] = self._describe_frame_register(registers[name], frame, name)
        annotations["r15"] = self._addresses.describe_address(self._vm.thread.address)
        annotations["rip"] = self._addresses.describe_address(registers["rip"])
        annotations["rflags"] = describe_flags(registers["rflags"])
        if frame and frame.operands and (top := frame.operands[-1]).address is None:
            annotations[top.name] = f"{top.text}, the cached top of stack"
        return (Register(name, registers[name], annotations.get(name, "")) for name in REGISTER_NAMES)

    def _describe_frame_register(self, bits: int, frame: Frame | None, name: str) -> str:
        if frame and name == "r13":
            method = JavaFrame(self._vm.universe, frame.fp, 0).method
            if 0 <= (bci := bits - method.const_method.code_base) < method.const_method.code_size:
                return f"{frame.method}@{bci}"
        if frame and name == "rbp" and bits == frame.fp:
            return "this frame"
        if (
            frame
            and name == "r14"
            and bits == read_frame_pointer(self._vm.universe, frame.fp, layout.Frame.locals)
        ):
            return "address of local 0"
        if self._vm.thread.stack.contains(bits - 1):
            roles = {
                "r13": "the sender's sp",
                "r14": "the callee's local 0",
                "rsp": "top of the stack",
                "rbp": "a new frame",
            }
            return roles[name]
        return self._addresses.describe_value(UNKNOWN, bits)

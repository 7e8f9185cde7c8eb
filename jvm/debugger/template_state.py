"""Track a template's execution: the types on the operand stack, and an annotation for each register.

No template is described here. A register's annotation derives from the named operand that it was last loaded from.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from enum import Enum
from typing import Any, NamedTuple

from asm.cpu import Registers
from asm.layout import Field
from asm.operands import Mem, Named, Operand, Reg, Xmm
from jvm.debugger.addresses import AddressDescriber, format_number
from jvm.debugger.barrier_annotations import describe_barrier_result, explain_barrier_step
from jvm.debugger.code_map import CodeMap, LocatedInstruction
from jvm.debugger.header_annotations import describe_header_result, describe_mark_store
from jvm.debugger.linkage_values import LinkageDescriber
from jvm.debugger.slot_types import UNKNOWN, Types, get_slot_count, get_slot_types
from jvm.debugger.vm_call_notes import explain_vm_call_step
from jvm.inspect.metadata import describe_constant
from jvm.oops.method import Method
from jvm.runtime.frames import JavaFrame, read_frame_pointer
from templates.address_map import STACKS
from templates.bytecodes import Op
from templates.frame_formats import LOG_SLOT_SIZE
from templates.kinds import VTOS, TosState
from templates.layouts.cache_entry import CacheFlag
from templates.layouts.frame import SLOT, Frame
from templates.layouts.objects import OOP_SHIFT
from templates.layouts.thread import Globals, JavaThread
lazy from jvm.vm import VM

_READ_ONLY_MNEMONICS = {"cmp", "test", "push", "jmp", "call", "ucomiss", "ucomisd", "idiv", "div", "mul"}
_COPY_MNEMONICS = {"mov", "movzx", "movsx", "movsxd", "movss", "movsd", "movaps", "pop"}
_DERIVATIONS = {"shl": "{} << {}", "shr": "{} >> {}", "sar": "{} >> {}", "neg": "-({})", "not": "~({})"}
_VAGUE_PREFIXES = ("in ", "free ")  # such a description is shown with the operand's name
_FLOATING = re.compile(r"(?:cvt\w+2|add|sub|mul|div|sqrt|mov)s([sd])")


class RegisterAnnotation(NamedTuple):
    text: str
    subject: str = ""  # the name under which it appears in derived values


_CLOBBERED_BY_STUBS = dict.fromkeys(("r10", "r11"), RegisterAnnotation(""))


class TemplateState(NamedTuple):
    """What is known about the running template, before its next instruction."""

    method: Method | None = None
    bci: int = 0
    fp: int = 0  # 0 if the debugger has not seen this bytecode begin
    entry_state: TosState | None = None
    in_memory: Types = ()  # the operand stack, without its cached top
    cached: str = ""  # the type of the cached top, or "" if there is none
    result: Types = ()  # the operand stack once the bytecode is done
    is_done: bool = False
    annotations: Mapping[str, RegisterAnnotation] = {}
    callee: Method | None = None  # the method whose entry is running
    store: str = ""  # what the last instruction wrote outside the stack, or the method that it selected
    before_barrier_stub: TemplateState | None = None  # inside such a stub, the state that its return restores


def get_tos_register(type_: str) -> str:
    """Return the register that caches a top of stack of `type_`."""
    return "xmm0" if type_ in ("F", "D") else "rax"


def _split_cached_top(operands: Types, state: TosState) -> dict[str, Any]:
    """Return the `in_memory` and `cached` fields for the operand stack `operands` in `state`."""
    if state is VTOS or not operands:
        return {"in_memory": operands, "cached": ""}
    return {"in_memory": operands[: -get_slot_count(operands[-1])], "cached": operands[-1]}


def compute_effective_address(operand: Mem, registers: Registers) -> int:
    base = registers[operand.base.name] if operand.base else 0
    index = registers[operand.index.name] if operand.index else 0
    return (base + index * operand.scale + operand.displacement) % (1 << 64)


def _get_register_name(operand: Operand) -> str:
    return operand.r64.name if isinstance(operand, Reg) else operand.name if isinstance(operand, Xmm) else ""


def _describe_opcode(opcode: int) -> str:
    with suppress(ValueError):
        return f"{opcode}, opcode {Op(opcode).mnemonic}"
    return str(opcode)


class TemplateStateTracker:
    def __init__(self, vm: VM, code: CodeMap, addresses: AddressDescriber) -> None:
        self._vm, self._code, self._addresses = vm, code, addresses
        self._linkage = LinkageDescriber(vm, addresses)
        tables = (
            Globals.invoke_return_entry,
            Globals.invokeinterface_return_entry,
            Globals.invokedynamic_return_entry,
        )
        self._return_states = {
            entry: TosState(state).widened
            for table in tables
            for state, entry in enumerate(vm.globals.get_table(table))
        }
        self._entries = vm.globals.get_table(Globals.normal_table).tolist()

    def create_entry_state(self, registers: Registers, state: TosState) -> TemplateState:
        """Return the state at the entry of a template that was dispatched in `state`."""
        fp, opcode = registers["rbp"], registers["rbx"]
        method = JavaFrame(self._vm.universe, fp, 0).method
        bci, types = registers["r13"] - method.const_method.code_base, get_slot_types(method)
        template_state = TemplateState(
            method,
            bci,
            fp,
            state,
            result=types.get_operands_after(bci, self._vm.interpreter.get_op(opcode).length),
        )
        annotations = {"rbx": RegisterAnnotation(_describe_opcode(opcode))}
        return template_state._replace(
            annotations=annotations, **_split_cached_top(types.get_types(bci).operands, state)
        )

    def advance(
        self, template_state: TemplateState, executed: LocatedInstruction, before: Registers, after: Registers
    ) -> TemplateState:
        """Return the state after `executed`, which has changed the registers from `before` to `after`."""
        next_instruction = self._code.find_instruction(after["rip"])
        stubs, saved_state = self._code.barrier_stubs, template_state.before_barrier_stub
        next_codelet = next_instruction and next_instruction.codelet
        if (
            saved_state
            and executed.codelet is stubs
            and next_codelet not in (stubs, self._code.runtime_calls)
        ):
            return saved_state._replace(
                annotations={**saved_state.annotations, **_CLOBBERED_BY_STUBS}, store=""
            )
        if not saved_state and stubs and next_codelet is stubs and executed.instruction.mnemonic == "call":
            return template_state._replace(before_barrier_stub=template_state, store="")
        annotations, store = dict(template_state.annotations), explain_barrier_step(executed, after["rip"])
        mnemonic, operands = executed.instruction.mnemonic, executed.instruction.operands
        written_register = (
            _get_register_name(operands[0]) if operands and mnemonic not in _READ_ONLY_MNEMONICS else ""
        )
        if written_register:
            annotations[written_register] = self._annotate_result(
                template_state, executed, before, after[written_register]
            )
            if mnemonic == "mov" and isinstance(source := operands[1], Mem):
                store = self._linkage.describe_selection(
                    source.name, compute_effective_address(source, before)
                )
        elif mnemonic in _COPY_MNEMONICS and isinstance(target := operands[0], Mem):
            store = self._describe_store(
                template_state, compute_effective_address(target, before), target, operands[1], before
            )
        store = explain_vm_call_step(self._vm, self._code, executed) or store
        clobbered = [
            name for name in ("rax", "rdx") if name != written_register and after[name] != before[name]
        ]
        annotations |= {name: RegisterAnnotation(format_number(after[name])) for name in clobbered}

        template_state = self._track_operand_stack(template_state, executed, before, after)
        if template_state.cached and get_tos_register(template_state.cached) in (
            written_register,
            *clobbered,
        ):
            annotations.setdefault(get_tos_register(template_state.cached), RegisterAnnotation(""))
            template_state = template_state._replace(cached="")
        if executed.enters_method:
            template_state = template_state._replace(callee=self._vm.method_at.get(after["rbx"]))
        return self._resynchronize(template_state._replace(annotations=annotations, store=store), after)

    def _track_operand_stack(
        self, template_state: TemplateState, executed: LocatedInstruction, before: Registers, after: Registers
    ) -> TemplateState:
        is_in_callee = template_state.callee or template_state.before_barrier_stub
        if template_state.fp != after["rbp"] or after["rsp"] == before["rsp"] or is_in_callee:
            return template_state
        depth = (self._read_frame_pointer(template_state, Frame.monitor_block_top) - after["rsp"]) // SLOT
        types = template_state.in_memory[: max(depth, 0)]
        if len(types) < depth and template_state.cached:
            types += (template_state.cached,) * get_slot_count(template_state.cached)
            register = get_tos_register(template_state.cached)
            annotation = RegisterAnnotation(
                self._addresses.describe_value(template_state.cached, after[register])
            )
            return template_state._replace(
                in_memory=types, cached="", annotations={**template_state.annotations, register: annotation}
            )
        is_operand = (
            executed.codelet.number is not None
            and not executed.enters_method
            and executed.instruction.mnemonic != "call"
        )
        if is_operand and "jump_from_interpreted" not in executed.line.phases:
            types += template_state.result[len(types) : depth]
        return template_state._replace(in_memory=types + (UNKNOWN,) * (depth - len(types)))

    def _resynchronize(self, template_state: TemplateState, after: Registers) -> TemplateState:
        """Recompute the operand stack's types if the registers `after` are at an instruction where they are known."""
        rip = after["rip"]
        next_instruction = self._code.find_instruction(rip)
        if (state := self._return_states.get(rip)) is not None:
            frame = JavaFrame(self._vm.universe, after["rbp"], 0)
            types = get_slot_types(frame.method)
            result = types.get_operands_after(frame.bci)
            arguments, cached = types.get_operands_on_return(frame.bci), "" if state is VTOS else result[-1]
            return TemplateState(frame.method, frame.bci, frame.fp, state, arguments, cached, result)
        if (
            next_instruction
            and next_instruction.codelet is self._code.exception_handling
            and next_instruction.dispatch_state is None
        ):
            return self._create_unwinding_state(template_state, after)
        if next_instruction is None or template_state.method is None or template_state.fp != after["rbp"]:
            return template_state
        if next_instruction.dispatch_state is not None and not template_state.is_done:
            return template_state._replace(
                is_done=True, **_split_cached_top(template_state.result, next_instruction.dispatch_state)
            )
        if (
            next_instruction.codelet.number is not None
            and not template_state.cached
            and next_instruction.line.labels
            and not template_state.is_done
        ):
            operands = get_slot_types(template_state.method).get_types(template_state.bci).operands
            is_typed_entry = len(template_state.in_memory) < len(operands) and any(
                self._entries[256 * state + next_instruction.codelet.number] == rip
                for state in TosState
                if state is not VTOS
            )
            if is_typed_entry:
                return template_state._replace(cached=operands[-1])
        return template_state

    def _create_unwinding_state(self, template_state: TemplateState, after: Registers) -> TemplateState:
        """Return the state during exception handling, which discards the operand stack.

        A handler's stack holds only the exception.
        """
        if not after["rbp"]:
            return TemplateState(annotations=template_state.annotations)
        frame = JavaFrame(self._vm.universe, after["rbp"], 0)
        bci = template_state.bci if template_state.fp == frame.fp else frame.bci
        running_bci = after["r13"] - frame.method.const_method.code_base
        if not template_state.fp and running_bci in get_slot_types(frame.method).instructions:
            bci = running_bci  # after a stop at the entry, as athrow has not saved its bcp
        top = self._vm.memory.u64[after["rsp"] >> 3]
        is_pushed = after["rsp"] == frame.monitor_block_top - SLOT and top == after["rax"]
        return TemplateState(
            frame.method,
            bci,
            frame.fp,
            None,
            ("A",) if is_pushed else (),
            "",
            ("A",),
            annotations=template_state.annotations,
        )

    # Registers

    def _annotate_result(
        self, template_state: TemplateState, executed: LocatedInstruction, before: Registers, bits: int
    ) -> RegisterAnnotation:
        mnemonic, (destination, *sources) = executed.instruction.mnemonic, executed.instruction.operands
        source = sources[0] if sources else None
        previous = template_state.annotations.get(_get_register_name(destination), RegisterAnnotation(""))
        if header_annotation := describe_header_result(self._vm, mnemonic, source, previous.subject, bits):
            return RegisterAnnotation(*header_annotation)
        if barrier_annotation := describe_barrier_result(executed, bits):
            return RegisterAnnotation(barrier_annotation)
        if isinstance(destination, Xmm) and (match := _FLOATING.fullmatch(mnemonic)):
            return RegisterAnnotation(self._addresses.describe_value("F" if match[1] == "s" else "D", bits))
        if mnemonic == "pop" and executed.codelet is self._code.runtime_calls:  # it was only saved
            return previous
        if mnemonic == "pop":
            return self._annotate_load(template_state, Mem(size=SLOT), before["rsp"], bits)
        if mnemonic.startswith("cmov") and before[register := _get_register_name(destination)] == bits:
            return template_state.annotations.get(register) or self._annotate_untyped(bits)  # it did not move
        if (mnemonic in _COPY_MNEMONICS or mnemonic.startswith("cmov")) and isinstance(source, Mem):
            return self._annotate_load(
                template_state, source, compute_effective_address(source, before), bits
            )
        if (
            mnemonic in _COPY_MNEMONICS
            and isinstance(source, Reg | Xmm)
            and before[_get_register_name(source)] == bits
        ):
            return template_state.annotations.get(_get_register_name(source)) or self._annotate_untyped(bits)
        if mnemonic == "lea" and isinstance(source, Mem) and source.name and STACKS.contains(bits):
            return RegisterAnnotation(f"address of {source.name}")
        if mnemonic == "mov" and isinstance(source, Op):
            return RegisterAnnotation(_describe_opcode(source))
        if mnemonic == "mov" and isinstance(source, Named | Enum):
            return RegisterAnnotation(f"{format_number(bits)}, {source.name.lower()}")
        if source is CacheFlag.TOS_STATE_SHIFT and bits <= VTOS:
            return RegisterAnnotation(f"{bits} ({TosState(bits).name.lower()})")
        if source is LOG_SLOT_SIZE:
            return RegisterAnnotation(f"{format_number(bits)} words from rbp")
        if source is OOP_SHIFT:
            return (
                self._annotate_narrow_oop(bits)
                if mnemonic == "shr"
                else RegisterAnnotation(self._addresses.describe_value("A", bits))
            )

        subject = previous.subject
        if subject and mnemonic == "imul" and isinstance(factor := sources[-1], Named):
            return RegisterAnnotation(f"{format_number(bits)}, {subject} * {factor.name}")
        if subject and mnemonic == "bswap":
            return RegisterAnnotation(f"{bits:#x}, {subject} with its bytes swapped", f"swapped {subject}")
        if subject and mnemonic in _DERIVATIONS and not isinstance(source, Reg):
            if subject.startswith("swapped "):  # this shift only ends the reading of a big-endian number
                subject = subject.removeprefix("swapped ")
            else:
                subject = _DERIVATIONS[mnemonic].format(subject, source and int(source))  # type: ignore[arg-type]
            return RegisterAnnotation(f"{format_number(bits)}, {subject}", subject)
        is_int = isinstance(destination, Reg) and destination.size < 8 and mnemonic != "mov"
        return RegisterAnnotation(format_number(bits)) if is_int else self._annotate_untyped(bits)

    def _annotate_untyped(self, bits: int) -> RegisterAnnotation:
        return RegisterAnnotation(self._addresses.describe_value(UNKNOWN, bits))

    def _annotate_narrow_oop(self, bits: int) -> RegisterAnnotation:
        return RegisterAnnotation(f"{self._addresses.describe_value('A', bits << OOP_SHIFT)}, compressed")

    def _annotate_load(
        self, template_state: TemplateState, operand: Mem, address: int, bits: int
    ) -> RegisterAnnotation:
        name = operand.name
        if type_ := self._find_slot_type(template_state, address):
            return RegisterAnnotation(self._addresses.describe_value(type_, bits))
        if name == JavaThread.vm_result.qualified_name and not bits:
            return RegisterAnnotation("")  # most runtime functions have no result
        if name.endswith("opcode"):
            return RegisterAnnotation(_describe_opcode(bits))
        if name == "previous value":
            return self._annotate_narrow_oop(bits)
        if name == "operand":
            return self._annotate_bytecode_operand(template_state, address, operand.size, bits)
        if (name == "the field" or name.endswith(" element")) and template_state.result:
            is_reference = template_state.result[-1] == "A" or name.startswith("reference")
            return (
                self._annotate_narrow_oop(bits)
                if is_reference
                else RegisterAnnotation(self._addresses.describe_value(template_state.result[-1], bits))
            )
        if annotation := self._linkage.annotate_load(template_state.method, name, address, bits):
            return RegisterAnnotation(*annotation)
        if pointer := self._addresses.describe_address(bits):
            return RegisterAnnotation(
                f"{name}, {pointer}" if name and pointer.startswith(_VAGUE_PREFIXES) else pointer
            )
        return RegisterAnnotation(f"{format_number(bits)}, {name}" if name else format_number(bits), name)

    def _annotate_bytecode_operand(
        self, template_state: TemplateState, address: int, size: int, bits: int
    ) -> RegisterAnnotation:
        subject, constant_text = "operand", ""
        if method := template_state.method:
            start = method.const_method.code_base + template_state.bci
            op = self._vm.interpreter.get_op(self._vm.memory.u8[start])
            letter = op.format[address - start :][:1]
            roles = {"j": "reference index", "i": "local index", "k": "pool index", "o": "branch offset"}
            subject = roles.get(letter, subject)
            if op is Op.FAST_ALDC_W:
                subject = roles["j"]
            elif letter == "J" and (entry := method.holder.cache.find_instruction_entry(op, start)):
                subject = f"{entry.ARRAY_NAME} index"
                if bits == entry.index:  # and not its complement
                    constant_text = f" of {describe_constant(method.holder.file.constants, entry.pool_index)}"
            elif letter != "J" and size > 1:
                return RegisterAnnotation(f"{bits:#x}, {subject}, still big-endian", subject)
        return RegisterAnnotation(f"{format_number(bits)}, {subject}{constant_text}", subject)

    def _read_frame_pointer(self, template_state: TemplateState, slot: Field) -> int:
        return read_frame_pointer(self._vm.universe, template_state.fp, slot)

    def _find_slot_type(self, template_state: TemplateState, address: int) -> str:
        """Return the type of the local or operand at `address`, or "" if there is none or its type is unknown."""
        if not (template_state.fp and template_state.method and STACKS.contains(address)):
            return ""
        for first, types in (
            (
                self._read_frame_pointer(template_state, Frame.monitor_block_top) - SLOT,
                template_state.in_memory,
            ),
            (
                self._read_frame_pointer(template_state, Frame.locals),
                get_slot_types(template_state.method).get_types(template_state.bci).locals,
            ),
        ):
            if 0 <= (slot := (first - address) // SLOT) < len(types):
                return types[slot].replace(UNKNOWN, "")
        return ""

    def _describe_store(
        self, template_state: TemplateState, address: int, target: Mem, source: Operand, registers: Registers
    ) -> str:
        if STACKS.contains(address) or target.name == "this opcode":  # the panes already show these
            return ""
        if text := describe_mark_store(self._vm, target, address):
            return text
        if register := _get_register_name(source):
            annotation = template_state.annotations.get(register)
            if template_state.cached and register == get_tos_register(template_state.cached):
                annotation = RegisterAnnotation(
                    self._addresses.describe_value(template_state.cached, registers[register])
                )
            value = (annotation or self._annotate_untyped(registers[register])).text
        else:
            value = source.name.lower() if isinstance(source, Named | Enum) else str(source)
        return f"Wrote {value} to {self._addresses.describe_address(address) or target.name or hex(address)}."

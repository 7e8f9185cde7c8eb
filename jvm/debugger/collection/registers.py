"""What the registers hold while the collector's generated code runs."""

from __future__ import annotations

from collections.abc import Iterator

from asm.cpu import REGISTER_NAMES, Registers
from asm.operands import Mem, Named, Reg
from jvm.debugger.addresses import AddressDescriber
from jvm.debugger.capture import describe_flags
from jvm.debugger.code_map import CodeMap, LocatedInstruction
from jvm.debugger.snapshot import Register
from jvm.debugger.template_state import RegisterAnnotation, TemplateState, TemplateStateTracker
from jvm.runtime.values import to_signed
from templates.address_map import CARD_SHIFT, HEAP, MARK_STACK
from templates.collector.g1.state import STACK_ENTRY_SIZE, G1Stub
from templates.collector.probes import Probe
from templates.layouts.objects import OOP_SHIFT
lazy from jvm.gc.progress import Progress
lazy from jvm.vm import VM
lazy from templates.linkage import Entry

_NO_FRAME = -1  # no value of rbp equals it, so the tracker follows no operand stack
_COMPRESSED_OPERANDS = ("", "the stack of objects to scan", "block offset table", "forwarding pointer")
_COPYING_PHASES = (Probe.COPY, "move the object")
_SERIAL_ROLES = {
    "r12": "start of the from-space",
    "r13": "size of the from-space",
    "r14": "top of the survivor space",
    "r15": "top of the old space",
}
_G1_EVACUATION_ROLES = {"r14": "top of the survivor region", "r15": "top of the old region"}
_G1_ROLES_BY_STUB: dict[Entry, dict[str, str]] = {
    G1Stub.SCRUB_REGION: {"r15": "end of what is scrubbed"},
    G1Stub.PREPARE_COMPACTION: {"r12": "end of the preserved marks", "r15": "the next new address"},
    G1Stub.COMPACT_REGION: {"r12": "the next preserved mark"},
}


class RegisterTracker:
    """Annotates the results of the instructions since the last Probe. A replay steps through the same ones."""

    def __init__(self, vm: VM, code: CodeMap, addresses: AddressDescriber) -> None:
        self._vm, self._code, self._addresses = vm, code, addresses
        self._tracker = TemplateStateTracker(vm, code, addresses)
        self.reset()

    def reset(self) -> None:
        self._state = TemplateState(fp=_NO_FRAME)

    def advance(self, executed: LocatedInstruction, before: Registers, after: Registers) -> str:
        """Record that `executed` has changed the registers from `before` to `after`. Return a note on any store."""
        state = self._tracker.advance(self._state, executed, before, after)
        destination = next(iter(executed.instruction.operands), None)
        if isinstance(destination, Reg) and (
            text := self._describe_result(executed, after[destination.r64.name])
        ):
            state = state._replace(
                annotations={**state.annotations, destination.r64.name: RegisterAnnotation(text)}
            )
        self._state = state
        return state.store

    def _describe_result(self, executed: LocatedInstruction, bits: int) -> str:
        """Describe `bits` if only the collector's code computes such a value. Otherwise return ""."""
        mnemonic, source = executed.instruction.mnemonic, executed.instruction.operands[-1]
        if mnemonic == "mov" and isinstance(source, Mem):
            if source.size == 4 and source.name in _COMPRESSED_OPERANDS:
                return f"{self._addresses.describe_value('A', bits << OOP_SHIFT)}, compressed"
            if not source.name and any(phase in _COPYING_PHASES for phase in executed.line.phases):
                return "8 bytes of the object"
        if mnemonic == "sub" and isinstance(source, Reg | Mem) and source.size == 8:  # of two addresses
            return f"{to_signed(bits, 64):#x}, a difference"
        if mnemonic == "shr" and isinstance(source, Named) and source.name == "LogOfHRGrainBytes":
            return f"{bits}, the address divided by the size of a region"
        if mnemonic in ("shr", "shl") and source == CARD_SHIFT:
            return (
                f"the number of the card for {bits << CARD_SHIFT:#x}"
                if mnemonic == "shr"
                else "the card's start"
            )
        return ""

    def capture_registers(self, progress: Progress, registers: Registers) -> Iterator[Register]:
        """Yield `registers`, which the code has at `progress`, each with its meaning."""
        meanings = {name: self._describe_pointer(bits) for name, bits in registers.items()}
        meanings |= {name: annotation.text for name, annotation in self._state.annotations.items()}
        roles = _get_g1_roles(progress, registers) if self._vm.options.use_g1_gc else _SERIAL_ROLES
        meanings |= {name: roles.get(name, "") if registers[name] else "" for name in _SERIAL_ROLES}
        if Probe.COPY.value in self._code[registers["rip"]].line.phases:
            meanings |= {"rdi": "the copy", "rsi": "end of the bytes that are left to copy"}
        if HEAP.contains(registers["r9"]):
            meanings["r9"] = "end of the last block of references"
        meanings |= {"rsp": "the collector's stack", "rflags": describe_flags(registers["rflags"])}
        return (Register(name, registers[name], meanings[name]) for name in REGISTER_NAMES)

    def _describe_pointer(self, bits: int) -> str:
        """Describe what is at `bits`, unless it may as well be a compressed reference or a number."""
        region_name = self._addresses.get_region_name(bits)
        if not region_name or (bits < 1 << 32 and bits % 8):
            return ""
        return self._addresses.describe_address(bits) or (f"in {region_name}" if bits >= 1 << 32 else "")


def _get_g1_roles(progress: Progress, registers: Registers) -> dict[str, str]:
    depth = (registers["r12"] - MARK_STACK.start) // STACK_ENTRY_SIZE
    roles = {
        "r12": "" if progress.is_compacting else f"work stack, depth {depth}",
        "r13": "mark bitmap, biased",
    }
    return roles | (
        _G1_EVACUATION_ROLES if progress.is_evacuating else _G1_ROLES_BY_STUB.get(progress.stub, {})
    )

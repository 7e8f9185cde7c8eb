"""What the instructions of the write barriers compute, and what each of their branches has decided.

An instruction is recognized by the innermost phase that the barrier set has given it.
"""

from __future__ import annotations

from asm.operands import Mem, Named
from templates.address_map import CARD_SHIFT
from templates.layouts.frame import SLOT
from templates.layouts.thread import JavaThread
lazy from jvm.debugger.code_map import LocatedInstruction

# For each test, what it means that its jump is taken, and that it is not.
_DECISIONS = {
    "marking active?": (
        "No concurrent marking is running, so the pre-barrier has nothing to log.",
        "Concurrent marking is running, so it must learn of the reference that it could now miss.",
    ),
    "previous value null?": (
        "That reference is null, so marking has nothing to miss.",
        "That reference is not null, so it goes on the SATB queue, and its object survives this cycle.",
    ),
    "buffer full?": (
        "The thread's buffer is full or missing, so the runtime provides an empty one and adds the entry.",
        "The thread's buffer has space for the entry.",
    ),
    "same region?": (
        "The reference stays within one region, which is always evacuated whole, so nothing is remembered.",
        "The address and the new value are not in one region.",
    ),
    "storing null?": (
        "The new value is null, which refers into no region.",
        "The new value is an object, whose region may need this card in its remembered set.",
    ),
    "young card?": (
        "The card is in a young region. Every collection evacuates those, so nothing is remembered.",
        "The card is in an old or humongous region, which a young collection would not scan.",
    ),
    "dirty already?": (
        "The card is dirty, so it is on a queue already.",
        "The card is clean, so this store dirties it and puts it on the queue.",
    ),
}
_FENCE_NOTE = "The fence orders the store before the next load of the card, which refinement may be cleaning."
_QUEUE_PHASES = ("SATB queue", "dirty card queue")
_INDEX_NAMES = (
    JavaThread.satb_mark_queue_index.qualified_name,
    JavaThread.dirty_card_queue_index.qualified_name,
)


def _get_phase(executed: LocatedInstruction) -> str:
    return executed.line.phases[-1] if executed.line.phases else ""


def explain_barrier_step(executed: LocatedInstruction, next_rip: int) -> str:
    """Return the note for a barrier's branch or fence `executed`, after which `next_rip` runs, or else ""."""
    phase, instruction = _get_phase(executed), executed.instruction
    if phase in _DECISIONS and instruction.mnemonic.startswith("j"):
        is_taken = next_rip == getattr(instruction.operands[0], "address", None)
        return _DECISIONS[phase][0 if is_taken else 1]
    return _FENCE_NOTE if phase == "StoreLoad fence" else ""


def describe_barrier_result(executed: LocatedInstruction, bits: int) -> str:
    """Describe the `bits` that a barrier's instruction `executed` has computed. Return "" for any other."""
    phase, mnemonic, source = (
        _get_phase(executed),
        executed.instruction.mnemonic,
        executed.instruction.operands[-1],
    )
    name = source.name if isinstance(source, Mem | Named) else ""
    if phase == "same region?" and mnemonic == "xor":
        return f"{bits:#x}, the bits in which the address and the new value differ"
    if phase == "same region?" and mnemonic == "shr":
        return f"{bits:#x}, the bits in which their region numbers differ"
    if phase == "pop_call_clobbered_registers":
        return "the value that it had before the call"
    if name == "card shift":
        return f"{bits:#x}, the number of the card for {bits << CARD_SHIFT:#x}"
    if phase in _QUEUE_PHASES and (name in _INDEX_NAMES or mnemonic == "sub"):
        return f"{bits}, index of the {phase}: space for {bits // SLOT} more"
    if phase in _QUEUE_PHASES and mnemonic == "add":
        return f"address of the new entry of the {phase}"
    return ""

"""The vtable or itable slot through which a call selects its method."""

from __future__ import annotations

from typing import NamedTuple

from asm.listing_text import Row
from jvm.inspect.metadata.cache import format_entry
from jvm.inspect.metadata.klasses import itable_view, list_itable_entries, vtable_view
from jvm.inspect.metadata.values import find_object_klass, format_class_name
from jvm.inspect.text import escape_unprintable, format_comment, format_heading
from jvm.oops.klass import Klass
from jvm.oops.method import Method
from templates.bytecodes import Op
from templates.entry_formats.format import Entry
from templates.layouts import metadata
from templates.layouts.frame import SLOT


class TableSlot(NamedTuple):
    """Slot `number` of the vtable of `klass` or, if `interface` is set, of that interface's block in its itable."""

    klass: Klass
    interface: Klass | None
    number: int
    offset: int  # from the start of the Klass

    @property
    def method(self) -> Method:
        guest = self.klass.universe
        return guest.method_at[guest.memory.u64[(self.klass.address + self.offset) >> 3]]

    def describe(self) -> str:
        table = (
            f"{format_class_name(self.interface)}'s block in the itable" if self.interface else "the vtable"
        )
        method = escape_unprintable(str(self.method))
        return f"slot {self.number} of {table} of {format_class_name(self.klass)}: {method}"

    def format_table(self) -> list[Row]:
        """Return the view of the table that contains this slot, with the slot marked."""
        return (itable_view if self.interface else vtable_view)(self.klass, self.offset)


def _list_slots(klass: Klass) -> list[TableSlot]:
    first = metadata.Klass.vtable.offset
    slots = [TableSlot(klass, None, n, first + SLOT * n) for n in range(klass.struct.vtable_length)]
    for interface, offset in list_itable_entries(klass):
        count = len(interface.tables.interface_methods)
        slots += (TableSlot(klass, interface, n, offset + SLOT * n) for n in range(count))
    return slots


def find_slot_at(klass: Klass, address: int) -> TableSlot | None:
    """Return the slot of the vtable or itable of `klass` at `address`, or None."""
    return next((slot for slot in _list_slots(klass) if klass.address + slot.offset == address), None)


def find_selected_slot(op: Op, entry: Entry, receiver: Klass) -> TableSlot | None:
    """Return the slot that `op`, with the resolved `entry`, uses for an instance of `receiver`, or None."""
    if op not in (Op.INVOKEVIRTUAL, Op.INVOKEINTERFACE):
        return None
    interface: Klass | None = None
    if (number := entry.get_vtable_index()) is None:
        method = receiver.universe.method_at[entry.get_method()]
        interface, number = method.holder, metadata.VtableIndex.ITABLE_BASE - method.vtable_index
    slots = _list_slots(receiver)
    return next((slot for slot in slots if slot.interface is interface and slot.number == number), None)


def call_dispatch_view(caller: Method, bci: int, callee: Method, receiver: int) -> list[Row]:
    """Return rows on how the instruction at `bci` of `caller` has reached `callee`, whose `this` is `receiver` or 0."""
    guest, code = caller.holder.universe, caller.const_method
    op = guest.interpreter.get_op(code.bytecodes[bci]) if code.code_size else Op.NOP
    entry = caller.holder.cache.get_operand_entry(op, code.code_base + bci) if op.is_invoke else None
    klass = find_object_klass(guest, receiver)
    is_resolved = entry and (op in entry.resolved_opcodes or op in entry.clinit_opcodes)
    slot = find_selected_slot(op, entry, klass) if entry and is_resolved and klass else None
    if entry and is_resolved and slot and slot.method is callee:
        explanation = [
            format_comment(f"The receiver's class selects {slot.describe()}."),
            *slot.format_table(),
        ]
    elif entry and is_resolved and not slot and entry.get_method() == callee.address:
        explanation = [format_comment("The entry holds the Method itself, so the call uses no table.")]
    else:
        return [
            format_comment(
                f"{callee} was called by the VM or a method handle, and not directly by an invoke."
            )
        ]
    heading = format_heading(f"{op.mnemonic} at bci {bci} of {caller}")
    return [heading, *format_entry(caller.holder, entry), *explanation]

"""Explain the values that a template loads from a cache entry, a vtable, an itable or a frame's pointer slots."""

from __future__ import annotations

from jvm.debugger.addresses import AddressDescriber, format_number
from jvm.inspect.metadata.cache import describe_entry_field
from jvm.inspect.metadata.dispatch import find_slot_at
from jvm.inspect.text import escape_unprintable
from jvm.oops.method import Method
from templates.address_map import STACKS
from templates.entry_formats.format import ValueRole
from templates.layouts.frame import Frame
from templates.layouts.metadata import Klass
lazy from jvm.vm import VM

_POINTER_SLOTS = {
    slot.qualified_name: slot for slot in (Frame.locals, Frame.last_sp, Frame.monitor_block_top)
}
_TABLE_OPERANDS = (Klass.vtable.qualified_name, "itable slot")
_SUBJECTS = {
    ValueRole.VTABLE_INDEX: "vtable index",
    ValueRole.APPENDIX_INDEX: "index of the appendix",
    ValueRole.PARAMETER_SIZE: "slots of parameters",
}


class LinkageDescriber:
    def __init__(self, vm: VM, addresses: AddressDescriber) -> None:
        self._vm, self._addresses = vm, addresses

    def annotate_load(
        self, method: Method | None, name: str, address: int, bits: int
    ) -> tuple[str, str] | None:
        """Return the text and the subject for `bits`, which `method` has loaded from the operand `name` at `address`.

        Return None if the operand is none of those that this module explains, or `bits` is a pointer.
        """
        if name in _POINTER_SLOTS and not STACKS.contains(bits) and bits:
            return f"{format_number(bits)}, {name}, in words from rbp", name
        if (
            not method
            or not hasattr(method.holder, "cache")
            or not (entry := method.holder.cache.find_entry(address))
        ):
            return None
        field, role = next(
            (item for item in entry.get_roles().items() if item[0].qualified_name == name), (None, None)
        )
        if role is ValueRole.FLAGS:
            return f"flags: {entry.describe_flags() or 'none'}", ""
        if field and role is ValueRole.TOS_STATE:
            return f"{bits} ({describe_entry_field(method.holder, entry, field)})", ""
        if role is ValueRole.FIELD_OFFSET:
            subject = f"offset of {escape_unprintable(method.holder.file.constants.get_member(entry.pool_index).name)}"
        elif role in _SUBJECTS:
            subject = _SUBJECTS[role]
        else:
            return None
        return f"{format_number(bits)}, {subject}", subject

    def describe_selection(self, name: str, address: int) -> str:
        """Return a sentence on the slot at `address` if the operand `name` is in a vtable or an itable, or else ""."""
        klass = self._addresses.find_owner(address) if name in _TABLE_OPERANDS else None
        slot = klass and find_slot_at(klass, address)
        return f"Selected {slot.describe()}." if slot else ""

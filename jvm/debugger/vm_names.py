"""The VM's names in an expression: registers, globals, frame slots, the fields of structs, and opcodes."""

from __future__ import annotations

import re
from collections.abc import Callable

from asm.layout import Field
from asm.operands import REG8, REG16, REG32
from jvm.debugger.errors import DebuggerError
from jvm.debugger.evaluation_context import EvaluationContext, Selectors
from jvm.debugger.expression_syntax import Index, Node
from jvm.debugger.java_scope import JavaScope
from jvm.debugger.slot_types import UNKNOWN
from jvm.debugger.struct_fields import (
    compute_layout_size,
    describe_struct_field,
    find_layout,
    find_struct_field,
)
from jvm.debugger.values import Value
from templates.address_map import GLOBALS
from templates.bytecodes import Op
from templates.kinds import TosState
from templates.layouts import frame as frame_layout
from templates.layouts.thread import DISPATCH_TABLE_LENGTH, Globals, JavaThread

GLOBAL_NAMES = {f"_{field.name}": field for field in Globals.FIELDS}
_STRUCTS = {struct.__name__: struct for struct in (Globals, JavaThread, frame_layout.Frame)}
_CONSTANTS = {state.name.lower(): state.value for state in TosState} | {op.mnemonic: op.value for op in Op}
_REGISTER_ALIASES = {"pc": "rip", "sp": "rsp", "fp": "rbp", "flags": "rflags", "eflags": "rflags"}
_PARTIAL_REGISTERS = {
    each.name: each for each in (*REG32, *REG16, *REG8) if each.name not in _REGISTER_ALIASES
}
REGISTER_NOTE = "a register"


def get_register_name(name: str) -> str:
    """Return the name by which a snapshot has the register that views or gdb call `name`."""
    return _REGISTER_ALIASES.get(name, name)


class VmNames:
    def __init__(
        self, context: EvaluationContext, scope: JavaScope, evaluate_index: Callable[[Node], int]
    ) -> None:
        self._session, self._vm, self._frame = context.session, context.session.vm, context.frame
        self._registers, self._scope, self._evaluate_index = context.registers, scope, evaluate_index

    def read_name(self, word: str, selectors: Selectors) -> Value | None:
        """Return the value of `word` and those of `selectors` that belong to it, which are consumed, or None."""
        if word == "$sizeof":  # the parser's form of sizeof(NAME)
            if not (layout := find_layout(self._vm.strategies, name := selectors.member_name)):
                raise DebuggerError(f"no layout is called {name}; `ptype` lists them")
            selectors.pop()
            return Value("I", compute_layout_size(layout))
        if word[0] in "$%":
            return self._read_register(word[1:])
        if word in GLOBAL_NAMES:
            return self._read_struct_field(GLOBAL_NAMES[word], GLOBALS.start, selectors)
        if value := self._read_struct_member(word, selectors):
            return value
        for slot in self._frame.fixed if self._frame else ():
            first, _, second = slot.name.partition(".")
            if first == word and (selectors.accept_member(second) if second else not selectors.member_name):
                return Value(UNKNOWN, slot.bits, note="a slot of the frame")
        if word in _CONSTANTS:
            return Value("I", _CONSTANTS[word])
        register = self._read_register(word)
        is_like_variable = not re.fullmatch(r"[re]\w\w+|r\d|xmm\d", word)  # such as `dx` and `flags`
        return register._replace(note=REGISTER_NOTE) if register and is_like_variable else register

    def _read_struct_member(self, struct_name: str, selectors: Selectors) -> Value | None:
        """Read a field of the layout `struct_name`, such as `CacheEntry.f1`, unless a Java field has that name.

        The result is the field's value if the templates use one particular instance here, and otherwise its offset.
        """
        if not (field := find_struct_field(self._vm.strategies, struct_name, selectors.member_name)):
            return None
        java_class = self._scope.find_type(struct_name) or self._session.names.find_exact_class(struct_name)
        if java_class and self._scope.list_fields(java_class, field.name):
            return None
        selectors.pop()
        if base := self._get_struct_address(struct_name):
            return self._read_struct_field(field, base, selectors)
        return create_offset_value(field.offset, describe_struct_field(self._vm.strategies, field))

    def _get_struct_address(self, name: str) -> int:
        """Return the address of the instance of the struct `name` that the templates use here, or 0."""
        if _STRUCTS.get(name) is Globals:
            return GLOBALS.start
        if not self._frame or name not in _STRUCTS:
            return 0
        fp = self._frame.fp
        return self._vm.scheduler.find_stack_owner(fp).address if _STRUCTS[name] is JavaThread else fp

    def _read_register(self, name: str) -> Value | None:
        part = _PARTIAL_REGISTERS.get(name)
        if (bits := self._registers.get(part.r64.name if part else get_register_name(name))) is None:
            return None
        return Value("I", bits % (1 << 8 * part.size)) if part else Value(UNKNOWN, bits)

    def _read_struct_field(self, field: Field, base: int, selectors: Selectors) -> Value:
        """Consume the indexes of `field` in the struct at `base`.

        Return the element if all indexes are given, and otherwise the address.
        """
        shape = [field.count] if field.count > 1 else []
        if field.count == DISPATCH_TABLE_LENGTH:
            shape = [len(TosState), 256]
            selectors.accept_member("_table")  # HotSpot's DispatchTable keeps its array in this member
        address, size = base + field.offset, field.count * field.size
        for length in shape:
            if not isinstance(selector := selectors.peek(), Index):
                return Value(UNKNOWN, address)
            selectors.pop()
            if not 0 <= (index := self._evaluate_index(selector.subscript)) < length:
                raise DebuggerError(f"index {index} is out of bounds for length {length}")
            size //= length
            address += index * size
        return Value(UNKNOWN, int.from_bytes(self._vm.memory.read(address, field.size), "little"))


def create_offset_value(offset: int, description: str) -> Value:
    return Value("I", offset % (1 << 32), note=f"the field's offset; {description}")

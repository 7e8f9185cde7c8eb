"""The help text of an opcode."""

from __future__ import annotations

import inspect
import re

import templates.opcodes  # noqa: F401  (the import fills the template table)
from asm.listing_text import Role, Row
from jvm.inspect.text import format_heading, format_table
from templates.bytecodes import Op
from templates.template_table import TEMPLATE_TABLE

_JVMS_URL = "https://docs.oracle.com/javase/specs/jvms/se25/html/jvms-6.html"
_OPERAND_NAMES = {
    "b": "opcode",
    "c": "constant",
    "i": "local",
    "k": "pool index",
    "j": "resolved-reference index",
    "J": "pool index, which the Rewriter makes a little-endian cache index",
    "o": "branch offset",
    "_": "skipped",
}
_TYPE_NAMES = {"I": "int", "J": "long", "F": "float", "D": "double", "B": "byte", "C": "char", "S": "short"}
_TYPE_NAMES |= {"A": "reference", "R": "return address", "*": "(by the constant)", "[": "array"}

# The JVMS describes these families under one heading each.
_FAMILIES = {
    r"([ilfd])const_\w+": r"\1const_<\1>",
    r"(.(?:load|store))_\d": r"\1_<n>",
    r"([fd]cmp)[lg]": r"\1<op>",
    r"(if|if_icmp|if_acmp)(?:eq|ne|lt|ge|gt|le)": r"\1<cond>",
}


def opcode_help(op: Op) -> list[Row]:
    """Return rows for the description, operands, stack effect, fast forms, template and JVMS section of `op`."""
    section = _get_jvms_heading(op.java_code)
    anchor = re.sub(r"_?<(\w+)>", r"_\1", section)
    fast_forms = [other.mnemonic for other in Op if other.java_code is op and other is not op]
    template = TEMPLATE_TABLE.get(op)
    properties = {
        "bytes": _describe_encoding(op),
        "stack": f"{_format_stack_types(op.pops)} -> {_format_stack_types(op.pushes)}",
        "replaces": op.java_code.mnemonic if op.java_code is not op else "",
        "becomes": ", ".join(fast_forms),
        "template": f"{template.function.__module__}.{template.function.__name__}" if template else "",
        "JVMS": f"6.5 {section}",
    }
    cells = [(name, value) for name, value in properties.items() if value]
    description = (template and inspect.getdoc(template.function)) or ""
    return [
        format_heading(f"{op.mnemonic}: opcode {op.value} ({op.value:#04x})"),
        *format_table((Role.PLAIN,), [(line,) for line in description.splitlines()]),
        *format_table((Role.LABEL, Role.PLAIN), [*cells, ("", f"{_JVMS_URL}#jvms-6.5.{anchor}")]),
    ]


def _get_jvms_heading(op: Op) -> str:
    matches = ((re.fullmatch(pattern, op.mnemonic), name) for pattern, name in _FAMILIES.items())
    return next((match.expand(name) for match, name in matches if match), op.mnemonic)


def _describe_encoding(op: Op) -> str:
    """Return the size and purpose of each part of an instruction with the opcode `op`."""
    index_name = _OPERAND_NAMES["j"] if op.java_code is Op.LDC_W else "cache index"
    operand_names = _OPERAND_NAMES if op.java_code is op else _OPERAND_NAMES | {"J": index_name}
    runs = [run[0] for run in re.finditer(r"(.)\1*", op.format)]
    return "; ".join(f"{len(run)} {operand_names[run[0]]}" for run in runs) or "of varying length"


def _format_stack_types(type_codes: list[str]) -> str:
    names = [
        _TYPE_NAMES.get(type_) or (f"{_TYPE_NAMES[type_[1]]}[]" if type_[0] == "[" else type_)
        for type_ in type_codes
    ]
    return ", ".join(["...", *names])

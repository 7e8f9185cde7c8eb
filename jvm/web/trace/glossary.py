"""The page's tooltips. Their texts come from the code that they describe."""

from __future__ import annotations

import re
from collections.abc import Iterable

from jvm.debugger.struct_fields import iterate_structs
from jvm.inspect.metadata import opcode_help
from jvm.web.document import serialize_row
from templates import interp_masm
from templates.bytecodes import Op
from templates.strategies import Strategies

# A row of the table in a docstring.
_REGISTER_ROLE = re.compile(r"^ {4}(\w+(?:, \w+)*) {2,}(.+)$", re.MULTILINE)
_CPU_REGISTER_ROLES = {
    "rip": "the instruction that runs next",
    "rflags": "the outcome of the last comparison or arithmetic",
}


def build_glossary(strategies: Strategies, opcodes: Iterable[Op]) -> dict[str, object]:
    """Return the descriptions of the registers, of `opcodes` and of the struct fields in a VM with `strategies`."""
    roles = _REGISTER_ROLE.findall(interp_masm.__doc__ or "")
    structs = (
        struct for struct in iterate_structs(strategies) if struct.__module__.startswith("templates.layouts.")
    )
    return {
        "registers": {name: role for names, role in roles for name in names.split(", ")}
        | _CPU_REGISTER_ROLES,
        "opcodes": {
            op.mnemonic: [serialize_row(row) for row in opcode_help(op)[:-1]] for op in sorted(opcodes)
        },
        "fields": dict(
            sorted(
                (field.qualified_name, strategies.frames.describe_slot(field))
                for struct in structs
                for field in struct.FIELDS
            )
        ),
    }

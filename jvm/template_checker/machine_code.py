"""A template as machine code. Only this data, and none of the user's Python, reaches the comparison."""

from __future__ import annotations

from typing import Any, NamedTuple

from asm.code_cache import CodeCache
from asm.operands import Label
from templates.bytecodes import Op
from templates.custom_templates import FREE_OPCODES, fused_pair, get_parts
from templates.generator import generate_template
from templates.interpreter import Interpreter
from templates.macro_assembler import GeneratorContext
from templates.template_table import Template


class TemplateCode(NamedTuple):
    """The code of one template, linked to be placed at the end of the built-in interpreter."""

    opcode: int
    part_opcodes: tuple[int, ...]
    code: bytes
    table_cells: tuple[tuple[int, int], ...]  # the address of each dispatch table cell, and its target

    @property
    def op(self) -> Op:
        if self.opcode in FREE_OPCODES:
            return fused_pair(self.opcode, *map(Op, self.part_opcodes))
        return Op(self.opcode)

    def to_json(self) -> list[Any]:
        return [self.opcode, self.part_opcodes, self.code.hex(), self.table_cells]

    @classmethod
    def from_json(cls, fields: Any) -> TemplateCode:
        """Raise TypeError or ValueError unless `fields` is a result of `to_json`."""
        opcode, part_opcodes, code, table_cells = fields
        cells = tuple((int(cell), int(target)) for cell, target in table_cells)
        template_code = cls(int(opcode), tuple(map(int, part_opcodes)), bytes.fromhex(code), cells)
        _ = template_code.op  # validates the opcodes
        return template_code


def generate_code(op: Op, template: Template, interpreter: Interpreter) -> TemplateCode:
    """Return the code of `template` for `op`, linked against the shared entries of `interpreter`."""
    labels = {name: Label(name, address) for name, address in interpreter.entries.items()}
    generation, code_cache = GeneratorContext(interpreter.options, labels), CodeCache(interpreter.end)
    code_cache.install([generate_template(generation, op, template)])
    cells = tuple((cell, label.address) for cell, label in generation.table_cells.items())
    return TemplateCode(
        op.value, tuple(part.value for part in get_parts(op)), code_cache.build_image(), cells
    )

"""Execute the user's files and generate their templates once, so that each error is reported with its line."""

from __future__ import annotations

import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from asm.code_cache import CodeCache
from asm.codelet import Codelet, Instruction
from asm.cpu import GUEST_CODE_START
from asm.encoder import Encoder, EncodingError
from asm.listing import list_codelet
from asm.operands import Label, Mem, Operand, Reg, Xmm
from jvm.errors import LaunchError
from templates.bytecodes import Op
from templates.custom_templates import FREE_OPCODES, CustomTemplates, get_parts
from templates.generator import generate_template
from templates.interp_masm import Masm
from templates.interpreter import GeneratorOptions
from templates.kinds import TosState
from templates.linkage import BARRIER_CALLS, Entry, ErrorExit, Runtime, Stub, Throw
from templates.macro_assembler import GeneratorContext
from templates.strategies import DEFAULT_STRATEGIES, Strategies
from templates.template_table import Template, collect_templates

_MAX_FILE_SIZE, _MAX_INSTRUCTIONS = 1 << 20, 5000
_IMPORT_STATEMENT = "from hotplate.templates import *"


class TemplateDefinitionError(Exception):
    """A template misuses the assembler. The message is reported without the exception's type."""


def load_templates(files: Iterable[str], strategies: Strategies = DEFAULT_STRATEGIES) -> CustomTemplates:
    """Return the templates that `files` define, for a VM with `strategies`.

    A later file overrides an earlier one. Raises LaunchError.
    """
    templates = CustomTemplates()
    for file in files:
        with strategies.header.generate_code():
            table = _run_file(file)
        for op, template in table.items():
            code = getattr(template.function, "__code__", None)
            location = f"{file}:{code.co_firstlineno}" if code and code.co_filename == file else file
            with _locate_errors(file, location):
                _check_opcode(op, templates)
                _validate_template(op, template, file, strategies)
            templates.table[op], templates.locations[op] = template, location
    return templates


def _run_file(file: str) -> dict[Op, Template]:
    try:
        with Path(file).open("rb") as stream:
            source = stream.read(_MAX_FILE_SIZE + 1)
    except OSError as error:
        raise LaunchError(f"{file}: cannot read the file: {error.strerror}") from None
    if len(source) > _MAX_FILE_SIZE:
        raise LaunchError(f"{file}: is larger than 1 MB, the limit for a file of templates")
    with _locate_errors(file, file), collect_templates() as table:
        exec(compile(source, file, "exec", dont_inherit=True), {"__name__": "__main__", "__file__": file})
    if not table:
        raise LaunchError(f"{file}: has no template; put a line like @template(Op.IADD) above a function")
    return table


@contextmanager
def _locate_errors(file: str, location: str) -> Iterator[None]:
    """Turn an exception into a LaunchError at its innermost line in `file`, or at `location` if it has none."""
    try:
        yield
    except LaunchError:
        raise
    except SyntaxError as error:
        raise LaunchError(f"{error.filename or file}:{error.lineno or 1}: {error.msg}") from None
    except (Exception, SystemExit) as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
        error_location, line = (f"{file}:{frames[-1].lineno}", frames[-1].line) if frames else (location, "")
        raise LaunchError(
            f"{error_location}: {_describe_error(error)}" + (f"\n    {line}" if line else "")
        ) from None


def _describe_error(error: BaseException) -> str:
    if isinstance(error, TemplateDefinitionError):
        return str(error)
    if isinstance(error, MemoryError):
        return "out of memory"
    if isinstance(error, NameError) and error.name in ("template", "family", "Op", "Masm"):
        return f"{error}; begin the file with `{_IMPORT_STATEMENT}`"
    # An instruction's method is a lambda, whose name means nothing to the user.
    return f"{type(error).__name__}: {str(error).rpartition('<lambda>() ')[2]}"


def _check_opcode(op: Op, templates: CustomTemplates) -> None:
    """Raise TemplateDefinitionError if `op` shares only its opcode or only its parts with a pair in `templates`."""
    for other, location in templates.locations.items():
        are_both_pairs = op in FREE_OPCODES and other in FREE_OPCODES
        if are_both_pairs and (other == op) != (get_parts(other) == get_parts(op)):
            raise TemplateDefinitionError(
                f"{op.mnemonic} ({op.value}) clashes with {other.mnemonic} ({other.value}) of {location}"
            )


def _validate_template(op: Op, template: Template, file: str, strategies: Strategies) -> None:
    """Generate and encode `template`, to raise its errors before an interpreter is generated with it."""
    generation = GeneratorContext(GeneratorOptions(record_origins=True, strategies=strategies))
    codelet = generate_template(generation, op, template, _StrictMasm)
    for label in generation.labels.values():
        label.address = GUEST_CODE_START
    bound_labels = {*generation.labels.values(), *(item for item in codelet.items if isinstance(item, Label))}
    for instruction in codelet.instructions:
        if any(
            isinstance(operand, Label) and operand not in bound_labels for operand in instruction.operands
        ):
            line = next((f":{each.line}" for each in reversed(instruction.origins) if each.file == file), "")
            raise LaunchError(f"{file}{line}: this label is never bound; place it with a.bind(label)")
    CodeCache(GUEST_CODE_START).install([codelet])
    list_codelet(codelet)  # which checks the bytes against the instructions


class _StrictMasm(Masm):
    """A Masm that validates each call, which the built-in templates do not need."""

    def __init__(self, generation: GeneratorContext, op: Op) -> None:
        super().__init__(generation, op)
        self._bound_labels: set[Label] = set()
        self._transitioned_forms: set[bool] = (
            set()
        )  # the values of is_wide for which a.transition has been called
        self._encoder = Encoder()
        self._instruction_count = 0

    def _require_transition(self) -> None:
        if self.is_wide not in self._transitioned_forms:
            raise TemplateDefinitionError(
                "a template must begin with a.transition(IN, OUT), which says what is cached in a register "
                "before and after it: a.transition(ITOS, ITOS) for iadd"
            )

    def transition(self, tos_in: TosState, tos_out: TosState) -> None:
        if not isinstance(tos_in, TosState) or not isinstance(tos_out, TosState):
            raise TemplateDefinitionError("a.transition takes two of ITOS, LTOS, FTOS, DTOS, ATOS and VTOS")
        if self.is_wide in self._transitioned_forms:
            raise TemplateDefinitionError("a template has only one a.transition")
        self._transitioned_forms.add(self.is_wide)
        super().transition(tos_in, tos_out)

    def call_barrier_stub(self, entry: Entry) -> None:
        self.call(super().entry(entry))

    def entry(self, entry: Entry) -> Label:
        is_internal = isinstance(entry, Runtime) and entry in (Runtime.RETURN_TO_VM, *BARRIER_CALLS)
        if is_internal or not isinstance(entry, Stub | Runtime | Throw | ErrorExit):
            raise TemplateDefinitionError(
                f"{entry!r} is no shared entry; name one as in Throw.NULL_POINTER or Stub.DREM"
            )
        return super().entry(entry)

    def bind(self, label: Label, *, hot: bool = False) -> None:
        if not isinstance(label, Label) or label in self._bound_labels:
            raise TemplateDefinitionError(
                "a.bind takes a Label that is not bound yet; make each inside the template"
            )
        self._bound_labels.add(label)
        super().bind(label, hot=hot)

    def emit(self, mnemonic: str, *operands: Any) -> None:
        self._require_transition()
        self._instruction_count += 1
        if self._instruction_count > _MAX_INSTRUCTIONS:
            raise TemplateDefinitionError(f"a template can have at most {_MAX_INSTRUCTIONS} instructions")
        for operand in operands:
            if not isinstance(operand, Reg | Xmm | Mem | Label | int):
                raise TemplateDefinitionError(
                    f"{operand!r} is no operand: give a register such as eax, a number or dword(rsp + 8)"
                )
        try:
            self._encoder.encode(Codelet("x86-64", [Instruction(mnemonic, operands)]))
        except EncodingError as error:
            raise TemplateDefinitionError(
                f"{str(error).removeprefix('x86-64: ')}{_get_operand_hint(operands)}"
            ) from None
        super().emit(mnemonic, *operands)


def _get_operand_hint(operands: tuple[Operand, ...]) -> str:
    """Return a suffix for an encoding error that names the likely fault in `operands`, or ""."""
    sized_operands = [operand for operand in operands if isinstance(operand, Reg | Mem)]
    if sum(isinstance(operand, Mem) for operand in sized_operands) > 1:
        return "; only one operand can be in memory"
    if len(operands) > 1 and isinstance(operands[0], int):
        return "; the destination comes first"
    if any(not operand.size for operand in sized_operands):
        return "; give the address a size, as in dword(rsp + 8)"
    if len({operand.size for operand in sized_operands}) > 1:
        return "; the operands differ in size"
    if len(operands) == len(sized_operands) == 1 and sized_operands[0].size == 4:
        return "; the stack takes 64-bit registers"
    return ""

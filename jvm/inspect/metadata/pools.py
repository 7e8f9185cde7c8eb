"""Views of the run-time constant pool."""

from __future__ import annotations

from asm.listing_text import Role, Row
from jvm.classfile.constants import Constants
from jvm.inspect.classfile.constants import DYNAMIC_TAGS, MEMBER_TAGS, format_constant, get_tag_name
from jvm.inspect.metadata.structs import format_struct
from jvm.inspect.metadata.values import format_class_name, read_bits
from jvm.inspect.text import escape_unprintable, format_comment, format_heading, format_table, quote_text
from jvm.linking.rewriter import ENTRY_KIND_BY_TAG
from jvm.oops.klass import InstanceKlass
from templates.bytecodes import Op
from templates.entry_formats.format import Entry
from templates.kinds import OBJECT
from templates.layouts import metadata
from templates.layouts.metadata import Tag


def describe_constant(constants: Constants, index: int) -> str:
    """Return the constant at `index` in a notation close to Java's: `Account.spare:I`, `"text"`, `java.lang.String`."""
    tag = constants.tags[index] if index < len(constants) else Tag.INVALID
    if tag == Tag.INVALID:  # in code that is not verified yet
        return "(no such constant)"
    if tag == Tag.STRING:
        return quote_text(constants.get_symbol(index))
    if tag == Tag.CLASS:
        return escape_unprintable(constants.get_symbol(index).replace("/", "."))
    if tag not in MEMBER_TAGS and tag not in DYNAMIC_TAGS:
        return format_constant(constants, index)
    owner, name, descriptor = constants.get_member(index)
    separator = "" if descriptor[0] == "(" else ":"
    member = escape_unprintable(name + separator + descriptor)
    return f"{describe_constant(constants, owner)}.{member}" if tag in MEMBER_TAGS else member


def pool_view(klass: InstanceKlass) -> list[Row]:
    """Return rows for the ConstantPool of `klass` and for each constant, with its resolution state."""
    if not hasattr(klass, "constants"):
        return [format_comment(f"{format_class_name(klass)} has no ConstantPool yet")]
    guest, struct, symbols = klass.universe, klass.constants.struct, klass.file.constants
    tags = guest.memory.read(struct.tags, struct.length)
    cells = [
        (
            f"#{index}",
            get_tag_name(tag),
            describe_constant(symbols, index),
            _describe_resolution(klass, index, tag),
        )
        for index, tag in enumerate(tags)
        if tag
    ]
    return [
        format_heading(f"ConstantPool of {format_class_name(klass)} at {struct.address:#x}"),
        *format_struct(guest, struct, {}),
        format_heading("Constants"),
        *format_table((Role.LABEL, Role.MNEMONIC, Role.OPERANDS, Role.ANNOTATION), cells),
    ]


def _describe_resolution(klass: InstanceKlass, index: int, tag: int) -> str:
    pool = klass.constants
    if error := pool.errors.get(index):
        return f"failed: {error}"
    if tag == Tag.CLASS:
        return f"Klass at {pool.struct.get_table(metadata.ConstantPool.entries, index + 1)[index]:#x}"
    if not pool.struct.cache:
        return ""
    rewriter = klass.cache.rewriter
    if (slot := rewriter.reference_index.get(index)) is not None:
        return f"reference [{slot}]" + (", resolved" if read_resolved_reference(klass, slot) else "")
    if kind := ENTRY_KIND_BY_TAG.get(tag):
        entry = klass.cache.get_entry(kind, rewriter.cache_index[index])
        return f"{entry.ARRAY_NAME} [{entry.index}]" + (
            ", resolved" if list_resolved_mnemonics(entry) else ""
        )
    return ""


def read_resolved_reference(klass: InstanceKlass, slot: int) -> int:
    """Return the address of the object at `slot` in the resolved references of `klass`, or 0."""
    guest = klass.universe
    references = guest.memory.u64[klass.cache.struct.resolved_references >> 3]
    return read_bits(guest, OBJECT, references + guest.header.get_element_offset(OBJECT, slot))


def list_resolved_mnemonics(entry: Entry) -> list[str]:
    """Return the mnemonics of the bytecodes for which the cache `entry` is resolved."""
    names = [Op(opcode).mnemonic for opcode in entry.resolved_opcodes if opcode]
    return names + [f"{Op(opcode).mnemonic} during <clinit>" for opcode in entry.clinit_opcodes if opcode]

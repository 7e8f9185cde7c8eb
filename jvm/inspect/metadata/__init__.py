"""Read-only views of classes, methods and objects in guest memory.

A `*_view` function returns rows, and a `describe_*` or `format_*` function returns one line. Both escape the
text that comes from the Java program.
"""

from jvm.inspect.metadata.bytecodes import (
    bytecodes_view,
    format_bytecode,
    format_bytecode_parts,
    get_instructions,
)
from jvm.inspect.metadata.cache import cpcache_view, describe_entry
from jvm.inspect.metadata.heap import heap_view
from jvm.inspect.metadata.klasses import itable_view, klass_view, vtable_view
from jvm.inspect.metadata.methods import method_view
from jvm.inspect.metadata.objects import describe_mark, field_layout_view, mirror_view, object_view
from jvm.inspect.metadata.opcodes import opcode_help
from jvm.inspect.metadata.pools import describe_constant, pool_view
from jvm.inspect.metadata.values import describe_metadata, describe_object, describe_value, find_object_klass

__all__ = [
    "bytecodes_view",
    "cpcache_view",
    "describe_constant",
    "describe_entry",
    "describe_mark",
    "describe_metadata",
    "describe_object",
    "describe_value",
    "field_layout_view",
    "find_object_klass",
    "format_bytecode",
    "format_bytecode_parts",
    "get_instructions",
    "heap_view",
    "itable_view",
    "klass_view",
    "method_view",
    "mirror_view",
    "object_view",
    "opcode_help",
    "pool_view",
    "vtable_view",
]

"""Assemble a method from text such as `iload_0, ifeq end, nop, end:, frame I, return`.

Besides instructions and labels, the text may contain these directives:

    frame LOCALS / STACK           a full stack map frame; `Ulabel` is the type that the `new` at `label` pushes
    catch START END HANDLER CLASS  a row of the exception table; without CLASS it catches any exception
    raw HEX                        bytes of code, in which `#Name` is that Class constant
    attribute NAME HEX             an attribute of the Code
"""

import re
import struct
from collections import defaultdict

from tests.support.bytecode import Label
from tests.support.classfile import PUBLIC, STATIC, ClassBuilder
from tests.support.constant_pool import INTERFACE_METHOD

_TYPE_TAGS = {"top": 0, "I": 1, "F": 2, "D": 3, "J": 4, "null": 5, "this": 6}


def assemble_class(text, version, method="static m()V", *, stack=6, locals=6, extends="lib/Base"):
    """Return the class file, of the major `version`, of a class Case with one `method` assembled from `text`.

    Case has an int field `own` and implements lib/Direct.
    """
    builder = ClassBuilder("Case", extends=extends, implements=["lib/Direct"], version=(version, 0))
    builder.field("own", "I")
    static, name, descriptor = re.fullmatch(r"(static )?(.*)(\(.*)", method).groups()
    flags = PUBLIC | (STATIC if static else 0)
    code = builder.method(name, descriptor, flags, max_stack=stack, max_locals=locals)
    write_code(code, text)
    return builder.to_bytes()


def write_code(code, text):
    """Assemble `text` into the code builder `code`."""
    labels, frames = defaultdict(Label), {}

    def parse_operand(word):
        if re.fullmatch(r"-?\d+", word):
            return int(word)
        return labels[word] if re.fullmatch(r"[a-z][a-z0-9]*", word) else word

    for statement in text.split(","):
        match statement.split():
            case []:
                pass
            case [label] if label.endswith(":"):
                code.mark(labels[label[:-1]])
            case ["frame", *types]:
                frames[code.bci] = types
            case ["raw", *words]:
                code.raw(
                    b"".join(
                        _encode_u2(code.pool.klass(word[1:])) if word[0] == "#" else bytes.fromhex(word)
                        for word in words
                    )
                )
            case ["attribute", name, *words]:
                code.attribute(name, bytes.fromhex("".join(words)))
            case ["catch", *words]:
                code.catch(*map(parse_operand, words))
            case ["wide", mnemonic, *words]:
                code.wide(mnemonic, *map(int, words))
            case ["tableswitch", default, *targets]:
                code.tableswitch(labels[default], 0, [labels[target] for target in targets])
            case ["interface", opcode, method, *extra_bytes]:  # any opcode with an InterfaceMethodref
                index = code.pool.member(INTERFACE_METHOD, method)
                code.op(opcode).raw(_encode_u2(index) + bytes.fromhex("".join(extra_bytes)))
            case [mnemonic, *words]:
                code.op(mnemonic, *map(parse_operand, words))
    if frames:
        code.attribute("StackMapTable", _encode_stack_map_table(frames, code.pool, labels))


def _encode_stack_map_table(frames, pool, labels):
    def encode_type(type_):
        if type_ in _TYPE_TAGS:
            return bytes([_TYPE_TAGS[type_]])
        return (
            b"\x08" + _encode_u2(labels[type_[1:]].bci)
            if type_[0] == "U"
            else b"\x07" + _encode_u2(pool.klass(type_))
        )

    table, last_bci = [_encode_u2(len(frames))], -1
    for bci, types in frames.items():
        locals_, _, stack = (
            " ".join(types).partition(" / ") if types[:1] != ["/"] else ("", "", " ".join(types[1:]))
        )
        table += [b"\xff", _encode_u2(bci - last_bci - 1)]
        for part in locals_.split(), stack.split():
            table += [_encode_u2(len(part)), *map(encode_type, part)]
        last_bci = bci
    return b"".join(table)


def _encode_u2(value):
    return struct.pack(">H", value)

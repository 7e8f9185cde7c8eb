"""Mutations of a class file. Most target one of its structures, since random bytes mostly fall in its strings."""

from __future__ import annotations

from random import Random

from jvm.classfile.attributes import Attributes
from jvm.classfile.instructions import decode_instructions
from jvm.classfile.parser import MAX_VERSION, MIN_VERSION, ClassFile
from templates.bytecodes import Op
from templates.layouts.metadata import Tag

_CODE_HEADER_SIZE, _ATTRIBUTE_HEADER_SIZE = 8, 6
_PUNCTUATION = b"./;[<>()LVJI$-0\0\x80\xc0\xff"


class OriginalClass:
    """A class file to mutate, with the offsets of its structures."""

    def __init__(self, data: bytes) -> None:
        file = ClassFile(data)
        constants = file.constants
        self.data, self.name, self.pool_size = data, file.name.replace("/", "."), len(constants)
        self.utf8_ranges = [
            range(start := constants.offsets[index] + 2, start + len(constants.get_utf8(index)))
            for index in constants.find_indexes(Tag.UTF8)
            if constants.get_utf8(index)
        ]
        self.constants = [constants.offsets[n] for n, tag in enumerate(constants.tags) if tag > Tag.UTF8]
        self.flags = [constants.end, *(member.position for member in file.fields + file.methods)]
        self.u2_offsets = [8, *range(constants.end, constants.end + 10 + 2 * len(file.interfaces), 2)]
        self.instruction_offsets: list[int] = []
        self.attributes: list[tuple[int, range]] = []  # each with the offset of its table's count
        self._add_attributes(file.attributes)
        for member in file.fields + file.methods:
            self.u2_offsets += range(member.position + 2, member.position + 8, 2)
            self._add_attributes(member.parse_attributes(constants))

    def _add_attributes(self, attributes: Attributes) -> None:
        for name, start, end in attributes.spans:
            count_offset = attributes.spans[0][1] - _ATTRIBUTE_HEADER_SIZE - 2
            self.attributes.append((count_offset, range(start - _ATTRIBUTE_HEADER_SIZE, end)))
            self.u2_offsets += start - _ATTRIBUTE_HEADER_SIZE, start - 2
            if name == "Code":
                code = start + _CODE_HEADER_SIZE
                size = int.from_bytes(self.data[code - 4 : code], "big")
                self.instruction_offsets += [
                    code + bci for bci in decode_instructions(self.data[code : code + size])
                ]
                self.u2_offsets += start, start + 2
                start = code + size
            self.u2_offsets += range(start, end - 1, 2)


def _write_u2(data: bytearray, offset: int, value: int) -> None:
    data[offset : offset + 2] = (value & 0xFFFF).to_bytes(2, "big")


def _read_u2(data: bytearray, offset: int) -> int:
    return int.from_bytes(data[offset : offset + 2], "big")


def change_byte(data: bytearray, original: OriginalClass, random: Random) -> None:
    data[random.randrange(len(data))] = random.randrange(256)


def change_u2(data: bytearray, original: OriginalClass, random: Random) -> None:
    offset = random.choice(random.choice([original.u2_offsets, original.u2_offsets, original.constants]))
    old = _read_u2(data, offset)
    choices = 0, 0xFFFF, old + 1, old - 1, old + 2, original.pool_size, random.randrange(original.pool_size)
    _write_u2(data, offset, random.choice(choices))


def change_tag(data: bytearray, original: OriginalClass, random: Random) -> None:
    data[random.choice(original.constants) - 1] = random.choice(list(Tag))


def change_utf8(data: bytearray, original: OriginalClass, random: Random) -> None:
    data[random.choice(random.choice(original.utf8_ranges))] = random.choice(_PUNCTUATION)


def flip_flag(data: bytearray, original: OriginalClass, random: Random) -> None:
    offset = random.choice(original.flags)
    _write_u2(data, offset, _read_u2(data, offset) ^ 1 << random.randrange(16))


def change_version(data: bytearray, original: OriginalClass, random: Random) -> None:
    _write_u2(data, 4, random.choice([0, 0, 0, 0, 3, 0xFFFF]))
    _write_u2(data, 6, random.randint(MIN_VERSION - 1, MAX_VERSION + 1))


def change_opcode(data: bytearray, original: OriginalClass, random: Random) -> None:
    if original.instruction_offsets:
        offset = random.choice(original.instruction_offsets)
        adjacent_opcode = (data[offset] + random.randint(-4, 4)) % 256
        data[offset] = random.choice([adjacent_opcode, random.randrange(Op.JSR_W + 3)])


def change_operand(data: bytearray, original: OriginalClass, random: Random) -> None:
    if original.instruction_offsets:
        offset = random.choice(original.instruction_offsets) + random.randint(1, 2)
        data[offset] = (data[offset] + random.randint(-4, 4)) % 256


def duplicate_attribute(data: bytearray, original: OriginalClass, random: Random) -> None:
    count_offset, span = random.choice(original.attributes)
    _write_u2(data, count_offset, _read_u2(data, count_offset) + 1)
    data[span.start : span.start] = data[span.start : span.stop]


def remove_attribute(data: bytearray, original: OriginalClass, random: Random) -> None:
    count_offset, span = random.choice(original.attributes)
    _write_u2(data, count_offset, _read_u2(data, count_offset) - 1)
    del data[span.start : span.stop]


def splice_bytes(data: bytearray, original: OriginalClass, random: Random) -> None:
    start = random.randrange(len(data))
    data[start : start + random.choice([0, 1, 2, len(data)])] = random.randbytes(random.randrange(3))


_IN_PLACE = [change_byte, change_tag, change_utf8, change_version, change_operand]
_IN_PLACE += [change_u2, change_u2, flip_flag, change_opcode] * 2
_RESIZING = [duplicate_attribute, remove_attribute, splice_bytes]


def mutate(original: OriginalClass, random: Random) -> bytes:
    data = bytearray(original.data)
    if random.random() < 0.2:  # without stack maps, so that the type-inferring verifier is covered too
        _write_u2(data, 6, random.choice([48, 49, 49, 50]))
    if random.random() < 0.25:
        random.choice(_IN_PLACE)(data, original, random)
    random.choice(_IN_PLACE + _RESIZING)(data, original, random)  # last, since it can move the structures
    return bytes(data)

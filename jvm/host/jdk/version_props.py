"""The version that a class library has compiled into java.lang.VersionProps.

`jvm.classfile` is above this package, so this reads just enough of the class file to find one constant field.
"""

from __future__ import annotations

import struct
from contextlib import suppress
from io import BytesIO

_UTF8 = 1
_TWO_SLOT_TAGS = 5, 6
_CONSTANT_SIZES = {3: 4, 4: 4, 5: 8, 6: 8, 7: 2, 8: 2, 9: 4, 10: 4, 11: 4, 12: 4, 15: 3, 16: 2, 17: 4, 18: 4}


def parse_version_number(class_file: bytes) -> str | None:
    """Return the value of the field VERSION_NUMBER in `class_file`, or None if it is missing or damaged."""
    stream = BytesIO(class_file[8:])  # after the magic number and the class file's version

    def read_u2() -> int:
        return int(struct.unpack(">H", stream.read(2))[0])

    with suppress(struct.error, LookupError):
        constants, constant_count = [b""], read_u2()
        while len(constants) < constant_count:
            tag = stream.read(1)[0]
            constants.append(stream.read(read_u2() if tag == _UTF8 else _CONSTANT_SIZES[tag]))
            if tag in _TWO_SLOT_TAGS:
                constants.append(b"")
        stream.read(6)  # the access flags, the class and its superclass
        stream.read(2 * read_u2())  # the interfaces
        for _ in range(read_u2()):
            _flags, name, _descriptor = read_u2(), constants[read_u2()], read_u2()
            for _ in range(read_u2()):
                attribute_name, value = constants[read_u2()], stream.read(int.from_bytes(stream.read(4)))
                if (name, attribute_name) == (b"VERSION_NUMBER", b"ConstantValue"):
                    return constants[int.from_bytes(constants[int.from_bytes(value)])].decode(
                        errors="replace"
                    )
    return None

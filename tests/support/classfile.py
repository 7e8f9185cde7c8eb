"""Build class files that javac would never write.

There are no StackMapTables, so a class with branches must have version 49 or older.
"""

import struct

from tests.support.bytecode import Code
from tests.support.constant_pool import ConstantPool

PUBLIC, PRIVATE, PROTECTED, STATIC, FINAL = 0x1, 0x2, 0x4, 0x8, 0x10
SUPER = SYNCHRONIZED = 0x20
VOLATILE, NATIVE, INTERFACE, ABSTRACT = 0x40, 0x100, 0x200, 0x400


class ClassBuilder:
    def __init__(
        self,
        name,
        *,
        extends="java/lang/Object",
        implements=(),
        flags=PUBLIC | SUPER,
        version=(49, 0),
        narrow_code=False,
    ):
        """`narrow_code` writes Code attributes with the half-width header of versions 45.0 to 45.2."""
        self.name = name
        self.extends = extends
        self.pool = ConstantPool()
        self._implements = implements
        self._flags = flags
        self._version = version
        self._narrow_code = narrow_code
        self._fields = []
        self._methods = []
        self._attributes = []

    @property
    def mnemonics(self):
        """The mnemonics that appear in any method."""
        return {mnemonic for *_, code in self._methods if code for mnemonic in code.mnemonics}

    def field(self, name, descriptor, flags=PUBLIC, constant=None):
        """Add a field, and return its reference for field instructions.

        `constant` is its ConstantValue: a kind and a value, as for ldc.
        """
        self._fields.append((flags, name, descriptor, constant))
        return f"{self.name}.{name}:{descriptor}"

    def method(self, name, descriptor, flags=PUBLIC | STATIC, *, max_stack=16, max_locals=16):
        """Add a method, and return the Code for its body, or None if it is abstract or native."""
        code = None if flags & (ABSTRACT | NATIVE) else Code(self.pool, max_stack, max_locals)
        self._methods.append((flags, name, descriptor, code))
        return code

    def attribute(self, name, *numbers):
        """Add the class attribute `name`, whose content is the two-byte `numbers`."""
        self._attributes.append(
            struct.pack(">HI", self.pool.utf8(name), 2 * len(numbers)) + _encode_u2(*numbers)
        )
        return self

    def add_default_constructor(self):
        self.method("<init>", "()V", PUBLIC).aload_0().invokespecial(f"{self.extends}.<init>:()V").return_()
        return self

    def to_bytes(self):
        pool = self.pool
        body = _encode_u2(self._flags, pool.klass(self.name), pool.klass(self.extends))
        body += _encode_table([_encode_u2(pool.klass(name)) for name in self._implements])
        body += _encode_table(
            [
                self._encode_member(
                    *field, "ConstantValue", constant and _encode_u2(pool.constant(*constant))
                )
                for *field, constant in self._fields
            ]
        )
        body += _encode_table(
            [
                self._encode_member(*method, "Code", code and code.to_bytes(self._narrow_code))
                for *method, code in self._methods
            ]
        )
        major, minor = self._version
        return (
            b"\xca\xfe\xba\xbe"
            + _encode_u2(minor, major)
            + pool.to_bytes()
            + body
            + _encode_table(self._attributes)
        )

    def write(self, directory):
        """Write the class file below the class path entry `directory`, and return its path."""
        file = directory / f"{self.name}.class"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(self.to_bytes())
        return file

    def _encode_member(self, flags, name, descriptor, attribute, content):
        utf8 = self.pool.utf8
        attributes = [struct.pack(">HI", utf8(attribute), len(content)) + content] if content else []
        return _encode_u2(flags, utf8(name), utf8(descriptor)) + _encode_table(attributes)


def _encode_u2(*values):
    return struct.pack(f">{len(values)}H", *values)


def _encode_table(rows):
    return _encode_u2(len(rows)) + b"".join(rows)

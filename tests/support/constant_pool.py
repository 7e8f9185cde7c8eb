"""The constant pool of a class file under construction (JVMS 4.4)."""

import struct

_NUMBERS = {"I": (3, ">i"), "F": (4, ">f"), "J": (5, ">q"), "D": (6, ">d")}
FIELD, METHOD, INTERFACE_METHOD = 9, 10, 11


class ConstantPool:
    """Each method returns the index of an entry, adding it if it is new."""

    def __init__(self):
        self._indices = {}
        self._count = 1

    def utf8(self, text):
        # Modified UTF-8: UTF-16 code units are encoded one by one, and NUL takes two bytes.
        units = struct.iter_unpack(">H", text.encode("utf-16-be", "surrogatepass"))
        data = b"".join(chr(unit).encode("utf-8", "surrogatepass") for (unit,) in units)
        data = data.replace(b"\0", b"\xc0\x80")
        return self._add(struct.pack(">BH", 1, len(data)) + data)

    def klass(self, name):
        return self._add(struct.pack(">BH", 7, self.utf8(name)))

    def constant(self, kind, value):
        """Return the index of `value`, whose `kind` is I, F, J, D, String or Class."""
        if kind == "Class":
            return self.klass(value)
        if kind == "String":
            return self._add(struct.pack(">BH", 8, self.utf8(value)))
        tag, layout = _NUMBERS[kind]
        return self._add(bytes([tag]) + struct.pack(layout, value), slots=2 if kind in "JD" else 1)

    def member(self, tag, reference):
        """Return the index of the member `reference`, which is written as by javap: `Owner.name:descriptor`."""
        qualified, descriptor = reference.split(":")
        owner, name = qualified.split(".")
        name_and_type = self._add(struct.pack(">BHH", 12, self.utf8(name), self.utf8(descriptor)))
        return self._add(struct.pack(">BHH", tag, self.klass(owner), name_and_type))

    def method_handle(self, kind, member_index):
        return self._add(struct.pack(">BBH", 15, kind, member_index))

    def to_bytes(self):
        return struct.pack(">H", self._count) + b"".join(self._indices)

    def _add(self, entry, slots=1):
        if entry not in self._indices:
            self._indices[entry] = self._count
            self._count += slots
        return self._indices[entry]

"""An assembler for method bodies. It has its own opcode table, so that it shares no bug with the VM."""

import re
import struct
from functools import partial

from tests.support.constant_pool import FIELD, INTERFACE_METHOD, METHOD

CONDITIONS = ("eq", "ne", "lt", "ge", "gt", "le")


def _add_prefixes(prefixes, *stems):
    """Return the mnemonic for each of `stems` with each of the type `prefixes`."""
    return [prefix + stem for stem in stems for prefix in prefixes]


def _list_accesses(verb):
    short_forms = [f"{prefix}{verb}_{slot}" for prefix in "ilfda" for slot in range(4)]
    return [*_add_prefixes("ilfda", verb), *short_forms, *_add_prefixes("ilfdabcs", "a" + verb)]


# In the order of their numbers (JVMS 7).
# fmt: off
MNEMONICS = (
    "nop", "aconst_null", "iconst_m1", *(f"iconst_{n}" for n in range(6)), "lconst_0", "lconst_1",
    "fconst_0", "fconst_1", "fconst_2", "dconst_0", "dconst_1", "bipush", "sipush", "ldc", "ldc_w", "ldc2_w",
    *_list_accesses("load"), *_list_accesses("store"),
    "pop", "pop2", "dup", "dup_x1", "dup_x2", "dup2", "dup2_x1", "dup2_x2", "swap",
    *_add_prefixes("ilfd", "add", "sub", "mul", "div", "rem", "neg"),
    *_add_prefixes("il", "shl", "shr", "ushr", "and", "or", "xor"), "iinc",
    *(f"{source}2{target}" for source in "ilfd" for target in "ilfd" if source != target),
    "i2b", "i2c", "i2s", "lcmp", "fcmpl", "fcmpg", "dcmpl", "dcmpg",
    *(f"if{condition}" for condition in CONDITIONS), *(f"if_icmp{condition}" for condition in CONDITIONS),
    "if_acmpeq", "if_acmpne", "goto", "jsr", "ret", "tableswitch", "lookupswitch",
    *_add_prefixes("ilfda", "return"), "return", "getstatic", "putstatic", "getfield", "putfield",
    "invokevirtual", "invokespecial", "invokestatic", "invokeinterface", "invokedynamic",
    "new", "newarray", "anewarray", "arraylength", "athrow", "checkcast", "instanceof",
    "monitorenter", "monitorexit", "wide", "multianewarray", "ifnull", "ifnonnull", "goto_w", "jsr_w",
)
# fmt: on
OPCODES = {mnemonic: number for number, mnemonic in enumerate(MNEMONICS)}

TAKES_LOCAL = (*_add_prefixes("ilfda", "load", "store"), "ret")
_ARRAY_TYPES = dict(zip("ZCFDBSIJ", range(4, 12), strict=True))


class Label:
    bci = None


class Code:
    """Each mnemonic is a method that appends one instruction: `code.iload(4).ifeq(label).return_()`.

    Members are written `Owner.name:descriptor`, and ldc takes a kind and a value: `ldc("String", "hi")`.
    """

    def __init__(self, pool, max_stack, max_locals):
        self.pool = pool
        self.max_stack = max_stack
        self.max_locals = max_locals
        self.mnemonics = set()  # those used so far; a widened one is listed as "wide iload"
        self._bytes = bytearray()
        self._jumps = []
        self._handlers = []
        self._attributes = []

    def __getattr__(self, name):
        if name.removesuffix("_") not in OPCODES:
            raise AttributeError(name)
        return partial(self.op, name.removesuffix("_"))

    @property
    def bci(self):
        return len(self._bytes)

    def op(self, mnemonic, *operands):
        """Append the instruction `mnemonic` with `operands`, and return self."""
        start = self.bci
        self.mnemonics.add(mnemonic)
        self._append("B", OPCODES[mnemonic])
        match mnemonic, *operands:
            case (_,):
                pass
            case "goto_w" | "jsr_w", label:
                self._append_jump("i", start, label)
            case _, Label() as label:
                self._append_jump("h", start, label)
            case _, slot if mnemonic in TAKES_LOCAL:
                self._append("B", slot)
            case "iinc", slot, amount:
                self._append("Bb", slot, amount)
            case "bipush", value:
                self._append("b", value)
            case "sipush", value:
                self._append("h", value)
            case "ldc" | "ldc_w" | "ldc2_w", kind, value:
                self._append("B" if mnemonic == "ldc" else "H", self.pool.constant(kind, value))
            case "getstatic" | "putstatic" | "getfield" | "putfield", field:
                self._append("H", self.pool.member(FIELD, field))
            case "invokevirtual" | "invokespecial" | "invokestatic", method:
                self._append("H", self.pool.member(METHOD, method))
            case "invokeinterface", method:
                self._append(
                    "HBx", self.pool.member(INTERFACE_METHOD, method), 1 + _count_argument_slots(method)
                )
            case "new" | "anewarray" | "checkcast" | "instanceof", name:
                self._append("H", self.pool.klass(name))
            case "newarray", descriptor:
                self._append("B", _ARRAY_TYPES[descriptor])
            case "multianewarray", name, dimensions:
                self._append("HB", self.pool.klass(name), dimensions)
            case "tableswitch", default, low, labels:
                self._start_switch(start, default)
                self._append("ii", low, low + len(labels) - 1)
                for label in labels:
                    self._append_jump("i", start, label)
            case "lookupswitch", default, labels_by_key:
                self._start_switch(start, default)
                self._append("i", len(labels_by_key))
                for key in sorted(labels_by_key):
                    self._append("i", key)
                    self._append_jump("i", start, labels_by_key[key])
            case _:
                raise ValueError(f"{mnemonic} does not take the operands {operands}")
        return self

    def wide(self, mnemonic, slot, *amount):
        """Append the wide form of `mnemonic` for the local `slot`. `amount` is the increment of an iinc."""
        self.mnemonics |= {"wide", f"wide {mnemonic}"}
        self._append(
            "BBHh" if mnemonic == "iinc" else "BBH", OPCODES["wide"], OPCODES[mnemonic], slot, *amount
        )
        return self

    def raw(self, data):
        """Append the bytes `data` unchecked."""
        self._bytes += data
        return self

    def attribute(self, name, content):
        """Add the attribute `name`, with the bytes `content`, to the Code attribute."""
        self._attributes.append(struct.pack(">HI", self.pool.utf8(name), len(content)) + content)
        return self

    def mark(self, label):
        """Bind `label` to the current bci."""
        label.bci = self.bci
        return self

    def catch(self, start, end, handler, class_name=None):
        """Add a row to the exception table. If `class_name` is None, it catches every exception."""
        self._handlers.append((start, end, handler, self.pool.klass(class_name) if class_name else 0))
        return self

    def to_bytes(self, narrow=False):
        """Return the body of a Code attribute. `narrow` selects the half-width header of versions 45.0 to 45.2."""
        for layout, position, start, label in self._jumps:
            struct.pack_into(">" + layout, self._bytes, position, label.bci - start)
        header = struct.pack(">BBH" if narrow else ">HHI", self.max_stack, self.max_locals, self.bci)
        rows = [struct.pack(">4H", *(label.bci for label in row[:3]), row[3]) for row in self._handlers]
        attributes = struct.pack(">H", len(self._attributes)) + b"".join(self._attributes)
        return header + self._bytes + struct.pack(">H", len(rows)) + b"".join(rows) + attributes

    def _append(self, layout, *values):
        self._bytes += struct.pack(">" + layout, *values)

    def _append_jump(self, layout, start, label):
        self._jumps.append((layout, self.bci, start, label))
        self._append(layout, 0)

    def _start_switch(self, start, default):
        self._bytes += bytes(-self.bci % 4)
        self._append_jump("i", start, default)


def _count_argument_slots(method):
    parameters = re.findall(r"\[*(?:L[^;]+;|\w)", method[method.index("(") + 1 : method.index(")")])
    return sum(2 if parameter in ("J", "D") else 1 for parameter in parameters)

"""The bytecode table: number, format and stack effect of every opcode.

A format has one letter per byte: `b` opcode, `c` signed constant, `i` local, `k` constant-pool index,
`j` or `J` an index that the Rewriter makes little-endian, `o` branch offset, `_` unused. It is empty where
the length varies.

An effect lists what is popped and pushed, deepest first: `I J F D` primitives, `A` a reference, `[X` an
array, `R` a return address, `*` values that depend on the operand. A lowercase letter is one slot
of any type.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator
from enum import IntEnum


class Op(IntEnum):
    format: str
    pops: list[str]
    pushes: list[str]
    _java_code: int

    def __new__(cls, number: int, format: str = "", effect: str = "", java_code: int = 0) -> Op:
        op = int.__new__(cls, number)
        op._value_ = number
        op.format = format
        op.pops, op.pushes = (side.split() for side in effect.split("->"))
        op._java_code = java_code or number
        return op

    @property
    def mnemonic(self) -> str:
        return self.name.lower()

    @property
    def length(self) -> int:
        return len(self.format)

    @property
    def wide_length(self) -> int:
        """The length with a `wide` prefix, including the prefix, or 0 if there is no wide form."""
        return 2 * self.length if "i" in self.format and self is self.java_code else 0

    @property
    def java_code(self) -> Op:
        """The class-file bytecode that this one replaces, or this one if it is not an internal bytecode."""
        return Op(self._java_code)

    @property
    def is_invoke(self) -> bool:
        return Op.INVOKEVIRTUAL <= self._java_code <= Op.INVOKEDYNAMIC

    NOP = 0, "b", "->"
    ACONST_NULL = 1, "b", "-> A"
    ICONST_M1 = 2, "b", "-> I"
    ICONST_0 = 3, "b", "-> I"
    ICONST_1 = 4, "b", "-> I"
    ICONST_2 = 5, "b", "-> I"
    ICONST_3 = 6, "b", "-> I"
    ICONST_4 = 7, "b", "-> I"
    ICONST_5 = 8, "b", "-> I"
    LCONST_0 = 9, "b", "-> J"
    LCONST_1 = 10, "b", "-> J"
    FCONST_0 = 11, "b", "-> F"
    FCONST_1 = 12, "b", "-> F"
    FCONST_2 = 13, "b", "-> F"
    DCONST_0 = 14, "b", "-> D"
    DCONST_1 = 15, "b", "-> D"
    BIPUSH = 16, "bc", "-> I"
    SIPUSH = 17, "bcc", "-> I"
    LDC = 18, "bk", "-> *"
    LDC_W = 19, "bkk", "-> *"
    LDC2_W = 20, "bkk", "-> *"
    ILOAD = 21, "bi", "-> I"
    LLOAD = 22, "bi", "-> J"
    FLOAD = 23, "bi", "-> F"
    DLOAD = 24, "bi", "-> D"
    ALOAD = 25, "bi", "-> A"
    ILOAD_0 = 26, "b", "-> I"
    ILOAD_1 = 27, "b", "-> I"
    ILOAD_2 = 28, "b", "-> I"
    ILOAD_3 = 29, "b", "-> I"
    LLOAD_0 = 30, "b", "-> J"
    LLOAD_1 = 31, "b", "-> J"
    LLOAD_2 = 32, "b", "-> J"
    LLOAD_3 = 33, "b", "-> J"
    FLOAD_0 = 34, "b", "-> F"
    FLOAD_1 = 35, "b", "-> F"
    FLOAD_2 = 36, "b", "-> F"
    FLOAD_3 = 37, "b", "-> F"
    DLOAD_0 = 38, "b", "-> D"
    DLOAD_1 = 39, "b", "-> D"
    DLOAD_2 = 40, "b", "-> D"
    DLOAD_3 = 41, "b", "-> D"
    ALOAD_0 = 42, "b", "-> A"
    ALOAD_1 = 43, "b", "-> A"
    ALOAD_2 = 44, "b", "-> A"
    ALOAD_3 = 45, "b", "-> A"
    IALOAD = 46, "b", "[I I -> I"
    LALOAD = 47, "b", "[J I -> J"
    FALOAD = 48, "b", "[F I -> F"
    DALOAD = 49, "b", "[D I -> D"
    AALOAD = 50, "b", "[A I -> A"
    BALOAD = 51, "b", "[B I -> I"
    CALOAD = 52, "b", "[C I -> I"
    SALOAD = 53, "b", "[S I -> I"
    ISTORE = 54, "bi", "I ->"
    LSTORE = 55, "bi", "J ->"
    FSTORE = 56, "bi", "F ->"
    DSTORE = 57, "bi", "D ->"
    ASTORE = 58, "bi", "A ->"
    ISTORE_0 = 59, "b", "I ->"
    ISTORE_1 = 60, "b", "I ->"
    ISTORE_2 = 61, "b", "I ->"
    ISTORE_3 = 62, "b", "I ->"
    LSTORE_0 = 63, "b", "J ->"
    LSTORE_1 = 64, "b", "J ->"
    LSTORE_2 = 65, "b", "J ->"
    LSTORE_3 = 66, "b", "J ->"
    FSTORE_0 = 67, "b", "F ->"
    FSTORE_1 = 68, "b", "F ->"
    FSTORE_2 = 69, "b", "F ->"
    FSTORE_3 = 70, "b", "F ->"
    DSTORE_0 = 71, "b", "D ->"
    DSTORE_1 = 72, "b", "D ->"
    DSTORE_2 = 73, "b", "D ->"
    DSTORE_3 = 74, "b", "D ->"
    ASTORE_0 = 75, "b", "A ->"
    ASTORE_1 = 76, "b", "A ->"
    ASTORE_2 = 77, "b", "A ->"
    ASTORE_3 = 78, "b", "A ->"
    IASTORE = 79, "b", "[I I I ->"
    LASTORE = 80, "b", "[J I J ->"
    FASTORE = 81, "b", "[F I F ->"
    DASTORE = 82, "b", "[D I D ->"
    AASTORE = 83, "b", "[A I A ->"
    BASTORE = 84, "b", "[B I I ->"
    CASTORE = 85, "b", "[C I I ->"
    SASTORE = 86, "b", "[S I I ->"
    POP = 87, "b", "a ->"
    POP2 = 88, "b", "a b ->"
    DUP = 89, "b", "a -> a a"
    DUP_X1 = 90, "b", "a b -> b a b"
    DUP_X2 = 91, "b", "a b c -> c a b c"
    DUP2 = 92, "b", "a b -> a b a b"
    DUP2_X1 = 93, "b", "a b c -> b c a b c"
    DUP2_X2 = 94, "b", "a b c d -> c d a b c d"
    SWAP = 95, "b", "a b -> b a"
    IADD = 96, "b", "I I -> I"
    LADD = 97, "b", "J J -> J"
    FADD = 98, "b", "F F -> F"
    DADD = 99, "b", "D D -> D"
    ISUB = 100, "b", "I I -> I"
    LSUB = 101, "b", "J J -> J"
    FSUB = 102, "b", "F F -> F"
    DSUB = 103, "b", "D D -> D"
    IMUL = 104, "b", "I I -> I"
    LMUL = 105, "b", "J J -> J"
    FMUL = 106, "b", "F F -> F"
    DMUL = 107, "b", "D D -> D"
    IDIV = 108, "b", "I I -> I"
    LDIV = 109, "b", "J J -> J"
    FDIV = 110, "b", "F F -> F"
    DDIV = 111, "b", "D D -> D"
    IREM = 112, "b", "I I -> I"
    LREM = 113, "b", "J J -> J"
    FREM = 114, "b", "F F -> F"
    DREM = 115, "b", "D D -> D"
    INEG = 116, "b", "I -> I"
    LNEG = 117, "b", "J -> J"
    FNEG = 118, "b", "F -> F"
    DNEG = 119, "b", "D -> D"
    ISHL = 120, "b", "I I -> I"
    LSHL = 121, "b", "J I -> J"
    ISHR = 122, "b", "I I -> I"
    LSHR = 123, "b", "J I -> J"
    IUSHR = 124, "b", "I I -> I"
    LUSHR = 125, "b", "J I -> J"
    IAND = 126, "b", "I I -> I"
    LAND = 127, "b", "J J -> J"
    IOR = 128, "b", "I I -> I"
    LOR = 129, "b", "J J -> J"
    IXOR = 130, "b", "I I -> I"
    LXOR = 131, "b", "J J -> J"
    IINC = 132, "bic", "->"
    I2L = 133, "b", "I -> J"
    I2F = 134, "b", "I -> F"
    I2D = 135, "b", "I -> D"
    L2I = 136, "b", "J -> I"
    L2F = 137, "b", "J -> F"
    L2D = 138, "b", "J -> D"
    F2I = 139, "b", "F -> I"
    F2L = 140, "b", "F -> J"
    F2D = 141, "b", "F -> D"
    D2I = 142, "b", "D -> I"
    D2L = 143, "b", "D -> J"
    D2F = 144, "b", "D -> F"
    I2B = 145, "b", "I -> I"
    I2C = 146, "b", "I -> I"
    I2S = 147, "b", "I -> I"
    LCMP = 148, "b", "J J -> I"
    FCMPL = 149, "b", "F F -> I"
    FCMPG = 150, "b", "F F -> I"
    DCMPL = 151, "b", "D D -> I"
    DCMPG = 152, "b", "D D -> I"
    IFEQ = 153, "boo", "I ->"
    IFNE = 154, "boo", "I ->"
    IFLT = 155, "boo", "I ->"
    IFGE = 156, "boo", "I ->"
    IFGT = 157, "boo", "I ->"
    IFLE = 158, "boo", "I ->"
    IF_ICMPEQ = 159, "boo", "I I ->"
    IF_ICMPNE = 160, "boo", "I I ->"
    IF_ICMPLT = 161, "boo", "I I ->"
    IF_ICMPGE = 162, "boo", "I I ->"
    IF_ICMPGT = 163, "boo", "I I ->"
    IF_ICMPLE = 164, "boo", "I I ->"
    IF_ACMPEQ = 165, "boo", "A A ->"
    IF_ACMPNE = 166, "boo", "A A ->"
    GOTO = 167, "boo", "->"
    JSR = 168, "boo", "-> R"
    RET = 169, "bi", "->"
    TABLESWITCH = 170, "", "I ->"
    LOOKUPSWITCH = 171, "", "I ->"
    IRETURN = 172, "b", "I ->"
    LRETURN = 173, "b", "J ->"
    FRETURN = 174, "b", "F ->"
    DRETURN = 175, "b", "D ->"
    ARETURN = 176, "b", "A ->"
    RETURN = 177, "b", "->"
    GETSTATIC = 178, "bJJ", "-> *"
    PUTSTATIC = 179, "bJJ", "* ->"
    GETFIELD = 180, "bJJ", "A -> *"
    PUTFIELD = 181, "bJJ", "A * ->"
    INVOKEVIRTUAL = 182, "bJJ", "A * -> *"
    INVOKESPECIAL = 183, "bJJ", "A * -> *"
    INVOKESTATIC = 184, "bJJ", "* -> *"
    INVOKEINTERFACE = 185, "bJJ__", "A * -> *"
    INVOKEDYNAMIC = 186, "bJJJJ", "* -> *"
    NEW = 187, "bkk", "-> A"
    NEWARRAY = 188, "bc", "I -> A"
    ANEWARRAY = 189, "bkk", "I -> A"
    ARRAYLENGTH = 190, "b", "[ -> I"
    ATHROW = 191, "b", "A ->"
    CHECKCAST = 192, "bkk", "A -> A"
    INSTANCEOF = 193, "bkk", "A -> I"
    MONITORENTER = 194, "b", "A ->"
    MONITOREXIT = 195, "b", "A ->"
    WIDE = 196, "", "->"
    MULTIANEWARRAY = 197, "bkkc", "* -> A"
    IFNULL = 198, "boo", "A ->"
    IFNONNULL = 199, "boo", "A ->"
    GOTO_W = 200, "boooo", "->"
    JSR_W = 201, "boooo", "-> R"

    # HotSpot's internal bytecodes, each with the bytecode it replaces.
    FAST_AGETFIELD = 203, "bJJ", "A -> A", GETFIELD[0]
    FAST_BGETFIELD = 204, "bJJ", "A -> I", GETFIELD[0]
    FAST_CGETFIELD = 205, "bJJ", "A -> I", GETFIELD[0]
    FAST_DGETFIELD = 206, "bJJ", "A -> D", GETFIELD[0]
    FAST_FGETFIELD = 207, "bJJ", "A -> F", GETFIELD[0]
    FAST_IGETFIELD = 208, "bJJ", "A -> I", GETFIELD[0]
    FAST_LGETFIELD = 209, "bJJ", "A -> J", GETFIELD[0]
    FAST_SGETFIELD = 210, "bJJ", "A -> I", GETFIELD[0]
    FAST_APUTFIELD = 211, "bJJ", "A A ->", PUTFIELD[0]
    FAST_BPUTFIELD = 212, "bJJ", "A I ->", PUTFIELD[0]
    FAST_ZPUTFIELD = 213, "bJJ", "A I ->", PUTFIELD[0]
    FAST_CPUTFIELD = 214, "bJJ", "A I ->", PUTFIELD[0]
    FAST_DPUTFIELD = 215, "bJJ", "A D ->", PUTFIELD[0]
    FAST_FPUTFIELD = 216, "bJJ", "A F ->", PUTFIELD[0]
    FAST_IPUTFIELD = 217, "bJJ", "A I ->", PUTFIELD[0]
    FAST_LPUTFIELD = 218, "bJJ", "A J ->", PUTFIELD[0]
    FAST_SPUTFIELD = 219, "bJJ", "A I ->", PUTFIELD[0]
    FAST_ALOAD_0 = 220, "b", "-> A", ALOAD_0[0]
    FAST_IACCESS_0 = 221, "b_JJ", "-> I", ALOAD_0[0]
    FAST_AACCESS_0 = 222, "b_JJ", "-> A", ALOAD_0[0]
    FAST_FACCESS_0 = 223, "b_JJ", "-> F", ALOAD_0[0]
    FAST_ILOAD = 224, "bi", "-> I", ILOAD[0]
    FAST_ILOAD2 = 225, "bi_i", "-> I I", ILOAD[0]
    FAST_ICALOAD = 226, "bi_", "[C -> I", ILOAD[0]
    FAST_LINEARSWITCH = 228, "", "I ->", LOOKUPSWITCH[0]
    FAST_BINARYSWITCH = 229, "", "I ->", LOOKUPSWITCH[0]
    FAST_ALDC = 230, "bj", "-> A", LDC[0]
    FAST_ALDC_W = 231, "bJJ", "-> A", LDC_W[0]
    RETURN_REGISTER_FINALIZER = 232, "b", "->", RETURN[0]
    INVOKEHANDLE = 233, "bJJ", "A * -> *", INVOKEVIRTUAL[0]


BREAKPOINT = 202  # the JVMS reserves this opcode for debuggers

# A cache entry can be resolved for two bytecodes at once. These use the second of its two fields for them.
USE_BYTECODE_2 = frozenset((Op.PUTSTATIC, Op.PUTFIELD, Op.INVOKEVIRTUAL))

_LENGTHS = {op.value: op.length for op in Op if op.length}
_WIDE_LENGTHS = {op.value: op.wide_length for op in Op if op.wide_length}


def get_switch_operands_bci(bci: int) -> int:
    """Return the bci of the operands of the switch at `bci`: the next multiple of four."""
    return (bci + 4) & ~3


def length_at(code: bytes | bytearray, bci: int) -> int:
    """Return the length of the instruction at `bci` in `code`. Raise KeyError for an invalid opcode."""
    opcode = code[bci]
    if length := _LENGTHS.get(opcode):
        return length
    if opcode == Op.WIDE:
        return _WIDE_LENGTHS[code[bci + 1]]
    operands = get_switch_operands_bci(bci)
    if opcode == Op.TABLESWITCH:
        low, high = struct.unpack_from(">ii", code, operands + 4)
        return int(operands - bci + 12 + 4 * (high - low + 1))
    if Op(opcode).java_code is not Op.LOOKUPSWITCH:
        raise KeyError(opcode)
    (pair_count,) = struct.unpack_from(">i", code, operands + 4)
    return int(operands - bci + 8 + 8 * pair_count)


def iterate_instruction_starts(code: bytes | bytearray) -> Iterator[int]:
    """Yield the bci of each instruction in `code`, which must not have been rewritten."""
    bci, end, lengths = 0, len(code), _LENGTHS
    while bci < end:
        length = lengths.get(code[bci]) or length_at(code, bci)
        if length <= 0:
            raise ValueError("a switch has a negative size")
        yield bci
        bci += length

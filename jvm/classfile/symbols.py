"""Symbols: the names and descriptors of class files. Equal symbols are one interned Python string."""

import sys

from jvm.throwables import ClassFormatError


def decode_symbol(encoded: bytes) -> str:
    """Return the interned string for the modified UTF-8 bytes `encoded`, or raise ClassFormatError.

    Modified UTF-8 encodes NUL in two bytes, and each surrogate of a pair separately.
    """
    if encoded.isascii():
        return sys.intern(encoded.decode())
    try:
        with_surrogates = encoded.replace(b"\xc0\x80", b"\0").decode("utf-8", "surrogatepass")
    except UnicodeDecodeError:
        raise ClassFormatError("Illegal UTF8 string in constant pool") from None
    return sys.intern(
        with_surrogates.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")
    )


class VmSymbols:
    """The symbols that the VM refers to by name."""

    OBJECT = "java/lang/Object"
    CLASS = "java/lang/Class"
    STRING = "java/lang/String"
    THROWABLE = "java/lang/Throwable"
    ERROR = "java/lang/Error"
    CLONEABLE = "java/lang/Cloneable"
    SERIALIZABLE = "java/io/Serializable"
    METHOD_HANDLE = "java/lang/invoke/MethodHandle"
    VAR_HANDLE = "java/lang/invoke/VarHandle"

    OBJECT_INITIALIZER = "<init>"
    CLASS_INITIALIZER = "<clinit>", "()V"
    FINALIZE = "finalize", "()V"

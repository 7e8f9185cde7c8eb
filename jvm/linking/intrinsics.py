"""Which of the library's methods run as which intrinsic (HotSpot's vmIntrinsics)."""

from __future__ import annotations

from jvm.oops.method import Method
from templates.kinds import INT, LONG, OBJECT, PRIMITIVES

_OBJECT, _CLASS, _STRING = "Ljava/lang/Object;", "Ljava/lang/Class;", "Ljava/lang/String;"
_UNSAFE = "jdk/internal/misc/Unsafe"

type _Table = dict[tuple[str, str, str], str]  # the intrinsic, by class name, method name and descriptor


def _name_after_methods(class_name: str, **descriptors: str) -> _Table:
    """Return the rows for intrinsics that have their method's name. `descriptors` is keyed by that name."""
    return {(class_name, name, descriptor): name for name, descriptor in descriptors.items()}


def _list_unsafe_accessors() -> _Table:
    table: _Table = {}
    for kind in (*PRIMITIVES, OBJECT):
        title, value = kind.name.title(), _OBJECT if kind is OBJECT else kind.descriptor
        for suffix in ("", "Volatile"):
            table[_UNSAFE, f"get{title}{suffix}", f"({_OBJECT}J){value}"] = f"get{title}"
            table[_UNSAFE, f"put{title}{suffix}", f"({_OBJECT}J{value})V"] = f"put{title}"
        if kind in (INT, LONG, OBJECT):
            for name, result in ((f"compareAndSet{title}", "Z"), (f"compareAndExchange{title}", value)):
                table[_UNSAFE, name, f"({_OBJECT}J{value}{value}){result}"] = name
    return table


def _list_array_accessors() -> _Table:
    table: _Table = {}
    for kind in (*PRIMITIVES, OBJECT):
        title, value = ("", _OBJECT) if kind is OBJECT else (kind.name.title(), kind.descriptor)
        table["java/lang/reflect/Array", f"get{title}", f"({_OBJECT}I){value}"] = f"Array_get{title}"
        table["java/lang/reflect/Array", f"set{title}", f"({_OBJECT}I{value})V"] = f"Array_set{title}"
    return table


_NATIVE_FAST_PATHS: _Table = {
    **{
        ("java/lang/Class", name, f"(){result}"): "classQuery"
        for name, result in (
            *(("isRecord0", "Z"), ("getDeclaringClass0", _CLASS), ("getNestHost0", _CLASS)),
            *(("getEnclosingMethod0", f"[{_OBJECT}"), ("getSimpleBinaryName0", _STRING)),
        )
    },
    **_name_after_methods("java/lang/Class", forName0=f"({_STRING}ZLjava/lang/ClassLoader;{_CLASS}){_CLASS}"),
    **_name_after_methods("java/lang/ClassLoader", findLoadedClass0=f"({_STRING}){_CLASS}"),
    **{("java/lang/Runtime", f"{name}Memory", "()J"): "heapQuery" for name in ("free", "total", "max")},
    **_name_after_methods(
        "java/lang/StackTraceElement", initStackTraceElements=f"([Ljava/lang/StackTraceElement;{_OBJECT}I)V"
    ),
    **_name_after_methods("java/lang/String", intern=f"(){_STRING}"),
    **_name_after_methods("java/lang/System", nanoTime="()J", currentTimeMillis="()J"),
    **_name_after_methods("java/lang/Thread", holdsLock=f"({_OBJECT})Z"),
    **_name_after_methods("java/lang/ref/Reference", clear0="()V"),
    **_name_after_methods("java/lang/ref/PhantomReference", clear0="()V"),
    **_name_after_methods("java/lang/reflect/Array", multiNewArray=f"({_CLASS}[I){_OBJECT}"),
    **_list_array_accessors(),
    **{
        (f"java/util/zip/{checksum}", name + (suffix if name != "update" else ""), descriptor): name
        + checksum
        for checksum, suffix in (("CRC32", "0"), ("Adler32", ""))
        for name, descriptor in (
            ("update", "(II)I"),
            ("updateBytes", "(I[BII)I"),
            ("updateByteBuffer", "(IJII)I"),
        )
    },
    **_name_after_methods(_UNSAFE, park="(ZJ)V", unpark=f"({_OBJECT})V"),
    (_UNSAFE, "setMemory0", f"({_OBJECT}JJB)V"): "setMemory",
    (_UNSAFE, "copySwapMemory0", f"({_OBJECT}J{_OBJECT}JJJ)V"): "copySwapMemory",
    **_name_after_methods("jdk/internal/misc/VM", getNanoTimeAdjustment="(J)J"),
}

NATIVE_INTRINSICS: _Table = {
    **_name_after_methods(
        "java/lang/Object", getClass=f"(){_CLASS}", hashCode="()I", clone=f"(){_OBJECT}", notify="()V"
    ),
    ("java/lang/Object", "notifyAll", "()V"): "notify",
    **_name_after_methods(
        "java/lang/Class",
        isInstance=f"({_OBJECT})Z",
        isAssignableFrom=f"({_CLASS})Z",
        getSuperclass=f"(){_CLASS}",
        isHidden="()Z",
    ),
    ("java/lang/System", "arraycopy", f"({_OBJECT}I{_OBJECT}II)V"): "arraycopy",
    ("java/lang/System", "identityHashCode", f"({_OBJECT})I"): "hashCode",
    **_name_after_methods("java/lang/Float", floatToRawIntBits="(F)I", intBitsToFloat="(I)F"),
    **_name_after_methods("java/lang/Double", doubleToRawLongBits="(D)J", longBitsToDouble="(J)D"),
    ("java/lang/Thread", "currentThread", "()Ljava/lang/Thread;"): "currentThread",
    ("java/lang/Thread", "currentCarrierThread", "()Ljava/lang/Thread;"): "currentThread",
    ("java/lang/Thread", "scopedValueCache", f"()[{_OBJECT}"): "scopedValueCache",
    ("java/lang/Thread", "ensureMaterializedForStackWalk", f"({_OBJECT})V"): "nop",
    ("java/lang/Throwable", "fillInStackTrace", "(I)Ljava/lang/Throwable;"): "fillInStackTrace",
    ("java/lang/ref/Reference", "get0", f"(){_OBJECT}"): "Reference_get0",  # from 25.0.5 and 21.0.13
    ("java/lang/ref/Reference", "refersTo0", f"({_OBJECT})Z"): "refersTo0",
    ("java/lang/ref/PhantomReference", "refersTo0", f"({_OBJECT})Z"): "refersTo0",
    **_name_after_methods(
        "java/lang/reflect/Array", newArray=f"({_CLASS}I){_OBJECT}", getLength=f"({_OBJECT})I"
    ),
    ("java/security/AccessController", "ensureMaterializedForStackWalk", f"({_OBJECT})V"): "nop",
    **_name_after_methods(
        "jdk/internal/reflect/Reflection", getCallerClass=f"(){_CLASS}", getClassAccessFlags=f"({_CLASS})I"
    ),
    (_UNSAFE, "allocateInstance", f"({_CLASS}){_OBJECT}"): "allocateInstance",
    (_UNSAFE, "copyMemory0", f"({_OBJECT}J{_OBJECT}JJ)V"): "copyMemory",
    (_UNSAFE, "fullFence", "()V"): "nop",
    **_list_unsafe_accessors(),
    **_NATIVE_FAST_PATHS,
}

_ARRAYS = "jdk/internal/util/ArraysSupport"

# Methods that have bytecodes too.
REPLACED_METHODS: _Table = {
    ("java/lang/Math", "sqrt", "(D)D"): "dsqrt",
    ("java/lang/StrictMath", "sqrt", "(D)D"): "dsqrt",
    **{("java/lang/Math", name, "(D)D"): f"d{name}" for name in ("exp", "log", "log10", "sin", "cos")},
    ("java/lang/Math", "pow", "(DD)D"): "dpow",
    ("java/lang/Math", "fma", "(DDD)D"): "fmaD",
    ("java/lang/Math", "fma", "(FFF)F"): "fmaF",
    ("java/util/zip/CRC32C", "updateBytes", "(I[BII)I"): "updateBytesCRC32C",
    ("java/util/zip/CRC32C", "updateDirectByteBuffer", "(IJII)I"): "updateDirectByteBufferCRC32C",
    ("java/lang/Math", "min", "(II)I"): "min",
    ("java/lang/Math", "max", "(II)I"): "max",
    ("java/lang/Math", "min", "(JJ)J"): "minL",
    ("java/lang/Math", "max", "(JJ)J"): "maxL",
    ("java/lang/Math", "abs", "(I)I"): "iabs",
    ("java/lang/Math", "abs", "(J)J"): "labs",
    ("java/lang/Math", "abs", "(F)F"): "fabs",
    ("java/lang/Math", "abs", "(D)D"): "dabs",
    **{("java/lang/Math", name, "(D)D"): name for name in ("rint", "floor", "ceil")},
    ("java/lang/Integer", "bitCount", "(I)I"): "bitCount_i",
    ("java/lang/Long", "bitCount", "(J)I"): "bitCount_l",
    ("java/lang/Integer", "numberOfTrailingZeros", "(I)I"): "numberOfTrailingZeros_i",
    ("java/lang/Long", "numberOfTrailingZeros", "(J)I"): "numberOfTrailingZeros_l",
    ("java/lang/Integer", "numberOfLeadingZeros", "(I)I"): "numberOfLeadingZeros_i",
    ("java/lang/Long", "numberOfLeadingZeros", "(J)I"): "numberOfLeadingZeros_l",
    ("java/lang/Long", "divideUnsigned", "(JJ)J"): "divideUnsigned_l",
    ("java/lang/Long", "remainderUnsigned", "(JJ)J"): "remainderUnsigned_l",
    ("java/math/BigInteger", "implMulAdd", "([I[IIII)I"): "mulAdd",
    ("java/math/BigInteger", "implMultiplyToLen", "([II[II[I)[I"): "multiplyToLen",
    ("java/math/MutableBigInteger", "mulsub", "([I[IIII)I"): "mulSub",
    ("java/lang/String", "length", "()I"): "stringLength",
    ("java/lang/String", "charAt", "(I)C"): "charAt",
    ("java/lang/String", "equals", "(Ljava/lang/Object;)Z"): "stringEquals",
    ("java/lang/String", "hashCode", "()I"): "stringHashCode",
    ("java/lang/StringLatin1", "indexOf", "([BI[BII)I"): "indexOfL",
    ("java/lang/StringLatin1", "equals", "([B[B)Z"): "equalsL",
    ("java/lang/StringLatin1", "compareTo", "([B[B)I"): "compareToL",
    ("java/lang/StringLatin1", "indexOfChar", "([BIII)I"): "indexOfCharL",
    ("java/lang/StringLatin1", "inflate", "([BI[CII)V"): "inflateStringC",
    # Up to 21.0.9 its bytecodes return 0 on failure, not the index. Its callers only compare that with the length.
    ("java/lang/StringUTF16", "compress", "([CI[BII)I"): "compressStringC",
    ("java/lang/StringCoding", "countPositives", "([BII)I"): "countPositives",
    ("java/lang/Class", "cast", "(Ljava/lang/Object;)Ljava/lang/Object;"): "cast",
    ("java/lang/ref/Reference", "reachabilityFence", "(Ljava/lang/Object;)V"): "nop",
    **{
        ("java/util/Arrays", "fill", f"([{kind.descriptor}{kind.descriptor})V"): f"fill{kind.name.title()}s"
        for kind in PRIMITIVES
        if not kind.is_floating
    },
    ("jdk/internal/util/Preconditions", "checkIndex", "(IILjava/util/function/BiFunction;)I"): "checkIndex",
    (_ARRAYS, "vectorizedMismatch", "(Ljava/lang/Object;JLjava/lang/Object;JII)I"): "vectorizedMismatch",
    (_ARRAYS, "unsignedHashCode", "(I[BII)I"): "hashBooleans",
    (_ARRAYS, "hashCode", "(I[BII)I"): "hashBytes",
    (_ARRAYS, "hashCode", "(I[CII)I"): "hashChars",
    (_ARRAYS, "hashCode", "(I[SII)I"): "hashShorts",
    (_ARRAYS, "hashCode", "(I[III)I"): "hashInts",
}


def find_intrinsic(method: Method) -> str | None:
    """Return the name of the intrinsic that implements `method`, or None."""
    holder = method.holder
    if not holder.loader.is_boot:
        return None
    return (NATIVE_INTRINSICS if method.is_native else REPLACED_METHODS).get((holder.name, *method.key))


def find_barrier_intrinsic(method: Method) -> str | None:
    """Return the intrinsic that must replace `method` even under a debugger, or None.

    Under G1 that is Reference.get, whose getfield would load the referent without a barrier.
    """
    holder = method.holder
    is_get = method.name == "get" and holder.name == "java/lang/ref/Reference" and holder.loader.is_boot
    return "Reference_get0" if is_get and holder.universe.options.use_g1_gc else None

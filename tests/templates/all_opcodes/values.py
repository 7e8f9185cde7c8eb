"""Java's types as bytecode sees them, and sample values of each."""

OBJECT = "Ljava/lang/Object;"
INT_MIN, INT_MAX = -(2**31), 2**31 - 1

# The types of the operand stack, by the letter that starts their mnemonics.
DESCRIPTORS = {"i": "I", "l": "J", "f": "F", "d": "D", "a": OBJECT}

# The types of fields, array elements and results.
STORED_TYPES = (*"ZBCSIJFD", OBJECT)

# Ints that a boolean, byte, char or short cannot hold, or holds with the sign bit set.
NARROWED = (0, 1, 2, 3, -1, -2, 0x7F, 0x80, 0x100, 0x7FFF, 0x8000, 0x10000, 0x1234_5679, INT_MIN)


def get_prefix(descriptor):
    return {"J": "l", "F": "f", "D": "d", OBJECT: "a"}.get(descriptor, "i")


def count_slots(prefix):
    return 2 if prefix in "ld" else 1


def push(code, prefix, value):
    if prefix == "a":
        return code.aconst_null() if value is None else code.ldc_w("String", value)
    return code.op("ldc2_w" if count_slots(prefix) == 2 else "ldc_w", DESCRIPTORS[prefix], value)


def make_sample(prefix, n):
    """Return a distinct value of type `prefix` for each `n`. It is negative for odd `n`, and uses all its bytes."""
    sign = -1 if n % 2 else 1
    return {
        "i": sign * (0x1122_3344 + n * 0x01_0101),
        "l": sign * (0x1122_3344_8566_7788 + n * 0x1_0000_0001),
        "f": sign * (n + 1.1),
        "d": sign * (n + 1.1),
        "a": f"s{n}",
    }[prefix]


def push_sample(code, prefix, n):
    return push(code, prefix, make_sample(prefix, n))


def list_values_to_store(descriptor):
    prefix = get_prefix(descriptor)
    if descriptor in "ZBCS":
        return NARROWED
    return [make_sample(prefix, 1), None if prefix == "a" else 0, make_sample(prefix, 2)]

"""Arithmetic, shifts, comparisons and conversions produce HotSpot's bits, on boundary and random values.

A VM takes seconds to start, so one run applies all the opcodes of a type to all the pairs of operands.
"""

import math
import os
import struct
from functools import cache
from itertools import product

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.support.bytecode import Label
from tests.support.classfile import PUBLIC, ClassBuilder
from tests.templates.signatures import SIGNATURES, emit_operator_bytecode

RANDOM_PAIR_COUNT = 400

# Formats directly into one buffer: println for each of tens of thousands of results would be most of the run.
TABLE = """
import java.util.function.LongBinaryOperator;

public class Table {
    static long[] operands;

    public static void read(String[] args) {
        operands = new long[args.length];
        for (int i = 0; i < args.length; i++) {
            operands[i] = Long.parseUnsignedLong(args[i], 16);
        }
    }

    public static void print(LongBinaryOperator operator) {
        byte[] text = new byte[operands.length / 2 * 17];
        int end = 0;
        for (int i = 0; i < operands.length; i += 2) {
            try {
                long bits = operator.applyAsLong(operands[i], operands[i + 1]);
                for (int shift = 60; shift >= 0; shift -= 4) {
                    int digit = (int) (bits >>> shift) & 15;
                    text[end++] = (byte) (digit < 10 ? '0' + digit : 'a' + digit - 10);
                }
            } catch (ArithmeticException e) {
                text[end++] = '!';
            }
            text[end++] = '\\n';
        }
        System.out.write(text, 0, end);
        System.out.flush();
    }
}
"""


def float_to_bits(value):
    return struct.unpack("<I", struct.pack("<f", value))[0]


def double_to_bits(value):
    return struct.unpack("<Q", struct.pack("<d", value))[0]


def list_integer_boundaries(width):
    values = {0, 1, 2, 7, 31, 32, 33, 63, 64, 65, -1, -2, -7, -32, -64}
    for power in (7, 15, 31, 63):
        values |= {2**power - 1, 2**power, -(2**power), -(2**power) - 1}
    # The limits of char and of 32 bits, and integers that a float or a double has to round. The last one
    # is rounded incorrectly if it is converted to a float by way of a double.
    values |= {0xFFFF, 2**32 - 1, 2**32, 2**24 + 1, 2**24 + 3, 2**53 + 1, 2**62 + 2**38 + 1}
    return sorted({value % 2**width for value in values})


def list_floating_boundaries(to_bits, smallest_normal, *extra):
    infinity, sign = to_bits(math.inf), to_bits(-0.0)
    magnitudes = {0, 1, infinity - 1, infinity, *(to_bits(value) for value in (0.1, 0.5, 1.0, 2.5, 3.0))}
    for limit in (smallest_normal, 2.0**31, 2.0**63):
        magnitudes |= {to_bits(limit) - 1, to_bits(limit), to_bits(limit) + 1}
    nans = [to_bits(math.nan), to_bits(math.nan) | sign, infinity + 1]
    return [*sorted(magnitudes), *sorted(bits | sign for bits in magnitudes), *nans, *map(to_bits, extra)]


# Operands are bit patterns throughout. The extra doubles lie where d2f overflows, underflows or meets a tie.
BOUNDARIES = {
    "i": list_integer_boundaries(32),
    "l": list_integer_boundaries(64),
    "f": list_floating_boundaries(float_to_bits, 2.0**-126),
    "d": list_floating_boundaries(
        double_to_bits, 2.0**-1022, 2.0**128 - 2.0**103, 2.0**-150, 1 + 2.0**-24, 2.0**31 - 1
    ),
}

STRATEGIES = {
    "i": st.integers(-(2**31), 2**31 - 1).map(lambda value: value % 2**32),
    "l": st.integers(-(2**63), 2**63 - 1).map(lambda value: value % 2**64),
    "f": st.floats(width=32).map(float_to_bits) | st.floats(-1e6, 1e6, width=32).map(float_to_bits),
    "d": st.floats().map(double_to_bits) | st.floats(-1e12, 1e12).map(double_to_bits),
}

FROM_BITS = {"f": "java/lang/Float.intBitsToFloat:(I)F", "d": "java/lang/Double.longBitsToDouble:(J)D"}
# Unlike their raw variants these return one pattern for all NaNs, whose payload Java does not specify.
TO_BITS = {"f": "java/lang/Float.floatToIntBits:(F)I", "d": "java/lang/Double.doubleToLongBits:(D)J"}


@cache
def generate_operand_pairs(prefix):
    pairs = list(product(BOUNDARIES[prefix], repeat=2))
    any_bits = st.binary(min_size=8, max_size=8).map(int.from_bytes)  # evenly spread, unlike the others
    operand = STRATEGIES[prefix] | any_bits.map(lambda bits: bits >> 32 if prefix in "if" else bits)

    @settings(max_examples=RANDOM_PAIR_COUNT, derandomize=True, phases=[Phase.generate])
    @given(operand, operand)
    def collect(left, right):
        pairs.append((left, right))

    collect()
    return pairs


def build_operator_class(mnemonics):
    """Build a LongBinaryOperator on bit patterns that executes one of `mnemonics`, with a main that tries each."""
    builder = ClassBuilder("Operator", implements=["java/util/function/LongBinaryOperator"])
    selected = builder.add_default_constructor().field("selected", "I")

    labels = [Label() for _ in mnemonics]
    code = builder.method("applyAsLong", "(JJ)J", PUBLIC)
    code.aload_0().getfield(selected).tableswitch(labels[0], 0, labels)
    for mnemonic, label in zip(mnemonics, labels, strict=True):
        operands, result = SIGNATURES[mnemonic]
        code.mark(label)
        for slot, prefix in zip((1, 3), operands, strict=False):
            code.lload(slot)
            if prefix in "if":
                code.l2i()
            if prefix in FROM_BITS:
                code.invokestatic(FROM_BITS[prefix])
        emit_operator_bytecode(code, mnemonic)
        if result in TO_BITS:
            code.invokestatic(TO_BITS[result])
        if result in "if":
            code.i2l()
        code.lreturn()

    code = builder.method("main", "([Ljava/lang/String;)V")
    code.aload_0().invokestatic("Table.read:([Ljava/lang/String;)V")
    for index in range(len(mnemonics)):
        code.new("Operator").dup().invokespecial("Operator.<init>:()V").dup().bipush(index).putfield(selected)
        code.invokestatic("Table.print:(Ljava/util/function/LongBinaryOperator;)V")
    code.return_()
    return builder


@pytest.mark.parametrize("options", ["", "-XX:-RewriteBytecodes", "-XX:-RewriteFrequentPairs"])
@pytest.mark.parametrize("prefix", "ilfd", ids=["int", "long", "float", "double"])
@pytest.mark.slow_when(cpu="unicorn", options={"-XX:-RewriteBytecodes", "-XX:-RewriteFrequentPairs"})
def test_result_bits_match_hotspot(toolchain, cpu, prefix, options):
    mnemonics = [mnemonic for mnemonic, (operands, _) in SIGNATURES.items() if operands[0] == prefix]
    pairs = generate_operand_pairs(prefix)
    directories = (
        toolchain.compile_source(TABLE),
        toolchain.get_cached_directory(mnemonics, build_operator_class(mnemonics).write),
    )
    class_path = os.pathsep.join(map(str, directories))
    arguments = ["-cp", class_path, "Operator", *(f"{bits:x}" for pair in pairs for bits in pair)]

    expected = toolchain.java(*arguments)
    assert expected.exit_code == 0, expected.stderr
    actual = toolchain.hotplate(cpu, *options.split(), *arguments)
    assert actual.exit_code == 0, actual.stderr

    results = zip(product(mnemonics, pairs), expected.stdout.split(), actual.stdout.split(), strict=True)
    first_difference = {}
    for (mnemonic, (left, right)), expected_bits, actual_bits in results:
        if actual_bits != expected_bits:
            first_difference.setdefault(
                mnemonic, f"{mnemonic} {left:#x} {right:#x}: {actual_bits}, java {expected_bits}"
            )
    assert not first_difference, "\n".join(first_difference.values())

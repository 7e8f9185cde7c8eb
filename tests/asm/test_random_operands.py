"""For any operands, an instruction is either rejected or encoded as written."""

from functools import cache

from hypothesis import given, settings
from hypothesis import strategies as st

from asm.disassembler import disassemble
from asm.encoder import EncodingError
from asm.listing import list_codelet
from asm.operands import REG64, Label, Mem, Xmm
from asm.registers import cl, rsp
from asm.syntax import Syntax
from tests.asm.support import assemble_instruction, assert_decodes_to_its_record

QUICK_SETTINGS = settings(derandomize=True, database=None, max_examples=300)

ALU = ["mov", "add", "adc", "sub", "sbb", "and", "or", "xor", "cmp", "test"]
SHIFTS = ["shl", "shr", "sar", "rol", "ror"]
SSE = {"movss": 4, "addss": 4, "ucomiss": 4, "cvtss2sd": 4, "movsd": 8, "divsd": 8, "sqrtsd": 8, "movups": 16}
UNARY = ["push", "pop", "neg", "not", "bswap", "mul", "idiv", "div", "jmp", "call", "sete"]
BINARY = [*ALU, *SHIFTS, *SSE, "movzx", "movsxd", "movd", "movq", "imul", "lock add", "btc", "bsr", "cmove"]

# Encoding bugs are most likely where a constant needs one more byte.
BOUNDARY_VALUES = [
    sign * (1 << bits) + step
    for bits in (0, 7, 8, 15, 16, 31, 32, 63, 64)
    for sign in (1, -1)
    for step in (-1, 0)
]

sizes = st.sampled_from([1, 2, 4, 8])
xmms = st.builds(Xmm, st.integers(0, 15))


@cache
def numbers(low, high):
    return st.sampled_from([value for value in BOUNDARY_VALUES if low <= value <= high]) | st.integers(
        low, high
    )


@cache
def registers(size):
    return st.sampled_from([register.sized(size) for register in REG64])


@cache
def memory_operands(size):
    indexes = st.sampled_from([register for register in REG64 if register is not rsp])
    displacements = numbers(-(1 << 31), (1 << 31) - 1)
    bases = st.none() | registers(8)
    scaled = st.just((None, 1)) | st.tuples(indexes, sizes)
    return st.tuples(bases, scaled, displacements).map(lambda p: Mem(p[0], *p[1], p[2], size))


@st.composite
def valid_instructions(draw):
    size = draw(sizes)
    register, location = registers(size), registers(size) | memory_operands(size)
    constant = (
        numbers(-(1 << 31), (1 << 31) - 1) if size == 8 else numbers(-(1 << 8 * size - 1), 256**size - 1)
    )
    sse, sse_size = draw(st.sampled_from(list(SSE.items())))
    forms = [
        (ALU, location, register),
        (ALU, register, memory_operands(size)),
        (ALU, location, constant),
        (SHIFTS, location, st.just(cl) | st.integers(0, 8 * size - 1)),
        (["neg", "not", "mul", "idiv"], location),
        (["mov"], registers(8), numbers(-(1 << 63), (1 << 64) - 1)),
        (["lea"], registers(8), memory_operands(0)),
        (
            ["movzx", "movsx"],
            registers(4) | registers(8),
            registers(1) | memory_operands(1) | memory_operands(2),
        ),
        (["push", "pop", "jmp", "call"], registers(8) | memory_operands(8)),
        ([sse], xmms, xmms | memory_operands(sse_size)),
    ]
    mnemonics, *operands = draw(st.sampled_from(forms))
    return draw(st.sampled_from(mnemonics)), *map(draw, operands)


locations = sizes.flatmap(registers) | xmms | st.sampled_from([0, 1, 2, 4, 8, 16]).flatmap(memory_operands)
any_operands = locations | st.sampled_from(BOUNDARY_VALUES) | st.just(Label("elsewhere", 0x5000_0010))
any_instructions = st.tuples(st.sampled_from(UNARY), any_operands) | st.tuples(
    st.sampled_from(BINARY), locations, any_operands
)


@QUICK_SETTINGS
@given(valid_instructions())
def test_a_valid_instruction_is_encoded_as_written(instruction):
    assert_decodes_to_its_record(assemble_instruction(*instruction))


@settings(QUICK_SETTINGS, max_examples=1000)
@given(any_instructions)
def test_any_instruction_is_refused_or_encoded_as_written(instruction):
    try:
        codelet = assemble_instruction(*instruction)
    except EncodingError as error:
        assert "\n" not in str(error)
    else:
        assert_decodes_to_its_record(codelet)


@QUICK_SETTINGS
@given(valid_instructions())
def test_disassembled_operands_reassemble_to_the_same_instruction(instruction):
    codelet = assemble_instruction(*instruction)
    (decoded,) = disassemble(codelet.code, codelet.start)
    reassembled = assemble_instruction(instruction[0], *decoded.operands)
    reassembled.items = codelet.items
    assert_decodes_to_its_record(reassembled)
    for syntax in Syntax:
        assert [line.code for line in list_codelet(codelet, syntax)] == [codelet.code]

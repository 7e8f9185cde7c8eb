"""The encoder, especially the instructions that Keystone would silently misassemble."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asm.assembler import Assembler
from asm.encoder import EncodingError
from asm.operands import Cond, Label, Mem, byte, dword, qword, word
from asm.registers import al, ax, eax, rax, rbx, rcx, rdi, rsp, xmm0
from tests.asm.support import assemble_instruction, assert_decodes_to_its_record, install_codelet

EXTERNAL_LABEL = Label("elsewhere", 0x5000_0010)


@pytest.mark.parametrize(
    ("instruction", "code"),
    [
        (("mov", eax, 10), "b8 0a 00 00 00"),  # not 0x10
        (("mov", rdi, qword(0x4000)), "48 8b 3c 25 00 40 00 00"),  # not relative to rip
        (("mov", rdi, qword(rbx * 8 + 0x4000)), "48 8b 3c dd 00 40 00 00"),
        (("mov", rax, -1), "48 c7 c0 ff ff ff ff"),
        (("mov", rax, 0x8000_0000), "48 b8 00 00 00 80 00 00 00 00"),  # 32 bits would be sign-extended
        (("mov", rax, EXTERNAL_LABEL), "48 c7 c0 10 00 00 50"),
        (("push", 0x7FFF), "68 ff 7f 00 00"),
        (("push", 0x1_0000), "68 00 00 01 00"),
        (("push", -1), "6a ff"),
        (("jmp", EXTERNAL_LABEL), "e9 0b f0 ff ff"),  # from 0x50001005
    ],
    ids=str,
)
def test_an_instruction_encodes_to_the_expected_bytes(instruction, code):
    assert assemble_instruction(*instruction).code.hex(" ") == code


@pytest.mark.parametrize(
    ("mnemonic", "destination", "minimum", "maximum"),
    [
        ("mov", al, -0x80, 0xFF),
        ("cmp", byte(rbx), -0x80, 0xFF),
        ("add", word(rbx), -0x8000, 0xFFFF),
        ("and", eax, -(1 << 31), (1 << 32) - 1),
        ("and", rax, -(1 << 31), (1 << 31) - 1),
        ("mov", qword(rbx), -(1 << 31), (1 << 31) - 1),
        ("mov", rax, -(1 << 63), (1 << 64) - 1),
        ("shl", eax, 0, 31),
        ("btr", rax, 0, 63),
    ],
    ids=str,
)
def test_a_constant_out_of_range_is_rejected(mnemonic, destination, minimum, maximum):
    for constant in (minimum, maximum):
        assert_decodes_to_its_record(assemble_instruction(mnemonic, destination, constant))
    for constant in (minimum - 1, maximum + 1):
        with pytest.raises(EncodingError, match="out of range"):
            assemble_instruction(mnemonic, destination, constant)


@pytest.mark.parametrize(
    ("instruction", "message"),
    [
        (("push", 0x8000), "sign-extends"),
        (("push", 0xFFFF), "sign-extends"),
        (("push", 1 << 31), "out of range"),
        (("mov", rbx + 8, 1), "out of range"),  # the operand has no size
        (("mov", rax, qword(rbx + (1 << 31))), "no address"),
        (("mov", rax, qword(rbx - (1 << 31) - 1)), "no address"),
        (("mov", rax, qword(rbx + rsp)), "no address"),
        (("mov", rax, qword(rbx + rcx * 3)), "no address"),
        (("jmp", 0x5000_0000), "needs a Label"),
        (("mov", ax, EXTERNAL_LABEL), "four bytes"),
        (("cmp", byte(rbx), EXTERNAL_LABEL), "four bytes"),
        (("movq", rax, EXTERNAL_LABEL), "no constant"),
        (("movsd", dword(rax), dword(rbx)), "memory to memory"),
        (("lock add", eax, 0), "in memory"),
    ],
    ids=str,
)
def test_invalid_operands_are_rejected(instruction, message):
    with pytest.raises(EncodingError, match=message):
        assemble_instruction(*instruction)


def test_an_error_names_the_codelet_and_the_line():
    a = Assembler()
    a.jcc(Cond.ZERO, a.here())
    a.add(rax, xmm0)
    a.ret()
    with pytest.raises(EncodingError, match=r"^iadd: cannot encode `add rax, xmm0`$"):
        install_codelet(a, "iadd")


def test_a_label_bound_twice_is_refused():
    a = Assembler()
    label = a.here()
    a.ret()
    a.bind(label)
    with pytest.raises(EncodingError, match="its labels"):
        install_codelet(a)


def test_names_are_not_passed_to_keystone():
    invalid_name = 'an open " and /* and\nret'
    a = Assembler()
    with a.phase(invalid_name):
        a.mov(rax, Mem(rbx, size=8, name=invalid_name))
        a.jmp(a.here(invalid_name))
    assert install_codelet(a).code.hex(" ") == "48 8b 03 eb fe"


@pytest.mark.parametrize(("distance", "jump_size"), [(127, 2), (128, 6)])
def test_a_jump_is_as_short_as_its_distance_allows(distance, jump_size):
    a, target = Assembler(), Label()
    a.jcc(Cond.ZERO, target)
    for _ in range(distance):
        a.push(rax)
    a.bind(target)
    a.call(EXTERNAL_LABEL)  # its relocation has to move with the jump's size
    codelet = install_codelet(a)
    assert target.address == codelet.start + jump_size + distance
    assert_decodes_to_its_record(codelet)


@settings(max_examples=60, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 70), st.integers(0, 11), st.booleans()), min_size=1, max_size=12))
def test_jump_targets_are_correct_after_relaxation(blocks):
    a, labels = Assembler(), [Label() for _ in blocks]
    for label, (padding, target, is_conditional) in zip(labels, blocks, strict=True):
        a.bind(label)
        a.emit("je" if is_conditional else "jmp", labels[target % len(labels)])
        for _ in range(padding):
            a.push(rax)
    assert_decodes_to_its_record(install_codelet(a))

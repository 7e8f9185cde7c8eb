"""Operands, and the order in which structured code is emitted."""

import pytest

from asm.assembler import Assembler, phase
from asm.operands import REG64, Cond, Label, Mem, byte, dword, qword, word
from asm.registers import al, eax, r9, r14, rax, rbx, rcx, rsi
from tests.asm.support import assemble_instruction


def list_mnemonics(a):
    return [item.mnemonic if not isinstance(item, Label) else f"{item.name}:" for item in a.finish("").items]


def test_arithmetic_on_registers_builds_an_address():
    assert r14 + rbx * 8 - 8 == rbx * 8 + r14 + -8 == Mem(r14, rbx, 8, -8)
    assert rax + rbx == Mem(rax, rbx)
    assert dword(rax + 16).element(rbx) == Mem(rax, rbx, 4, 16, 4)
    assert qword(rax).named("table").element(3) == Mem(rax, displacement=24, size=8, name="table")


@pytest.mark.parametrize("third_register", [rcx, rcx * 2])
def test_an_address_has_at_most_two_registers(third_register):
    with pytest.raises(ValueError, match="at most one base"):
        rax + rbx + third_register


def test_sized_returns_the_low_part_of_a_register():
    assert [rsi.sized(size).name for size in (1, 2, 4, 8)] == ["sil", "si", "esi", "rsi"]
    assert [r9.sized(size).name for size in (1, 2, 4, 8)] == ["r9b", "r9w", "r9d", "r9"]
    assert al.r64 is rax


def test_register_numbers_match_their_encoding():
    assert [assemble_instruction("push", register).code[-1] & 7 for register in REG64] == [
        r.number & 7 for r in REG64
    ]


@pytest.mark.parametrize("condition", Cond)
def test_opposite_conditions_differ_in_the_opcodes_lowest_bit(condition):
    first, second = (assemble_instruction(f"set{item.value}", al).code[1] for item in (condition, ~condition))
    assert first ^ second == 1


@pytest.mark.parametrize(
    ("source", "mnemonic", "destination"),
    [
        (byte(rbx), "movzx", eax),
        (word(rbx), "movzx", eax),
        (dword(rbx), "mov", eax),
        (qword(rbx), "mov", rax),
    ],
)
def test_load_extends_with_zeros(source, mnemonic, destination):
    a = Assembler()
    a.load(rax, source)
    assert a.finish("").instructions[0][:2] == (mnemonic, (destination, source))


def test_when_skips_its_block_on_the_opposite_condition():
    a = Assembler()
    with a.when(Cond.LESS):
        a.neg(rax)
    a.ret()
    assert list_mnemonics(a) == ["jge", "neg", ":", "ret"]


def test_an_unlikely_block_is_emitted_at_the_end_and_jumps_back():
    a = Assembler()
    with a.rarely(Cond.LESS, "negative"):
        a.neg(rax)
    a.ret()
    assert list_mnemonics(a) == ["jl", ":", "ret", "negative:", "neg", "jmp"]


def test_an_unlikely_block_without_fall_through_does_not_jump_back():
    a = Assembler()
    with a.rarely(Cond.LESS, "negative"):
        a.ud2()
    a.ret()
    assert list_mnemonics(a) == ["jl", "ret", "negative:", "ud2"]


@phase
def negate(a):
    a.neg(rax)


def test_phases_nest_and_end():
    a = Assembler()
    with a.phase("outer"):
        negate(a)
        a.push(rax)
    a.ret()
    assert [item.phases for item in a.finish("").instructions] == [("outer", "negate"), ("outer",), ()]


@pytest.mark.parametrize(("record_origins", "functions"), [(True, ["template", "negate"]), (False, [])])
def test_origins_exclude_frames_older_than_the_assembler(record_origins, functions):
    def template(a):
        negate(a)

    a = Assembler(record_origins=record_origins)
    template(a)
    assert [origin.function for origin in a.finish("").instructions[0].origins] == functions

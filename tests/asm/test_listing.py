"""The listing as data, as text, and with its source."""

import re
from enum import IntEnum
from textwrap import dedent

import pytest

from asm.assembler import Assembler, phase
from asm.layout import At, Struct, u32
from asm.listing import ListingError, list_codelet
from asm.listing_source import select_source_lines
from asm.listing_text import format_plain_text, render_listing
from asm.operands import Cond, Label, Named
from asm.registers import eax, rax, rbx
from asm.syntax import Syntax
from tests.asm.support import assemble_instruction, install_codelet

HELPER = Label("Runtime::helper", 0x5000_0010)


class Color(IntEnum):
    RED = 3


class Pixel(Struct[At]):
    color = u32("a Color")


@phase
def save(a):
    a.push(rax)
    a.push(rbx)


@phase
def halve(a):
    a.shr(eax, Named(1, "one bit"))


@pytest.fixture
def codelet():
    a = Assembler()
    retry = a.here("retry")
    with a.phase("check"):
        a.cmp(Pixel(rbx).color, Color.RED)
        with a.rarely(Cond.NOT_EQUAL, "repaint"):
            save(a)
            a.call(HELPER)
            a.jmp(retry)
    with a.when(Cond.LESS):
        halve(a)
    save(a)
    save(a)
    a.ret()
    return install_codelet(a)


def test_the_text_shows_labels_phases_and_annotations(codelet):
    assert format_plain_text(render_listing(list_codelet(codelet))) == dedent("""\
        retry:
                        ;; check
          0x50001000:   | cmpl   $0x3,(%rbx)                      ; red, Pixel.color
          0x50001003:   | jne    0x5000100e                       ; repaint
          0x50001005:   jge    0x50001009                         ; L1
          0x50001007:   shr    $0x1,%eax                          ; halve: one bit
        L1:
                        ;; save
          0x50001009:   | push   %rax
          0x5000100a:   | push   %rbx
                        ;; save
          0x5000100b:   | push   %rax
          0x5000100c:   | push   %rbx
          0x5000100d:   ret

        ;; Out of line: the rare cases.
        repaint:
                        ;; check, continued
                        | ;; save
          0x5000100e:   | | push   %rax
          0x5000100f:   | | push   %rbx
          0x50001010:   | call   0x50000010                       ; Runtime::helper
          0x50001015:   | jmp    0x50001000                       ; retry
        """)


def test_a_slice_renders_in_intel_syntax_with_bytes(codelet):
    assert format_plain_text(
        render_listing(list_codelet(codelet, Syntax.INTEL)[:2], show_bytes=True)
    ) == dedent("""\
        retry:
                                  ;; check
          0x50001000:   83 3b 03  | cmp    dword ptr [rbx], 0x3             ; Pixel.color, red
          0x50001003:   75 09     | jne    0x5000100e                       ; repaint
        """)


def test_lines_cover_the_code_and_have_branch_targets(codelet):
    lines = list_codelet(codelet)
    assert b"".join(line.code for line in lines) == codelet.code
    label_addresses = {label: line.address for line in lines for label in line.labels} | {
        HELPER.name: HELPER.address
    }
    jumps = [line for line in lines if line.target is not None]
    assert [line.mnemonic for line in jumps] == ["jne", "jge", "call", "jmp"]
    assert all(line.target == label_addresses[line.annotations[0]] for line in jumps)


def test_label_names_are_unique():
    a = Assembler()
    a.here()  # unused
    a.jmp(a.here("again"))
    a.jmp(a.here("again"))
    a.here("named")
    a.jmp(a.here())
    a.here()  # unused
    a.ret()
    assert [(line.labels, line.annotations) for line in list_codelet(install_codelet(a))] == [
        (("again",), ("again",)),
        (("again (2)",), ("again (2)",)),
        (("named",), ("named",)),
        ((), ()),
    ]


def test_a_patched_operand_is_shown_without_its_old_name():
    codelet = assemble_instruction("mov", eax, Color.RED)
    (line,) = list_codelet(codelet, code=bytes.fromhex("b8 07 00 00 00"))
    assert (line.operands, line.annotations) == ("$0x7,%eax", ())


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("58", "`push` at 0x50001000 has become `pop`"),
        ("50 50", "1 instructions have become 2"),
        ("", "1 instructions have become 0"),
        ("06", "the bytes at 0x50001000 are not an instruction"),
    ],
)
def test_bytes_that_differ_from_the_recorded_instructions_are_rejected(code, message):
    with pytest.raises(ListingError, match=f"^sample: {message}$"):
        list_codelet(assemble_instruction("push", rax), code=bytes.fromhex(code))


@phase
def save_and_clear(a):
    save(a)
    a.zero(rax)
    a.zero(rbx)


def only_instructions(a):
    a.push(1)
    a.push(2)
    a.push(3)
    a.push(4)


def template(a):
    save_and_clear(a)
    only_instructions(a)


def test_source_expands_only_macros_with_informative_lines():
    a = Assembler(record_origins=True)
    template(a)
    lines = list_codelet(install_codelet(a))
    text = format_plain_text(render_listing(lines, source=select_source_lines(lines)))
    assert f"(tests/asm/test_listing.py:{template.__code__.co_firstlineno + 1})" in text.splitlines()[0]
    assert [re.sub(r" +\(tests/.*", "", row[16:]) for row in text.splitlines()] == [
        "> save_and_clear(a)",
        ";; save_and_clear",
        "| >> save(a)",
        "| ;; save",
        "| | push   %rax",
        "| | push   %rbx",
        "| >> a.zero(rax)",
        "| xor    %eax,%eax",
        "| >> a.zero(rbx)",
        "| xor    %ebx,%ebx",
        "> only_instructions(a)",
        *(f"push   $0x{number}" for number in (1, 2, 3, 4)),
    ]

import pytest

from asm.disassembler import DecodingError, disassemble
from asm.syntax import Syntax


@pytest.mark.parametrize(
    ("code", "att", "intel"),
    [
        ("498b04de", "mov (%r14,%rbx,8),%rax", "mov rax, qword ptr [r14 + rbx*8]"),
        ("488b45d0", "mov -0x30(%rbp),%rax", "mov rax, qword ptr [rbp - 0x30]"),
        ("8b042500400000", "mov 0x4000,%eax", "mov eax, dword ptr [0x4000]"),
        ("488d0419", "lea (%rcx,%rbx,1),%rax", "lea rax, [rcx + rbx]"),
        ("410fb65d00", "movzbl 0x0(%r13),%ebx", "movzx ebx, byte ptr [r13]"),
        ("4863c0", "movslq %eax,%rax", "movsxd rax, eax"),
        ("4883e6f8", "and $-0x8,%rsi", "and rsi, -0x8"),
        ("b8ffffffff", "mov $-0x1,%eax", "mov eax, -0x1"),
        ("803bb2", "cmpb $0xb2,(%rbx)", "cmp byte ptr [rbx], 0xb2"),
        ("48b8000000000000f0bf", "movabs $0xbff0000000000000,%rax", "movabs rax, 0xbff0000000000000"),
        ("48d323", "shlq %cl,(%rbx)", "shl qword ptr [rbx], cl"),
        ("f71b", "negl (%rbx)", "neg dword ptr [rbx]"),
        ("0f9403", "sete (%rbx)", "sete byte ptr [rbx]"),
        ("ff742408", "push 0x8(%rsp)", "push qword ptr [rsp + 0x8]"),
        ("6aff", "push $-0x1", "push -0x1"),
        ("f083042400", "lock addl $0x0,(%rsp)", "lock add dword ptr [rsp], 0x0"),
        ("f2480f2a03", "cvtsi2sdq (%rbx),%xmm0", "cvtsi2sd xmm0, qword ptr [rbx]"),
        ("f20f110424", "movsd %xmm0,(%rsp)", "movsd qword ptr [rsp], xmm0"),
        ("ff24dd00400000", "jmp *0x4000(,%rbx,8)", "jmp qword ptr [rbx*8 + 0x4000]"),
        ("ffd2", "call *%rdx", "call rdx"),
        ("75fe", "jne 0x1000", "jne 0x1000"),
        ("4899", "cqto", "cqo"),
    ],
)
def test_an_instruction_is_formatted_in_both_syntaxes(code, att, intel):
    (instruction,) = disassemble(bytes.fromhex(code), 0x1000)
    assert [
        " ".join(syntax.format_instruction(instruction)).strip() for syntax in (Syntax.ATT, Syntax.INTEL)
    ] == [att, intel]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("50 06 50", "the bytes at 0x1001 are not an instruction"),
        ("50 48 8b", "the bytes at 0x1001 are not an instruction"),
        ("88 e0", "`mov al, ah` at 0x1000 has an unsupported operand"),
        ("8b 05 00 00 00 00", "unsupported operand"),  # relative to rip
        ("64 8b 03", "unsupported operand"),  # in a segment
    ],
)
def test_invalid_or_unsupported_bytes_raise_decoding_error(code, message):
    with pytest.raises(DecodingError, match=message):
        disassemble(bytes.fromhex(code), 0x1000)

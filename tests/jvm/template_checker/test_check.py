"""Loading custom templates, and comparing them with the built-in ones."""

import re
import shlex

import pytest

from jvm.cli import check, dump
from jvm.errors import LaunchError
from jvm.template_checker.checker import check_templates
from jvm.template_checker.loader import load_templates
from templates.bytecodes import Op
from templates.custom_templates import CustomTemplates
from templates.template_table import TEMPLATE_TABLE
from tests.support.custom_templates import EXERCISES, SOLUTIONS, write_template_file

ITOS_TO_ITOS = "a.transition(ITOS, ITOS) ; "
IADD = ITOS_TO_ITOS + "a.pop(rdx) ; a.add(eax, edx) ; "
STORE = "a.pop(rbx) ; element = index_check(a, {0}, rbx) ; a.store_tos({0}, element)"

# fmt: off
INCORRECT_TEMPLATES = [
    ("Op.IADD", ITOS_TO_ITOS + "a.pop(rdx) ; a.sub(eax, edx)", "wrong for -1, 1: got 2, expected 0"),
    ("Op.IADD", ITOS_TO_ITOS + "a.pop(r14) ; a.add(eax, r14d)", "clobbers r14"),
    ("Op.IADD", ITOS_TO_ITOS + "a.add(eax, dword(rsp))", "leaves the stack one slot too deep"),
    ("Op.IADD", IADD + "a.drop(2)", "leaves the stack two slots too shallow"),
    ("Op.IADD", ITOS_TO_ITOS + "a.pop(rdx) ; a.add(rax, rdx)", "an int is kept zero-extended"),
    ("Op.IADD", IADD + "a.mov(dword(r14 - 16), 0)", "overwrites local 2"),
    ("Op.IADD", IADD + "a.mov(FRAME.method, 0)", "overwrites Frame.method"),
    ("Op.IADD", IADD + "a.mov(qword(rsp), 0)", "overwrites the stack below its operands"),
    ("Op.IADD", IADD + "a.dispatch_next(ITOS, 0)", "goes on at bci +0, expected +1"),
    ("Op.IADD", IADD + "a.jmp(a.here())", "does not end for -1, 1"),
    ("Op.IADD", IADD + "a.ret()", "faults for -1, 1 at `ret`"),
    ("Op.IADD", IADD + "a.hlt()", "faults for -1, 1 at `hlt`"),
    ("Op.IADD", "a.transition(LTOS, ITOS)", "has no itos entry"),
    ("Op.IADD", "a.transition(ITOS, ATOS) ; a.pop(rdx) ; a.add(eax, edx)", "ends in atos"),
    ("Op.NOP", ITOS_TO_ITOS + "pass", "has no atos entry"),
    ("Op.IDIV", ITOS_TO_ITOS + "a.mov(ecx, eax) ; a.pop(rax) ; a.cdq() ; a.idiv(ecx)",
     "should throw ArithmeticException"),
    ("Op.BIPUSH", "a.transition(VTOS, ITOS) ; a.unsigned_operand(rax, 1)", "got 255, expected -1"),
    ("Op.IINC", "a.transition(VTOS, VTOS) ; a.add(a.local(INT), 1)", "got 2 in local 1, expected 0"),
    ("Op.DSTORE_1", "a.transition(DTOS, VTOS) ; a.movsd(qword(r14 - 8), xmm0)", "in local 1, expected 1.0"),
    ("Op.FNEG", "a.transition(FTOS, FTOS) ; a.movaps(xmm1, xmm0) ; a.xorps(xmm0, xmm0) ; a.subss(xmm0, xmm1)",
     "wrong for 0.0: got 0.0, expected -0.0"),
    ("Op.SWAP", "a.transition(VTOS, VTOS)", "wrong for -1, 1: got 1, expected -1"),
    ("Op.IFLT", "a.transition(ITOS, VTOS) ; a.test(eax, eax) ; a.branch_if(Cond.LESS_EQUAL)", "wrong for 0, offset"),
    ("Op.GOTO", "a.transition(VTOS, VTOS) ; a.load_signed_operand(rdx, 2) ; a.add(r13, rdx) ; a.dispatch_next(VTOS)",
     "without a.poll()"),
    ("Op.IASTORE", "a.transition(ITOS, VTOS) ; " + STORE.format("SHORT"), "in element"),
    ("Op.AASTORE", "a.transition(ATOS, VTOS) ; " + STORE.format("OBJECT"), "without a.card_mark"),
    ("Op.AASTORE", "a.transition(ATOS, VTOS) ; " + STORE.format("OBJECT"), "throws ArrayStoreException"),
    ("Op.IRETURN", ITOS_TO_ITOS + "remove_activation(a)", "result type boolean: got"),
    ("fused_pair(241, Op.ALOAD_1, Op.ARRAYLENGTH)",
     "a.transition(VTOS, ITOS) ; a.mov(rax, a.local(OBJECT, 1)) ; a.null_check(rax) ; a.mov(eax, Array(rax).length)",
     "throws at bci +0, expected +1"),
]

DEFINITION_ERRORS = [
    ("Op.IADD", ITOS_TO_ITOS + "a.add(eax edx)", 5, "Perhaps you forgot a comma"),
    ("Op.IADD", ITOS_TO_ITOS + "a.add(eax, rdx)", 5, "the operands differ in size"),
    ("Op.IADD", ITOS_TO_ITOS + "a.add(1, eax)", 5, "the destination comes first"),
    ("Op.IADD", ITOS_TO_ITOS + "a.pop(edx)", 5, "the stack takes 64-bit registers"),
    ("Op.IADD", ITOS_TO_ITOS + "a.add('eax', 1)", 5, "'eax' is no operand"),
    ("Op.IADD", ITOS_TO_ITOS + "a.add(eax)", 5, "missing 1 required positional argument: 'source'"),
    ("Op.IADD", ITOS_TO_ITOS + "a.addl(eax, edx)", 5, "no attribute 'addl'"),
    ("Op.IADD", ITOS_TO_ITOS + "a.jmp(Label())", 5, "never bound"),
    ("Op.IADD", ITOS_TO_ITOS + "while True: a.push(rax)", 5, "at most 5000 instructions"),
    ("Op.IADD", ITOS_TO_ITOS + "raise SystemExit(3)", 5, "SystemExit"),
    ("Op.IADD", ITOS_TO_ITOS + "a.throw('overflow')", 5, "no shared entry"),
    ("Op.IADD", "a.pop(rdx)", 4, "must begin with a.transition"),
    ("Op.IADD", "pass", 2, "must begin with a.transition"),
    ("Op.IADD", "a.transition(INT, INT)", 4, "takes two of ITOS"),
    ("'iadd'", "pass", 2, "'iadd' is no bytecode"),
    ("fused_pair(96, Op.ILOAD, Op.IADD)", "pass", 2, "opcode 96 is not free"),
    ("fused_pair(240, Op.GOTO, Op.IADD)", "pass", 2, "goto cannot come first"),
    ("fused_pair(240, Op.DUP, Op.GETFIELD)", "pass", 2, "getfield cannot be fused"),
    ("fused_pair(240, Op.DUP, Op.POP), fused_pair(241, Op.DUP, Op.POP)", ITOS_TO_ITOS + "pass", 2, "clashes"),
]
# fmt: on


@pytest.mark.parametrize(("op", "body", "expected_text"), INCORRECT_TEMPLATES)
def test_check_describes_incorrect_template(tmp_path, op, body, expected_text):
    (result,) = check_templates(load_templates([write_template_file(tmp_path, op, body)]), 30)
    assert expected_text in "\n".join(finding.text for finding in result.findings)


@pytest.mark.parametrize(("op", "body", "line", "expected_text"), DEFINITION_ERRORS)
def test_definition_error_reports_its_line(tmp_path, op, body, line, expected_text):
    file = write_template_file(tmp_path, op, body)
    with pytest.raises(LaunchError, match=f"^{re.escape(file)}:{line}: .*{re.escape(expected_text)}"):
        load_templates([file])


def test_file_without_templates_is_rejected(tmp_path):
    (tmp_path / "empty.py").touch()
    (tmp_path / "bare.py").write_text("@template(Op.IADD)\ndef iadd(a): pass")
    for name, expected_text in {
        "empty": "has no template",
        "missing": "cannot read",
        "bare": "begin the file",
    }.items():
        with pytest.raises(LaunchError, match=expected_text):
            load_templates([str(tmp_path / f"{name}.py")])


def test_every_checkable_built_in_template_passes():
    slow_ops = (Op.FREM, Op.DREM)  # thousands of steps a case
    table = {op: template for op, template in TEMPLATE_TABLE.items() if op not in slow_ops}
    results = list(check_templates(CustomTemplates(table, dict.fromkeys(table, "")), 1))
    assert [(result.op, result.findings) for result in results if result.findings] == []
    assert all(result.case_count for result in results if not result.unchecked_reason)
    assert sum(bool(result.unchecked_reason) for result in results) == 23


def test_pair_can_end_in_a_branch(tmp_path):
    body = "a.transition(ITOS, VTOS) ; a.mov(edx, a.local(INT)) ; a.cmp(eax, edx) ; a.branch_if(Cond.LESS)"
    correct_body = body.replace("a.cmp", "a.advance_within_pair(Op.ILOAD) ; a.cmp")
    for text, is_correct in ((body, False), (correct_body, True)):
        templates = load_templates(
            [write_template_file(tmp_path, "fused_pair(250, Op.ILOAD, Op.IF_ICMPLT)", text)]
        )
        (result,) = check_templates(templates, 30)
        assert (not result.findings) == is_correct


def test_check_reports_unsupported_opcode(tmp_path, capsys):
    assert check.main([write_template_file(tmp_path, "Op.NEW", "a.transition(VTOS, ATOS)")]) == 2
    assert "not checked: it allocates" in capsys.readouterr().out


def test_solutions_pass_and_leave_the_template_table_unchanged(capsys):
    original_table = dict(TEMPLATE_TABLE)
    assert check.main(SOLUTIONS) == 0
    counts = re.findall(r"correct, (\d+) instructions against (\d+)", capsys.readouterr().out)
    assert counts == [("5", "5"), ("10", "10"), ("9", "9"), ("6", "12")]
    assert original_table == TEMPLATE_TABLE
    assert 240 not in list(Op)


def test_dump_lists_custom_pair_only_with_its_template_file(capsys):
    assert dump.main(["--template", SOLUTIONS[3], "--source", "240"]) == 0
    assert "> a.add(eax, a.local(INT))" in capsys.readouterr().out
    with pytest.raises(LaunchError, match="no template"):
        dump.main(["240"])


def test_documented_check_output_is_current(capsys, monkeypatch):
    monkeypatch.chdir(EXERCISES.parent)
    manual = (EXERCISES.parent / "docs/own-templates.md").read_text()
    examples = re.findall(r"\$ hotplate check (.*?)\n(.*?)(?=\$ |```)", manual, re.DOTALL)
    assert examples
    for args, output in examples:
        check.main(shlex.split(args))
        assert capsys.readouterr().out == output

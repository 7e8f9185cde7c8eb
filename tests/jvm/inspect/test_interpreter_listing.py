"""The listing of the whole interpreter."""

import re
from contextlib import closing

import pytest

from asm.memory import Memory
from jvm.inspect.interpreter_listing import print_interpreter
from templates.generator import generate_interpreter
from templates.interpreter import GeneratorOptions

SEPARATOR = "-" * 70 + "\n"


@pytest.fixture(scope="module")
def interpreter():
    return generate_interpreter(GeneratorOptions())


@pytest.fixture
def capture_listing(interpreter, capsys, monkeypatch):
    monkeypatch.delenv("FORCE_COLOR", raising=False)

    def capture(**options):
        print_interpreter(interpreter, **options)
        return capsys.readouterr().out

    return capture


def test_preamble_totals_match_codelet_sizes(interpreter, capture_listing):
    prefix, preamble, *sections = capture_listing().split(SEPARATOR)
    assert (prefix, preamble.splitlines()[0]) == ("", "Interpreter")
    sizes = [int(section.splitlines()[0].split()[-2]) for section in sections]
    total = len(interpreter.code.build_image())
    assert dict(re.findall(r"(.*?) += +(.*)", preamble)) == {
        "code size": f"{sum(sizes) // 1024}K bytes",
        "total space": f"{total // 1024}K bytes",
        "wasted space": f"{(total - sum(sizes)) // 1024}K bytes",
        "# of codelets": str(len(sizes)),
        "avg codelet size": f"{sum(sizes) // len(sizes)} bytes",
    }


def test_each_codelet_has_header_and_all_instructions(interpreter, capture_listing):
    for codelet, section in zip(
        interpreter.code.codelets, capture_listing().split(SEPARATOR)[2:], strict=True
    ):
        header, blank, *rows = section.splitlines()
        name, *bytecode, address_range, size = header.split("  ")
        assert (name, size, blank) == (codelet.name, f"{len(codelet.code)} bytes", "")
        assert bytecode == ([] if codelet.number is None else [f"{codelet.number} {name}"])
        assert address_range == f"[0x{codelet.start:016x}, 0x{codelet.end:016x}]"
        assert sum(row.startswith("  0x") for row in rows) == len(codelet.instructions)


def test_every_direct_jump_names_label_at_its_target(capture_listing):
    text = capture_listing()
    labels = {"stop_cpu": {"0x50000000"}}
    for names, address in re.findall(r"^((?:\S.*:\n)+)(?: {4}.*\n)*  (0x\w+):", text, re.MULTILINE):
        for name in names.splitlines():
            labels.setdefault(name[:-1], set()).add(address)
    jumps = re.findall(r" (?:j\w+|call) +(0x\w+)(?: +; (?:\w+: )*(.*))?$", text, re.MULTILINE)
    assert len(jumps) > 500
    assert [(target, name) for target, name in jumps if target not in labels.get(name, ())] == []


def test_listing_reads_code_from_given_memory(interpreter, capture_listing):
    with closing(Memory()) as memory:
        interpreter.install(memory)
        original = capture_listing()
        assert capture_listing(memory=memory) == original

        iadd = next(codelet for codelet in interpreter.code.codelets if codelet.name == "iadd")
        memory.u8[iadd.start] += 1  # pop %rax becomes pop %rcx
        rows = zip(original.splitlines(), capture_listing(memory=memory).splitlines(), strict=True)
        assert [new.split() for old, new in rows if new != old] == [[f"{iadd.start:#x}:", "pop", "%rcx"]]

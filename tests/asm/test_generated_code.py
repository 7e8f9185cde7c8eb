"""The whole generated interpreter, checked by independent disassemblers."""

import re
import shutil
import subprocess

import pytest

from asm.code_cache import get_jump_cache_slot
from asm.listing import list_codelet
from templates.generator import generate_interpreter
from templates.interpreter import GeneratorOptions
from tests.asm.support import assert_decodes_to_its_record


@pytest.fixture(scope="module")
def interpreter():
    return generate_interpreter(GeneratorOptions())


@pytest.mark.parametrize(
    "options",
    [
        GeneratorOptions(),
        GeneratorOptions(rewrite_bytecodes=False),
        GeneratorOptions(rewrite_frequent_pairs=False),
    ],
    ids=["default", "no rewriting", "no pairs"],
)
def test_every_instruction_decodes_to_what_was_recorded(options):
    codelets = generate_interpreter(options).code.codelets
    assert sum(len(codelet.relocations) for codelet in codelets) > 100
    for codelet in codelets:
        assert_decodes_to_its_record(codelet)


def test_every_entry_and_table_cell_is_the_start_of_an_instruction(interpreter):
    starts = {line.address for codelet in interpreter.code.codelets for line in list_codelet(codelet)}
    assert {*interpreter.entries.values(), *interpreter.table_cells.values()} <= starts


def test_no_two_codelets_share_a_slot_of_the_jump_cache(interpreter):
    slots = [
        slot
        for codelet in interpreter.code.codelets
        for slot in {get_jump_cache_slot(entry.address) for entry in codelet.hot_entries}
    ]
    assert len(slots) == len(set(slots)) > 256


def test_recording_origins_does_not_change_the_code(interpreter):
    assert (
        generate_interpreter(GeneratorOptions(record_origins=True)).code.build_image()
        == interpreter.code.build_image()
    )


def test_att_syntax_matches_binutils(interpreter, tmp_path):
    expected = _run_objdump(interpreter.code, tmp_path / "code.bin")
    for codelet in interpreter.code.codelets:
        for line in list_codelet(codelet):
            text = f"{line.mnemonic} {line.operands}".strip()
            assert expected[line.address] in _get_objdump_variants(text), f"{codelet.name}: {text}"


def _run_objdump(code, file):
    if not shutil.which("objdump"):
        pytest.skip("objdump is not installed")
    file.write_bytes(code.build_image())
    options = ["-D", "-b", "binary", "-m", "i386:x86-64", "--no-show-raw-insn", f"--adjust-vma={code.start}"]
    result = subprocess.run(["objdump", *options, file], capture_output=True, text=True)
    if result.returncode or "retq" in result.stdout:
        pytest.skip("objdump is not a recent GNU one for x86-64")
    rows = re.findall(r"^ *([0-9a-f]+):\t(.*)", result.stdout, re.MULTILINE)
    return {int(address, 16): " ".join(text.split()) for address, text in rows}


def _get_objdump_variants(text):
    """Return the forms in which objdump may print the instruction `text`.

    Binutils has no negative immediates, and its versions differ on a shift by one.
    """
    if match := re.search(r"\$(-\w+)", text):
        return {text.replace(match[1], hex(int(match[1], 16) % (1 << bits)), 1) for bits in (32, 64)}
    if re.match(r"(sh[lr]|sar|ro[lr])\w? \$0x1,", text):
        return {text.replace("$0x1,", ""), text.replace("$0x1,", "$1,")}
    return {text}

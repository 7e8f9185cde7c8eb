"""`import hotplate` in a directory whose own modules are named like Hotplate's top-level packages."""

import sys

import nbformat
import pytest
from nbclient import NotebookClient

from tests.support import process

# The generator, which the last line needs, is a lazy import.
USE_API = """
import hotplate
from hotplate.templates import Op
from jvm.inspect.metadata import cpcache_view
from templates.interpreter import generate_interpreter
print(Op.IADD.mnemonic, generate_interpreter.__module__)
"""
EXPECTED_OUTPUT = "iadd templates.generator\n"


def write_modules(directory, pattern, source):
    for name in ("asm", "templates", "jvm"):
        path = directory / pattern.format(name)
        path.parent.mkdir(exist_ok=True)
        path.write_text(source)


@pytest.mark.parametrize(
    ("pattern", "arguments"),
    [("{}.py", ["script.py"]), ("{}/__init__.py", ["-c", USE_API]), ("{}/memory.py", ["-m", "script"])],
    ids=["script-modules", "command-packages", "module-directories"],
)
def test_import_does_not_run_the_users_modules(tmp_path, pattern, arguments):
    write_modules(tmp_path, pattern, "raise SystemExit('imported')")
    (tmp_path / "script.py").write_text(USE_API)
    assert process.run(sys.executable, *arguments, cwd=tmp_path) == (EXPECTED_OUTPUT, "", 0)


def test_modules_imported_earlier_stay_usable(tmp_path):
    write_modules(tmp_path, "{}/__init__.py", "VALUE = 1")
    (tmp_path / "asm/memory.py").write_text("VALUE = 2")
    source = f"import asm.memory, jvm, templates{USE_API}print(templates.VALUE, jvm.VALUE, asm.memory.VALUE)"
    assert process.run(sys.executable, "-c", source, cwd=tmp_path) == (f"{EXPECTED_OUTPUT}1 1 2\n", "", 0)


def test_later_import_explains_the_conflict(tmp_path):
    write_modules(tmp_path, "{}.py", "VALUE = 1")
    outcome = process.run(sys.executable, "-c", "import hotplate, templates; templates.VALUE", cwd=tmp_path)
    assert "rename it or import it before hotplate" in outcome.stderr


def test_import_in_notebook(tmp_path):
    write_modules(tmp_path, "{}.py", "raise SystemExit('imported')")
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(USE_API)])
    NotebookClient(notebook, timeout=120, resources={"metadata": {"path": str(tmp_path)}}).execute()
    assert "".join(output.text for output in notebook.cells[0].outputs) == EXPECTED_OUTPUT

"""Files of templates, as a student would write them."""

from pathlib import Path

EXERCISES = Path(__file__).parents[2] / "exercises"
SOLUTIONS = sorted(str(path) for path in (EXERCISES / "solutions").glob("*.py"))


def write_template_file(directory, op, body):
    """Write a template for `op` to `directory` and return its path. `body` is split at " ; " and starts on line 4."""
    path = directory / "mine.py"
    lines = "".join(f"    {statement}\n" for statement in body.split(" ; "))
    path.write_text(f"from hotplate.templates import *\n@template({op})\ndef mine(a):\n{lines}")
    return str(path)

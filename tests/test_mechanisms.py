"""Each command in docs/mechanisms.md prints what its row quotes."""

import re
import shlex
from functools import cache
from pathlib import Path

import pytest

from tests.support import process

ROOT = Path(__file__).parent.parent
SECTIONS = dict(
    section.split("\n", 1) for section in (ROOT / "docs" / "mechanisms.md").read_text().split("\n## ")[1:]
)
QUICK_SECTION = "Parsing a method"


def parse_rows(section):
    """Return the commands and the quotations of each row of the table in `section`."""
    rows = [line.split(" | ") for line in section.splitlines() if line.startswith("| ")][1:]
    return [[re.findall(r"`([^`]+)`", cell) for cell in row[1:]] for row in rows]


@pytest.mark.parametrize(
    "title",
    [title if title == QUICK_SECTION else pytest.param(title, marks=pytest.mark.slow) for title in SECTIONS],
)
def test_commands_print_what_the_page_quotes(jdk, toolchain, fastest_cpu, title):
    @cache
    def run_command(line):
        _, command, *arguments = shlex.split(line)
        if (source := ROOT / arguments[-1]).suffix == ".java":  # compile each directory only once
            arguments[-1:] = "-cp", toolchain.compile_directory(source.parent, "-g", "-nowarn"), source.stem
        cpu_options = ["--cpu", fastest_cpu] if command in ("debug", "lifecycle", "explore") else []
        environment = {"HOTPLATE_JDK": str(jdk.home), "NO_COLOR": "1"}
        outcome = process.hotplate(command, *cpu_options, *arguments, cwd=ROOT, env=environment)
        assert not re.search(r"(?m)^(Error|Traceback)", outcome.stdout + outcome.stderr), outcome.stderr
        return outcome.stdout

    rows, outputs = parse_rows(SECTIONS[title]), []
    assert rows
    if prompt_lines := [line for lines, _ in rows for line in lines if not line.startswith("hotplate")]:
        start, program = re.search(r"(?m)^    (hotplate debug.*) (\S+)$", SECTIONS[title]).groups()
        options = shlex.join(word for line in prompt_lines for word in ("-ex", line))
        outputs = run_command(f"{start} --batch {options} {program}").split("(hotplate) ")[
            -len(prompt_lines) :
        ]

    failures = []
    for lines, quotations in rows:
        for line in lines:  # the quotations are from the last one's output
            output = run_command(line) if line.startswith("hotplate") else outputs.pop(0).partition("\n")[2]
        unwrapped = " ".join(output.split())
        if missing := [text for text in quotations if " ".join(text.split()) not in unwrapped]:
            failures.append(f"{lines[-1]} did not print {missing}:\n{output[:1500]}")
    assert not failures, "\n".join(failures)

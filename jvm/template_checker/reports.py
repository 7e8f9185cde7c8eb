"""The results of `hotplate check` as text, CSV and JSON. Paths and messages are the submitter's text."""

from __future__ import annotations

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from asm.listing_text import Role, Row
from jvm.inspect.text import create_plain_span, create_span, escape_unprintable, format_count
from jvm.template_checker.grading import FileResult, Status, TemplateResult

# A semicolon starts a cell too, in locales with a decimal comma. Excel also accepts the fullwidth signs.
_FORMULA_START = re.compile(r"(?:^|(?<=;))(?= *[-=+@\uff0d\uff1d\uff0b\uff20])")


def format_rows(file: FileResult) -> Iterator[Row]:
    """Yield the text report of `file`."""
    for template in file.templates:
        yield [
            create_span(Role.HEADING, f"{template.name} ({template.location}):"),
            create_plain_span(f" {template.message}"),
        ]
        yield from ([create_plain_span(f"  {finding}")] for finding in template.findings)
        if template.status is Status.UNCHECKED:
            yield [create_plain_span("  Try it on a program, with `hotplate run --template`.")]
    if file.errors:
        yield [create_span(Role.HEADING, f"{file.path}:"), create_plain_span(" fails")]
        yield from ([create_plain_span(f"  {line}")] for error in file.errors for line in error.split("\n"))


def format_output(file: FileResult) -> str:
    """Return what `file` printed, with its path before each line."""
    return "".join(
        escape_unprintable(f"{file.path} printed: {line}") + "\n" for line in file.output.splitlines()
    )


def format_summary(files: Sequence[FileResult]) -> str:
    """Return the number of `files` with each status, as one line."""
    counts = Counter(file.status for file in files)
    totals = ", ".join(f"{counts[status]} {status}" for status in Status if counts[status])
    return f"{format_count(len(files), 'file')}: {totals}"


def format_json(files: Sequence[FileResult]) -> str:
    def describe_template(template: TemplateResult) -> dict[str, object]:
        return {"name": template.name, "passed": template.status is Status.PASSED} | vars(template)

    entries = [
        {
            "path": file.path,
            "passed": file.status is Status.PASSED,
            "status": file.status,
            "errors": file.errors,
            "templates": list(map(describe_template, file.templates)),
            "output": file.output,
        }
        for file in files
    ]
    return json.dumps({"files": entries}, indent=2) + "\n"


def format_csv(files: Sequence[FileResult]) -> str:
    """Return one row for each of `files`, with cells escaped so that no spreadsheet evaluates them."""
    stream = io.StringIO()
    writer = csv.writer(stream)
    writer.writerow(["path", "passed", "status", *(f"{status}_templates" for status in Status), "details"])
    for file in files:
        names = [" ".join(each.name for each in file.templates if each.status is status) for status in Status]
        details = [f"{each.name}: {'; '.join([each.message, *each.findings])}" for each in file.templates]
        details += [error.replace("\n    ", ": ") for error in file.errors]
        cells = [
            file.path,
            json.dumps(file.status is Status.PASSED),
            file.status,
            *names,
            " | ".join(details),
        ]
        writer.writerow([_FORMULA_START.sub("'", escape_unprintable(cell)) for cell in cells])
    text = stream.getvalue()
    return text if text.isascii() else f"\ufeff{text}"  # Excel reads UTF-8 only behind a byte-order mark

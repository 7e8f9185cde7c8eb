"""Grade each file of templates separately, in two passes over forked processes.

1. One process per file runs the user's Python, and returns the machine code of each template.
2. One process per distinct machine code compares it with the built-in template.

Both fork from a parent that has generated the interpreter once and never runs the user's Python. So whatever a
file patches affects neither another file nor its own comparison.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import partial
from importlib import import_module
from typing import Any, Protocol

from jvm.errors import LaunchError
from jvm.inspect.text import format_count
from jvm.template_checker.checker import TemplateChecker
from jvm.template_checker.isolation import IsolatedResult, map_isolated
from jvm.template_checker.loader import load_templates
from jvm.template_checker.machine_code import TemplateCode, generate_code
from jvm.template_checker.submissions import Submission
from templates.custom_templates import FREE_OPCODES, get_parts
from templates.strategies import DEFAULT_STRATEGIES, Strategies

CHECK_TIMEOUT_FACTOR = 6  # a correct drem takes about 5 s, and must also pass on a busy machine

_MAX_ERROR_LENGTH = 1000


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    UNCHECKED = "unchecked"


def combine_statuses(statuses: Iterable[Status]) -> Status:
    """Return the most severe of `statuses`."""
    return max(statuses, key=(Status.PASSED, Status.UNCHECKED, Status.FAILED).index)


@dataclass
class TemplateResult:
    status: Status
    message: str
    findings: list[str] = field(default_factory=list)
    case_count: int = 0
    failure_count: int = 0
    instruction_counts: list[int] = field(default_factory=list)  # the distinct ones, ascending
    name: str = ""
    location: str = ""


@dataclass
class FileResult:
    path: str
    errors: list[str]  # of the file as a whole; one that does not load has no templates
    output: str = ""
    templates: list[TemplateResult] = field(default_factory=list)

    @property
    def status(self) -> Status:
        return Status.FAILED if self.errors else combine_statuses(each.status for each in self.templates)


class ProgressTracker(Protocol):
    def __call__[T](self, items: Iterable[T], total: int, description: str) -> Iterable[T]: ...


def grade_submissions(
    submissions: Sequence[Submission],
    required_names: Sequence[str],
    timeout: float,
    job_count: int,
    track_progress: ProgressTracker,
    strategies: Strategies = DEFAULT_STRATEGIES,
) -> list[FileResult]:
    """Return a result for each of `submissions`, in order, as templates of a VM with `strategies`.

    A file fails if it lacks one of `required_names`.
    """

    def run_pass[T](
        title: str, function: Callable[[TemplateChecker, T], object], items: Sequence[T], pass_timeout: float
    ) -> list[IsolatedResult]:
        with closing(map_isolated(partial(function, checker), items, pass_timeout, job_count)) as results:
            return list(track_progress(results, len(items), title))

    import_module("hotplate.templates")  # every file imports it, and its process then finds it loaded
    with closing(TemplateChecker(strategies)) as checker:
        load_results = run_pass("Loading files", _load_file, submissions, timeout)
        loaded_files = list(map(_parse_load_result, submissions, load_results, strict=True))
        codes = list(dict.fromkeys(code for _, templates in loaded_files for _, code in templates))
        check_results = run_pass("Checking templates", _check_code, codes, CHECK_TIMEOUT_FACTOR * timeout)

    results_by_code = dict(zip(codes, map(_parse_check_result, check_results), strict=True))
    for file, templates in loaded_files:
        for location, code in templates:
            file.templates.append(replace(results_by_code[code], name=code.op.mnemonic, location=location))
        if not file.errors:
            names = {template.name for template in file.templates}
            missing_names = [name for name in required_names if name not in names]
            file.errors += [f"has no template for {name}, which is required" for name in missing_names]
    return [file for file, _ in loaded_files]


def _load_file(checker: TemplateChecker, submission: Submission) -> object:
    """Return the location and code of each template of `submission`, or its error, as JSON data."""
    if submission.error:
        return {"error": submission.error}
    try:
        templates = load_templates([submission.path], checker.interpreter.options.strategies)
    except LaunchError as error:
        return {"error": _remove_path(str(error), submission.path)}
    return [
        [templates.locations[op], generate_code(op, template, checker.interpreter).to_json()]
        for op, template in templates.table.items()
    ]


def _remove_path(message: str, path: str) -> str:
    """Turn "PATH:6: cause" into "line 6: cause", and "PATH: cause" into "cause"."""
    if not (match := re.match(rf"{re.escape(path)}(?::(\d+))?: ", message)):
        return message
    return (f"line {match[1]}: " if match[1] else "") + message[match.end() :]


def _parse_load_result(
    submission: Submission, result: IsolatedResult
) -> tuple[FileResult, list[tuple[str, TemplateCode]]]:
    """Validate `result`, which comes from a process that the file could modify."""
    path, error = submission.path, result.error or "its process returned an invalid result"
    match result.value:
        case {"error": str(message)}:
            error = message
        case [_, *_]:
            try:
                templates = [(str(location), TemplateCode.from_json(code)) for location, code in result.value]
            except TypeError, ValueError, OverflowError:
                pass
            else:
                return FileResult(path, [], result.output), templates
    if len(error) > _MAX_ERROR_LENGTH:
        error = f"{error[:_MAX_ERROR_LENGTH]}..."
    return FileResult(path, [error], result.output), []


def _check_code(checker: TemplateChecker, code: TemplateCode) -> dict[str, Any]:
    """Compare `code` with the built-in template, and return the fields of its TemplateResult."""
    result = checker.check(code)
    if result.unchecked_reason:
        status = Status.UNCHECKED
        message = f"not checked: {result.unchecked_reason}, which is beyond what `check` can set up"
    elif result.findings:
        status, message = (
            Status.FAILED,
            f"fails {result.failure_count} of {format_count(result.case_count, 'case')}",
        )
    else:
        actual, built_in = (
            _format_range(result.instruction_counts),
            _format_range(result.built_in_instruction_counts),
        )
        if result.op in FREE_OPCODES:
            built_in += f" for {' and '.join(part.mnemonic for part in get_parts(result.op))}"
        status = Status.PASSED
        message = (
            f"correct, {actual} instructions against {built_in} ({format_count(result.case_count, 'case')})"
        )
    findings = [finding.text for finding in result.findings]
    counts = sorted(result.instruction_counts)
    return vars(TemplateResult(status, message, findings, result.case_count, result.failure_count, counts))


def _parse_check_result(result: IsolatedResult) -> TemplateResult:
    if result.error:
        return TemplateResult(Status.FAILED, f"fails: {result.error}")
    return TemplateResult(**result.value | {"status": Status(result.value["status"])})


def _format_range(counts: set[int]) -> str:
    return " to ".join(map(str, sorted({min(counts, default=0), max(counts, default=0)})))

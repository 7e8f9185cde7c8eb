"""`hotplate check`: compare the user's templates with the built-in ones. It needs no JDK."""

import argparse
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import product

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from asm.cpu import CpuUnavailableError
from asm.keystone_loader import load_keystone
from jvm.cli.arguments import ArgumentParser, add_model_option
from jvm.errors import LaunchError
from jvm.inspect.terminal import print_rows
from jvm.options import VmOptions, select_strategies
from jvm.template_checker import reports
from jvm.template_checker.grading import (
    CHECK_TIMEOUT_FACTOR,
    ProgressTracker,
    Status,
    combine_statuses,
    grade_submissions,
)
from jvm.template_checker.submissions import find_submissions
from templates.bytecodes import Op
from templates.strategies import CollectorKind

_EXIT_CODES = {Status.PASSED: 0, Status.FAILED: 1, Status.UNCHECKED: 2}
_DEFAULT_TIMEOUT = 10


def main(args: list[str]) -> int:
    arguments = _parse_arguments(args)
    submissions = list(find_submissions(arguments.paths))
    load_keystone()  # here, since building it would exceed a check's timeout
    strategies = select_strategies(VmOptions(model=arguments.model, use_g1_gc=arguments.use_g1_gc))
    try:
        with _show_progress() as track_progress:
            files = grade_submissions(
                submissions, arguments.require, arguments.timeout, arguments.jobs, track_progress, strategies
            )
    except (OSError, CpuUnavailableError) as error:
        raise LaunchError(f"cannot start the checks: {error}") from None
    if arguments.csv or arguments.json:
        report = reports.format_csv(files) if arguments.csv else reports.format_json(files)
        sys.stdout.buffer.write(report.encode())
        sys.stdout.flush()
    else:
        for file in files:
            sys.stderr.write(reports.format_output(file))
            print_rows(reports.format_rows(file))
        if len(files) > 1:
            print(reports.format_summary(files), file=sys.stderr)
    return _EXIT_CODES[combine_statuses(file.status for file in files)]


def _parse_arguments(args: list[str]) -> argparse.Namespace:
    parser = ArgumentParser(
        prog="hotplate check",
        description="Run each of your templates and the built-in one on boundary and random inputs, and compare.",
        epilog="The status is 1 if a file fails, or else 2 if a template cannot be checked.",
    )
    parser.add_argument(
        "paths", nargs="+", metavar="PATH", help="a file of templates, or a directory of them"
    )
    parser.add_argument(
        "--require",
        action="extend",
        type=_parse_template_names,
        default=[],
        metavar="NAME[,NAME]",
        help="fail a file that has no template for this bytecode; can be repeated",
    )
    parser.add_argument(
        "--timeout",
        type=float,
        default=_DEFAULT_TIMEOUT,
        metavar="SECONDS",
        help=f"for loading a file (%(default)s); checking a template may take {CHECK_TIMEOUT_FACTOR} times as long",
    )
    parser.add_argument(
        "--jobs",
        type=int,
        default=os.process_cpu_count(),
        metavar="N",
        help="parallel processes (one per core)",
    )
    add_model_option(parser)
    collectors = parser.add_mutually_exclusive_group()
    for name in CollectorKind:
        collectors.add_argument(
            f"-XX:+Use{name}GC",
            action="store_const",
            const=name is CollectorKind.G1,
            dest="use_g1_gc",
            help=f"check with the barriers of {name}, instead of those of the model's collector",
        )
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--csv", action="store_true", help="print one row for each file")
    formats.add_argument("--json", action="store_true", help="print the results as JSON")
    arguments = parser.parse_intermixed_args(args)
    for option in ("timeout", "jobs"):
        if not (value := getattr(arguments, option)) > 0:
            parser.error(f"--{option} must be greater than 0, not {value:g}")
    arguments.require = list(dict.fromkeys(arguments.require))
    return arguments


def _parse_template_names(text: str) -> list[str]:
    names = [name.strip() for name in text.lower().split(",")]
    mnemonics = [op.mnemonic for op in Op]
    valid_names = {*mnemonics, *map("_".join, product(mnemonics, repeat=2))}
    for name in names:
        if name not in valid_names:
            raise argparse.ArgumentTypeError(
                f"{name!r} is no bytecode like iadd, and no pair like iload_iadd"
            )
    return names


@contextmanager
def _show_progress() -> Iterator[ProgressTracker]:
    """Draw a progress bar on stderr if that is a terminal, and erase it at the end."""

    def track_progress[T](items: Iterable[T], total: int, description: str) -> Iterator[T]:
        task = progress.add_task(description, total=total)
        for item in items:
            progress.update(task, advance=1, refresh=True)
            yield item

    with ExitStack() as cleanup:
        progress = Progress(
            *Progress.get_default_columns()[:2],
            MofNCompleteColumn(),
            console=Console(stderr=True),
            auto_refresh=False,  # which takes a thread, and a process with threads must not fork
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
            disable=not sys.stderr.isatty(),
        )
        if not progress.disable:
            cleanup.enter_context(progress)
        yield track_progress

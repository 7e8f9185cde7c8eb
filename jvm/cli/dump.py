"""`hotplate dump`: list the interpreter's machine code. It needs no JDK."""

import argparse
import shutil
from collections.abc import Iterator
from dataclasses import replace

from asm.codelet import Codelet
from asm.listing_text import Role, Row, Span
from asm.syntax import Syntax
from jvm.cli.arguments import ArgumentParser, add_model_option
from jvm.cli.ergonomics import apply_ergonomics
from jvm.cli.header_flags import apply_header_flags
from jvm.cli.options_builder import OptionsBuilder
from jvm.cli.xx_flags import parse_flag
from jvm.errors import LaunchError
from jvm.flags import FLAGS, Setting
from jvm.inspect.codelet_names import CodeletNames
from jvm.inspect.interpreter_listing import ListingOptions, print_codelets, print_interpreter
from jvm.inspect.terminal import print_rows
from jvm.optimizations import disable_optimizations
from jvm.options import MODELS, STRATEGY_FIELDS, VmOptions, select_strategies
from jvm.template_checker.loader import load_templates
from templates.generator import generate_interpreter
from templates.interpreter import GeneratorOptions, Interpreter
lazy from jvm.inspect.listing_diff import codelets_differ, format_diff
lazy from jvm.web.document import write_page
lazy from jvm.web.templates_page import format_templates_page

_GENERATOR_FIELDS = ("rewrite_bytecodes", "rewrite_frequent_pairs", *STRATEGY_FIELDS)  # of VmOptions
_VM_FLAGS = [
    name for name, flag in FLAGS.items() if isinstance(flag, Setting) and flag.field in _GENERATOR_FIELDS
]
_MIN_DIFF_WIDTH, _DIFF_WIDTH, _MAX_DIFF_WIDTH = 60, 120, 160  # the second is for output that is no terminal

_EPILOG = """\
options of the VM that change the code:
  -XX:-RewriteBytecodes      templates that never patch in a fast bytecode
  -XX:-RewriteFrequentPairs  templates that never fuse two bytecodes into one
  and those that select the collector, the locking mode or the object header

registers:
  rax, xmm0  the cached top of stack     r13  the bytecode pointer
  rbx        the next opcode, or Method  r14  the address of local 0
  rsp, rbp   operand stack and frame     r15  the JavaThread

examples:
  hotplate dump getstatic 0x60 'fast_*getfield' zerolocals
  hotplate dump --source --syntax intel invokevirtual
  hotplate dump --diff 17 25 getfield
  hotplate dump --html templates.html
"""


def main(args: list[str]) -> int:
    """Run the command with `args`. Any LaunchError is raised before the first output."""
    parser = _create_parser()
    options = parser.parse_intermixed_args([arg for arg in args if not arg.startswith("-XX:")])
    vm_flags = [arg for arg in args if arg.startswith("-XX:")]
    if options.diff:
        for name in ("html", "list", "source", "bytes", "model"):
            if getattr(options, name) not in (None, False):
                parser.error(f"--diff cannot be combined with --{name}")
        sides = [_parse_compared_options(model, vm_flags) for model in options.diff]
        _print_diff([_generate_for_options(options, side) for side in sides], options)
        return 0

    interpreter = _generate_for_options(options, _parse_vm_options(options.model, vm_flags))
    names = CodeletNames(interpreter)
    selected = list(
        dict.fromkeys(codelet for query in options.names for codelet in names.find_codelets(query))
    )
    listing = ListingOptions(Syntax(options.syntax), options.bytes, options.source)

    if options.html is not None:
        write_page(
            options.html, format_templates_page(interpreter, selected or interpreter.code.codelets, listing)
        )
    elif options.list:
        print_rows(_format_codelet_table(selected or interpreter.code.codelets, names))
    elif selected:
        print_codelets(selected, listing)
    else:
        print_interpreter(interpreter, listing)
    return 0


def _create_parser() -> argparse.ArgumentParser:
    parser = ArgumentParser(
        prog="hotplate dump",
        description="Disassemble the generated interpreter: all of it, or the codelets that you name.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "names",
        nargs="*",
        metavar="NAME|OPCODE|GLOB",
        help="a mnemonic, an opcode, a method kind, an intrinsic, a shared codelet, or an address in one",
    )
    parser.add_argument(
        "--syntax",
        choices=[syntax.value for syntax in Syntax],
        default="att",
        help="default: att, like HotSpot",
    )
    add_model_option(parser, default=None)
    parser.add_argument(
        "--diff",
        nargs=2,
        type=int,
        choices=MODELS,
        metavar="MODEL",
        help="two models side by side; without a name, every codelet that differs",
    )
    parser.add_argument(
        "--jvmti", action="store_true", help="generate the field templates with JVMTI's hooks"
    )
    parser.add_argument("--bytes", action="store_true", help="show each instruction's bytes")
    parser.add_argument("--source", action="store_true", help="show the Python lines that generate the code")
    parser.add_argument("--list", action="store_true", help="one line per codelet, instead of its code")
    parser.add_argument("--html", metavar="FILE", help="write a page with each codelet beside its Python")
    parser.add_argument(
        "--template", action="append", default=[], metavar="FILE.py", help="replace or add templates"
    )
    return parser


def _parse_vm_options(model: int | None, vm_flags: list[str], *, is_strict: bool = True) -> VmOptions:
    """Return the options for `vm_flags` and `model`, which the flags imply if it is None.

    If a flag needs another model, raise LaunchError if `is_strict`, and otherwise return that model's options.
    """
    builder = OptionsBuilder()
    if model:
        builder.scalars["model"] = model
    for flag in vm_flags:
        setting = flag.removeprefix("-XX:")
        if setting.lstrip("+-").partition("=")[0] not in _VM_FLAGS:
            raise LaunchError(
                f"unrecognized VM option {setting!r}; `hotplate dump` takes {', '.join(_VM_FLAGS)}"
            )
        parse_flag(flag, builder)
    if is_strict:
        apply_header_flags(builder)
    return apply_ergonomics(builder.build())


def _parse_compared_options(model: int, vm_flags: list[str]) -> VmOptions:
    """Return the options for one side of a comparison: `model`, with those of `vm_flags` that it has."""
    flags = [flag for flag in vm_flags if _parse_vm_options(model, [flag], is_strict=False).model == model]
    return _parse_vm_options(model, flags)


def _generate_for_options(options: argparse.Namespace, vm_options: VmOptions) -> Interpreter:
    """Return the interpreter for the command's `options` and for `vm_options`."""
    strategies = select_strategies(vm_options)
    vm_options = disable_optimizations(replace(vm_options, jvmti=options.jvmti))
    return generate_interpreter(
        GeneratorOptions(
            rewrite_bytecodes=vm_options.rewrite_bytecodes,
            rewrite_frequent_pairs=vm_options.rewrite_frequent_pairs,
            can_post_field_events=vm_options.jvmti,
            record_origins=options.source or options.html is not None,
            custom_templates=load_templates(options.template, strategies),
            strategies=strategies,
        )
    )


def _print_diff(interpreters: list[Interpreter], options: argparse.Namespace) -> None:
    """Print the two `interpreters` side by side: the codelets in `options.names`, or else all that differ."""
    left, right = ({codelet.name: codelet for codelet in each.code.codelets} for each in interpreters)
    if options.names:
        lookups = [CodeletNames(each) for each in interpreters]
        selected = [name for query in options.names for name in _find_in_any(lookups, query)]
    else:
        selected = [name for name in left | right if codelets_differ(left.get(name), right.get(name))]
    titles = [f"model {each.options.strategies.model}" for each in interpreters]
    width = min(max(shutil.get_terminal_size((_DIFF_WIDTH, 0)).columns, _MIN_DIFF_WIDTH), _MAX_DIFF_WIDTH)
    for name in dict.fromkeys(selected):
        print_rows(format_diff((left.get(name), right.get(name)), titles, Syntax(options.syntax), width))


def _find_in_any(lookups: list[CodeletNames], query: str) -> list[str]:
    """Return the names of the codelets that `query` selects in any of `lookups`. Raise LaunchError if there is none."""
    names: list[str] = []
    errors: list[LaunchError] = []
    for lookup in lookups:
        try:
            names += (codelet.name for codelet in lookup.find_codelets(query))
        except LaunchError as error:
            errors.append(error)
    if not names:
        raise errors[0]
    return names


def _format_codelet_table(codelets: list[Codelet], names: CodeletNames) -> Iterator[Row]:
    width = max(len(names.get_short_name(codelet)) for codelet in codelets)
    yield [Span(Role.HEADING, f"opcode    {'name':{width}}  bytes  description")]
    for codelet in codelets:
        opcode = "" if codelet.number is None else f"{codelet.number:3} {codelet.number:#04x}"
        yield [
            Span(Role.PLAIN, f"{opcode:10}"),
            Span(Role.LABEL, f"{names.get_short_name(codelet):{width}}"),
            Span(Role.PLAIN, f"  {len(codelet.code):5}  {codelet.description}"),
        ]

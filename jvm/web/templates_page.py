"""`hotplate dump --html`: each codelet beside the Python that generated it."""

from __future__ import annotations

import ast
import keyword
import linecache
import re
import textwrap
from collections.abc import Sequence
from functools import cache

from asm.codelet import Codelet, Origin
from asm.listing import list_codelet
from asm.listing_source import shorten_path
from asm.listing_text import Role, Row, Span, render_listing
from asm.syntax import Syntax
from jvm.inspect.codelet_names import CodeletNames
from jvm.inspect.interpreter_listing import ListingOptions
from jvm.web.document import THEME_BUTTON, build_page, serialize_row
from templates import template_table
from templates.interpreter import Interpreter

_TOKEN = re.compile(
    rf'(?P<COMMENT>#.*|""".*)|(?P<ANNOTATION>"[^"]*")|(?P<PHASE>\b(?:{"|".join(keyword.kwlist)})\b)'
)

_BODY = f"""\
<header>
  <h1><!-- title --></h1>
  <label>Syntax <select id="syntax">
    <option value="att">AT&amp;T: destination last, as HotSpot lists it</option>
    <option value="intel">Intel: destination first, as in the Python</option>
  </select></label>
  {THEME_BUTTON}
</header>
<nav aria-label="Codelets">
  <input id="search" type="search" placeholder="Name, opcode, text" aria-label="Search" autocomplete="off">
  <p><span id="count" role="status"></span><br><kbd>/</kbd> searches, <kbd>&uarr;</kbd> <kbd>&darr;</kbd> choose</p>
  <div id="list" tabindex="-1"></div>
</nav>
<main>
  <div id="summary"></div>
  <section aria-label="Python"><h3>Python, run once when the VM starts</h3><div id="python"></div></section>
  <section aria-label="Machine code"><h3>The x86-64 that it generates</h3><div id="code" tabindex="0"></div></section>
</main>
<footer>
  Point at an instruction or a marked line of Python, or <kbd>Tab</kbd> to one, to see its counterpart.<br>
  <code>rax</code>, <code>xmm0</code>: cached top of stack (itos: an int is there; vtos: nothing is) &middot;
  <code>r13</code>: bytecode pointer &middot; <code>r14</code>: local 0 &middot; <code>r15</code>: thread &middot;
  <code>rsp</code>: operand stack &middot; <code>rbp</code>: frame
</footer>"""


def format_templates_page(
    interpreter: Interpreter, codelets: Sequence[Codelet], options: ListingOptions
) -> str:
    """Return the page for `codelets`. `interpreter` must have been generated with origins recorded."""
    data = _PageData(interpreter, options)
    bytecodes_first = sorted(codelets, key=lambda codelet: codelet.number is None)
    entries = [data.serialize_codelet(codelet) for codelet in bytecodes_first]
    content = {"syntax": options.syntax, "codelets": entries, "functions": data.functions}
    title = f"Hotplate's interpreter, model {interpreter.options.strategies.model}"
    return build_page(title, _BODY.replace("<!-- title -->", title), "templates", content)


class _PageData:
    def __init__(self, interpreter: Interpreter, options: ListingOptions) -> None:
        self._interpreter, self._options = interpreter, options
        self._names = CodeletNames(interpreter)
        self._function_indexes: dict[tuple[str, int], int] = {}  # by file and first line
        self._find_function_spans = cache(_find_function_spans)
        self.functions: list[dict[str, object]] = []

    def serialize_codelet(self, codelet: Codelet) -> dict[str, object]:
        listings = {syntax: list_codelet(codelet, syntax) for syntax in Syntax}
        lines = listings[Syntax.ATT]
        targets = (line.target and self._interpreter.code.codelet_at(line.target) for line in lines)
        entry: dict[str, object] = {
            "name": self._names.get_short_name(codelet),
            "title": codelet.name,
            "opcode": codelet.number,
            "description": codelet.description,
            "facts": [f"{len(lines)} instructions in all", f"{len(codelet.code)} bytes"],
            "origins": [self._serialize_origins(line.origins) for line in lines],
            "targets": [
                each and each is not codelet and self._names.get_short_name(each) for each in targets
            ],
            "rows": {
                syntax: [
                    serialize_row(row) for row in render_listing(listing, show_bytes=self._options.show_bytes)
                ]
                for syntax, listing in listings.items()
            },
        }
        if codelet.number is not None:
            op, custom_templates = (
                self._interpreter.get_op(codelet.number),
                self._interpreter.options.custom_templates,
            )
            entry["effect"] = " ".join([*op.pops, "→", *op.pushes]) if op.pops or op.pushes else ""
            entry["isOwn"] = op in custom_templates.table
        return entry

    def _serialize_origins(self, origins: tuple[Origin, ...]) -> list[tuple[int, int]]:
        """Return a function index and a line for each of `origins`, outermost first."""
        shown_origins = (each for each in origins if each.file != template_table.__file__)
        return [(self._get_function_index(origin), origin.line) for origin in shown_origins]

    def _get_function_index(self, origin: Origin) -> int:
        enclosing_spans = (
            span for span in self._find_function_spans(origin.file) if span[0] <= origin.line <= span[1]
        )
        first, last = max(enclosing_spans, default=(origin.line, origin.line))
        if (origin.file, first) not in self._function_indexes:
            self._function_indexes[origin.file, first] = len(self.functions)
            source = textwrap.dedent("".join(linecache.getlines(origin.file)[first - 1 : last]))
            rows = [serialize_row(_highlight_line(line)) for line in source.rstrip("\n").split("\n")]
            self.functions.append(
                {"name": origin.function, "path": shorten_path(origin.file), "first": first, "rows": rows}
            )
        return self._function_indexes[origin.file, first]


def _find_function_spans(file: str) -> list[tuple[int, int]]:
    """Return the first and last line of each function in `file`, including its decorators."""
    nodes = ast.walk(ast.parse("".join(linecache.getlines(file))))
    return [
        (min([node.lineno, *(each.lineno for each in node.decorator_list)]), node.end_lineno or node.lineno)
        for node in nodes
        if isinstance(node, ast.FunctionDef)
    ]


def _highlight_line(line: str) -> Row:
    row, end = [], 0
    for token in _TOKEN.finditer(line):
        row += [Span(Role.PLAIN, line[end : token.start()]), Span(Role[str(token.lastgroup)], token[0])]
        end = token.end()
    return [*row, Span(Role.PLAIN, line[end:])]

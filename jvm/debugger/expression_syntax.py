"""Parse an expression into a tree, by Java's precedence. Names are resolved only when the tree is evaluated."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from jvm.debugger.errors import DebuggerError
from jvm.debugger.literals import NUMBER_PATTERN, QUOTED_PATTERN, parse_literal
from jvm.debugger.values import PRIMITIVE_DESCRIPTORS, Value


class Member(NamedTuple):
    name: str


class Index(NamedTuple):
    subscript: Node


class MethodCall(NamedTuple):
    name: str
    arguments: tuple[Node, ...]


class AtAddress(NamedTuple):
    """The address in `Account@0x4400cf2b8`."""

    address: Node


class Name(NamedTuple):
    """A word and its selectors. Only evaluation can tell how many of those belong to a qualified name."""

    word: str
    selectors: tuple[Selector, ...]


class Selection(NamedTuple):
    target: Node
    selectors: tuple[Selector, ...]


class NumberedSlot(NamedTuple):
    kind: str  # local or operand
    number: str


class Unary(NamedTuple):
    symbol: str
    operand: Node


class Binary(NamedTuple):
    symbol: str
    left: Node
    right: Node


class Conditional(NamedTuple):
    condition: Node
    if_true: Node
    if_false: Node


class Cast(NamedTuple):
    type_name: str
    operand: Node


class InstanceOf(NamedTuple):
    operand: Node
    type_name: str


type Selector = Member | Index | MethodCall | AtAddress
type Node = Value | Name | Selection | NumberedSlot | Unary | Binary | Conditional | Cast | InstanceOf

_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< <= > >= instanceof", "<< >> >>>", "+ -", "* / %")
_PRECEDENCES = {symbol: level for level, symbols in enumerate(_LEVELS, 1) for symbol in symbols.split()}
_WORD = re.compile(
    r"(?![0-9])(?:[\w$]|\\u[0-9a-f]{4})+(?:/0x[0-9a-f]{16})?"
)  # a hidden class ends in its address
_INTERNAL_NAME = re.compile(r"[a-z]\w*(?:/(?![0-9])[\w$]+)+")
_TOKEN = re.compile(
    rf"(?s){QUOTED_PATTERN}|{NUMBER_PATTERN}|{_WORD.pattern}|::|&&|\|\||>>>|>>|<<|[=!<>]=|\+\+|--|->|\S"
)
_CAST_TYPE = re.compile(r"(?![0-9])([\w$./]+)(?:<[\w$.,?<>\[\]]*>)?((?:\[\])*)")
_MAX_TOKEN_COUNT = 200
_NO_SIDE_EFFECTS = "an expression cannot change a variable; `set var` does that, and == compares"
_UNSUPPORTED_TOKENS = dict.fromkeys(("=", "++", "--"), _NO_SIDE_EFFECTS) | {
    "new": "evaluation allocates nothing, so it has no `new`",
    "->": "evaluation runs no Java code, so it has no lambdas",
}


def parse_expression(text: str, is_class_name: Callable[[str], bool]) -> Node:
    """Parse `text`, or raise DebuggerError. `is_class_name` tells `java/lang/String` from a division."""
    tokens = list(_iterate_tokens(text, is_class_name))
    if len(tokens) > _MAX_TOKEN_COUNT:
        raise DebuggerError(f"an expression can have at most {_MAX_TOKEN_COUNT} parts")
    if unsupported := next((token for token in tokens if token in _UNSUPPORTED_TOKENS), None):
        raise DebuggerError(_UNSUPPORTED_TOKENS[unsupported])
    return _Parser(tokens).parse()


def _iterate_tokens(text: str, is_class_name: Callable[[str], bool]) -> Iterator[str]:
    position = token_count = 0
    while token_count <= _MAX_TOKEN_COUNT and (match := _TOKEN.search(text, position)):
        if (name := _INTERNAL_NAME.match(text, match.start())) and is_class_name(name[0]):
            match = name
        yield match[0]
        position, token_count = match.end(), token_count + 1


class _Parser:
    def __init__(self, tokens: list[str]) -> None:
        self._tokens = tokens[::-1]

    def parse(self) -> Node:
        node = self._parse_conditional()
        if self._tokens:
            raise DebuggerError(f"did not expect {self._peek()!r}; `help print` shows the forms")
        return node

    def _peek(self, distance: int = 0) -> str:
        return self._tokens[-1 - distance] if distance < len(self._tokens) else ""

    def _accept(self, *tokens: str) -> bool:
        """Consume `tokens` if they all come next."""
        if is_match := all(self._peek(distance) == token for distance, token in enumerate(tokens)):
            del self._tokens[-len(tokens) :]
        return is_match

    def _expect(self, token: str) -> None:
        if not self._accept(token):
            raise DebuggerError(f"a {token} is missing")

    def _next_token(self) -> str:
        if not self._tokens:
            raise DebuggerError("a name or a number is missing; `help print` shows the forms")
        return self._tokens.pop()

    def _parse_conditional(self) -> Node:
        condition = self._parse_binary(1)
        if not self._accept("?"):
            return condition
        if_true = self._parse_conditional()
        self._expect(":")
        return Conditional(condition, if_true, self._parse_conditional())

    def _parse_binary(self, min_precedence: int) -> Node:
        node = self._parse_unary()
        while (precedence := _PRECEDENCES.get(self._peek(), 0)) >= min_precedence:
            if (symbol := self._next_token()) == "instanceof":
                node = InstanceOf(node, self._parse_type())
            else:
                node = Binary(symbol, node, self._parse_binary(precedence + 1))
        return node

    def _parse_type(self) -> str:
        name = self._next_token()
        while self._accept("."):
            name += f".{self._next_token()}"
        self._accept("<", "?", ">")
        while self._accept("[", "]"):
            name += "[]"
        return name

    def _parse_unary(self) -> Node:
        if self._peek() in ("-", "+", "!", "~"):
            symbol = self._next_token()
            if symbol == "-" and re.match("[0-9]", self._peek()):
                literal = parse_literal(self._next_token(), is_negated=True)
                assert literal
                return Unary(symbol, literal)
            return Unary(symbol, self._parse_unary())
        if type_name := self._accept_cast():
            return Cast(type_name, self._parse_unary())
        node = self._parse_primary()
        selectors = tuple(self._parse_selectors())
        if isinstance(node, str):
            return Name(node, selectors)
        return Selection(node, selectors) if selectors else node

    def _accept_cast(self) -> str:
        """Consume `(Type)` and return the type's name. As in Java, only a primitive cast can precede a sign."""
        remaining_tokens = self._tokens[::-1]
        if self._peek() != "(" or ")" not in remaining_tokens:
            return ""
        end = remaining_tokens.index(")")
        if "instanceof" in remaining_tokens[:end] or not (
            match := _CAST_TYPE.fullmatch("".join(remaining_tokens[1:end]))
        ):
            return ""
        name, next_token = match[1] + match[2], self._peek(end + 1)
        precedes_operand = re.match(r"""[\w$("'~\\]|!$""", next_token) and next_token != "instanceof"
        if precedes_operand or name in PRIMITIVE_DESCRIPTORS:
            self._accept(*remaining_tokens[: end + 1])
            return name
        return ""

    def _parse_primary(self) -> Node | str:
        """Return the next operand without its selectors. A name is returned as its first word."""
        token = self._next_token()
        if token == "(":
            node = self._parse_conditional()
            self._expect(")")
            return node
        if literal := parse_literal(token):
            return literal
        if token == "%":
            return token + self._next_token()
        if not _WORD.match(token):
            raise DebuggerError(f"did not expect {token!r}; `help print` shows the forms")
        if token in ("local", "operand") and self._peek().isdecimal():
            return NumberedSlot(token, self._next_token())
        if token == "sizeof" and self._accept("("):
            layout_name = self._next_token()
            self._expect(")")
            return Name("$sizeof", (Member(layout_name),))
        if self._peek() == "(":
            raise DebuggerError(f"cannot call {token}(), because evaluation runs no Java code")
        return token

    def _parse_selectors(self) -> Iterator[Selector]:
        while True:
            if self._accept(".") or self._accept("::"):
                name = self._next_token()
                yield MethodCall(name, tuple(self._parse_arguments())) if self._accept("(") else Member(name)
            elif self._accept("["):
                yield Index(self._parse_conditional())
                self._expect("]")
            elif self._accept("@"):
                if not (address := parse_literal(self._next_token())):
                    raise DebuggerError("an address is missing after @")
                yield AtAddress(address)
            else:
                return

    def _parse_arguments(self) -> Iterator[Node]:
        if self._accept(")"):
            return
        yield self._parse_conditional()
        while self._accept(","):
            yield self._parse_conditional()
        self._expect(")")

"""Check names and descriptors (JVMS 4.2 and 4.3)."""

from __future__ import annotations

import re
import unicodedata
from functools import cache, lru_cache

from jvm.classfile.descriptors import MAX_DIMENSIONS
from jvm.classfile.parser import FormatErrorTemplate
from jvm.throwables import ClassFormatError

_IDENTIFIER_STARTS = {"Lu", "Ll", "Lt", "Lm", "Lo", "Nl", "Sc", "Pc"}  # Unicode's categories
_IDENTIFIER_PARTS = {"Nd", "Mc", "Mn", "Cf", "Cc"}


def create_signature_error(kind: str, name: str, descriptor: str) -> FormatErrorTemplate:
    """Return the error for the member `name`, of `kind` "field" or "method", that has an illegal `descriptor`."""
    return FormatErrorTemplate(f'{kind.title()} "{name}" in class', f' has illegal signature "{descriptor}"')


class Grammar:
    """The syntax of names and descriptors, given a regular expression for each kind of name.

    Each check raises ClassFormatError.
    """

    _reports_class_names = True

    def __init__(self, class_name_pattern: str, field_name_pattern: str, method_name_pattern: str) -> None:
        field_type = rf"\[{{0,{MAX_DIMENSIONS}}}+(?:[BCDFIJSZ]|L{class_name_pattern};)"
        self._patterns = {
            kind: re.compile(pattern).fullmatch
            for kind, pattern in (
                ("class name", rf"(?=\[){field_type}|{class_name_pattern}(?<!/)"),
                ("field name", field_name_pattern),
                ("method name", rf"<init>|<clinit>|{method_name_pattern}"),
                ("field signature", field_type),
                ("method signature", rf"\((?:{field_type})*+\)(?:V|{field_type})"),
            )
        }
        self._is_legal = lru_cache(maxsize=1 << 14)(self._match)  # most names occur many times

    def check_class_name(self, name: str) -> None:
        if not self._is_legal("class name", name):
            if name.startswith("["):
                self._check_types(name)
            raise ClassFormatError(f'Illegal class name "{name}"')

    def check_member(self, kind: str, name: str, descriptor: str) -> None:
        """Check the `name` and `descriptor` of a member whose `kind` is "field" or "method"."""
        if not self._is_legal(f"{kind} name", name):
            raise FormatErrorTemplate(f'Illegal {kind} name "{name}" in class')
        self.check_descriptor(kind, name, descriptor)

    def check_descriptor(self, kind: str, name: str, descriptor: str) -> None:
        if not self._is_legal(f"{kind} signature", descriptor):
            self._check_types(descriptor)
            raise create_signature_error(kind, name, descriptor)

    def check_field_name(self, name: str) -> None:
        self.check_member("field", name, "I")

    def _check_types(self, descriptor: str) -> None:
        """Raise ClassFormatError if the illegal `descriptor` has an error for which HotSpot has a specific message."""
        if "[" * (MAX_DIMENSIONS + 1) in descriptor:
            raise ClassFormatError(f"Array type descriptor has more than {MAX_DIMENSIONS} dimensions")
        for name in re.findall(r"L([^;]*);", descriptor) if self._reports_class_names else ():
            if name.startswith("[") or not self._is_legal("class name", name):
                raise ClassFormatError("Class name is empty or contains illegal character in descriptor")

    def _match(self, kind: str, text: str) -> bool:
        return bool(self._patterns[kind](self._normalize_text(text)))

    def _normalize_text(self, text: str) -> str:
        return text


class IdentifierGrammar(Grammar):
    """The grammar before class file version 49, in which a name must be a Java identifier."""

    _reports_class_names = False

    def __init__(self) -> None:
        identifier = r"(?!\d)[\w$]++"
        super().__init__(r"(?!\d)(?:[\w$]|/(?!/))++", identifier, identifier)

    def _normalize_text(self, text: str) -> str:
        return text if text.isascii() and "\0" not in text else "".join(map(_get_ascii_equivalent, text))


def _get_ascii_equivalent(character: str) -> str:
    """Return an ASCII character that is legal at the same positions of an identifier as `character`."""
    if "\0" < character < "\x80":
        return character
    category = unicodedata.category(character)
    return "a" if category in _IDENTIFIER_STARTS else "0" if category in _IDENTIFIER_PARTS else "?"


@cache
def get_grammar(*, identifiers_only: bool) -> Grammar:
    if identifiers_only:
        return IdentifierGrammar()
    unqualified = r"[^.;\[/]++"
    return Grammar(rf"{unqualified}(?:/{unqualified})*+", unqualified, r"[^.;\[/<>]++")

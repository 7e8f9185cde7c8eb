"""Convert descriptors and generic signatures (JVMS 4.7.9.1) to Java source notation."""

from __future__ import annotations

import re
from typing import NamedTuple

from jvm.inspect.classfile.cursor import MAX_NESTING
from jvm.throwables import ClassFormatError, JavaError
from templates.kinds import KIND_OF

_NAME = re.compile(r"[^.;\[/<>:]+")
_MAX_DIMENSIONS = 255
_WILDCARDS = {"+": "? extends ", "-": "? super "}


class MethodTypes(NamedTuple):
    type_parameters: str
    parameters: list[str]
    result: str
    exceptions: list[str]


class SignatureReader:
    """A parser for the whole of `text`. Its methods raise ClassFormatError, with the message that javap prints."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._position = self._depth = 0
        self._kind = "type"  # of the signature, for error messages

    def parse_class_signature(self) -> tuple[str, list[str]]:
        """Return the type parameters, and the superclass followed by the interfaces."""
        self._kind = "class"
        type_parameters, supertypes = self._parse_type_parameters(), [self._parse_class_type()]
        while self._position < len(self._text):
            supertypes.append(self._parse_class_type())
        return type_parameters, supertypes

    def parse_method_signature(self) -> MethodTypes:
        self._kind = "method"
        type_parameters, parameters, exceptions = self._parse_type_parameters(), [], []
        self._expect("(")
        while not self._accept(")"):
            parameters.append(self._parse_any_type())
        result = self._parse_any_type()
        while self._position < len(self._text):
            self._expect("^")
            start = self._position
            exceptions.append(self._parse_reference_type())
            if self._text[start] == "[":
                raise self._create_error(
                    f"Not a valid throwable signature {self._text[start : self._position]} in"
                )
        return MethodTypes(type_parameters, parameters, result, exceptions)

    def parse_type(self) -> str:
        type_name = self._parse_any_type()
        if self._position < len(self._text):
            raise self._create_error("Not a valid type signature")
        return type_name

    def _parse_any_type(self) -> str:
        primitive = self._accept("ZCFDBSIJV")
        return KIND_OF[primitive].name if primitive else self._parse_reference_type()

    def _parse_reference_type(self) -> str:
        match self._peek():
            case "L":
                return self._parse_class_type()
            case "T":
                self._expect("T")
                name = self._parse_name()
                self._expect(";")
                return name
            case "[":
                dimension_count = 0
                while self._accept("["):
                    dimension_count += 1
                element = self._parse_any_type()
                if dimension_count > _MAX_DIMENSIONS:
                    raise ClassFormatError("illegal array depth value")
                return element + "[]" * dimension_count
        raise self._create_syntax_error("a type signature")

    def _parse_class_type(self) -> str:
        self._expect("L")
        parts = [self._parse_name()]
        while self._accept("/"):
            parts.append(self._parse_name())
        parts[-1] += self._parse_type_arguments()
        while self._accept("."):
            parts.append(self._parse_name() + self._parse_type_arguments())
        if not self._accept(";"):
            raise self._create_syntax_error(". or ;")
        return ".".join(parts)

    def _parse_type_arguments(self) -> str:
        if not self._accept("<"):
            return ""
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise self._create_error(f"Type arguments nest more than {MAX_NESTING} deep")
        arguments: list[str] = []
        while not (arguments and self._accept(">")):
            arguments.append(
                "?"
                if self._accept("*")
                else _WILDCARDS.get(self._accept("+-"), "") + self._parse_reference_type()
            )
        self._depth -= 1
        return f"<{', '.join(arguments)}>"

    def _parse_type_parameters(self) -> str:
        if not self._accept("<"):
            return ""
        parameters: list[str] = []
        while not (parameters and self._accept(">")):
            name = self._parse_name()
            self._expect(":")
            bounds = (
                [] if self._peek() == ":" else [self._parse_reference_type()]
            )  # the class bound is optional
            while self._accept(":"):
                bounds.append(self._parse_reference_type())
            parameters.append(f"{name} extends {' & '.join(bounds)}")
        return f"<{', '.join(parameters)}>"

    def _parse_name(self) -> str:
        if not (match := _NAME.match(self._text, self._position)):
            raise self._create_syntax_error("an identifier")
        self._position = match.end()
        return match[0]

    def _peek(self) -> str:
        if self._position == len(self._text):
            raise self._create_error(f"Not a valid {self._kind} signature")
        return self._text[self._position]

    def _accept(self, characters: str) -> str:
        """Consume and return the next character if it is one of `characters`. Otherwise return ""."""
        character = self._text[self._position : self._position + 1]
        if not character or character not in characters:
            return ""
        self._position += 1
        return character

    def _expect(self, character: str) -> None:
        if not self._accept(character):
            raise self._create_syntax_error(character)

    def _create_syntax_error(self, expected: str) -> JavaError:
        character = self._text[self._position : self._position + 1]
        actual = f"character {character}" if character else "end of signature"
        return self._create_error(f"Unexpected {actual} at position {self._position}, expected {expected}")

    def _create_error(self, message: str) -> JavaError:
        return ClassFormatError(f"{message}: {self._text}")

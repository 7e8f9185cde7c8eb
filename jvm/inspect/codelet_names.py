"""Look up codelets by the names that a user types."""

from __future__ import annotations

import re
from difflib import get_close_matches
from fnmatch import fnmatchcase

from asm.codelet import Codelet
from jvm.errors import LaunchError
from templates.interpreter import Interpreter

_NUMBER = re.compile(r"0x[0-9a-f]{1,16}|[0-9]{1,20}")
_ENTRY_KIND = re.compile(r"\((?:kind = )?(\w+)\)$")  # as in "method entry point (kind = zerolocals)"
_LIST_HINT = "`hotplate dump --list` shows all names"


class CodeletNames:
    """An index of the codelets of `interpreter` by name, entry symbol and entry kind."""

    def __init__(self, interpreter: Interpreter) -> None:
        self._code = code = interpreter.code
        named_codelets: list[tuple[str, Codelet]] = []
        for symbol, address in interpreter.entries.items():
            if codelet := code.codelet_at(address):
                named_codelets += (symbol, codelet), (symbol.rpartition("::")[2], codelet)
        named_codelets += [(_get_entry_kind(codelet), codelet) for codelet in code.codelets]
        named_codelets += [(codelet.name, codelet) for codelet in code.codelets]
        # A later entry overrides an earlier one, so `nop` and `NEWARRAY` select the bytecodes.
        # An exact match, such as `newArray`, takes precedence over a case-insensitive one.
        self._by_name = dict(named_codelets)
        self._name_by_key = {_normalize_name(name): name for name, _ in named_codelets}

    def get_short_name(self, codelet: Codelet) -> str:
        """Return the entry kind of `codelet` if that selects it, and otherwise its full name."""
        kind = _get_entry_kind(codelet)
        return kind if self._by_name[kind] is codelet else codelet.name

    def find_codelets(self, query: str) -> list[Codelet]:
        """Return the codelets that match `query`: a name, an opcode, an address or a glob.

        Raise LaunchError if there is none.
        """
        key = _normalize_name(query)
        if key in self._name_by_key:
            return [self._by_name.get(query) or self._by_name[self._name_by_key[key]]]
        if _NUMBER.fullmatch(key):
            return [self._find_by_number(int(key, 16 if key.startswith("0x") else 10))]
        if any(character in key for character in "*?["):
            if matches := [codelet for codelet in self._code.codelets if _matches_glob(codelet, key)]:
                return matches
            raise LaunchError(f"no codelet matches {query!r}; {_LIST_HINT}")
        close_matches = get_close_matches(key, self._name_by_key, n=1)
        hint = f"did you mean {self._name_by_key[close_matches[0]]!r}?" if close_matches else _LIST_HINT
        raise LaunchError(f"no codelet is called {query!r}; {hint}")

    def _find_by_number(self, number: int) -> Codelet:
        code = self._code
        if number > 0xFF:
            if codelet := code.codelet_at(number):
                return codelet
            raise LaunchError(
                f"{number} ({number:#x}) is neither an opcode nor an address in a codelet; {_LIST_HINT}"
            )
        if codelet := next((candidate for candidate in code.codelets if candidate.number == number), None):
            return codelet
        raise LaunchError(f"opcode {number} ({number:#x}) has no template; {_LIST_HINT}")


def _get_entry_kind(codelet: Codelet) -> str:
    match = _ENTRY_KIND.search(codelet.name)
    return match[1] if match else codelet.name


def _matches_glob(codelet: Codelet, pattern: str) -> bool:
    return fnmatchcase(_normalize_name(codelet.name), pattern) or fnmatchcase(
        _normalize_name(_get_entry_kind(codelet)), pattern
    )


def _normalize_name(name: str) -> str:
    """Return `name` in lowercase, with underscores for spaces, which would need quoting in a shell."""
    return name.lower().replace(" ", "_")

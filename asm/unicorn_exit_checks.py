"""Disable Unicorn's checks for a pending emu_stop: one call in each block, and one after each load and store.

Guest code stops by executing hlt, so the checks only cost time. Unicorn has no API to disable them. This module
patches two fields of one engine, and reads their offsets from the machine code that accesses them. With a build
of Unicorn whose code differs, the checks stay enabled.
"""

import ctypes
import re
import sys
from ctypes import POINTER, c_bool, c_char_p, c_int, c_uint, c_void_p

from unicorn.unicorn_py3.unicorn import Uc, uclib

from asm.sigaction import get_function_address

_TCG_CALL_NO_SIDE_EFFECTS = 4

# For each field: a function that accesses it, and a pattern for the instructions that do.
# mov rsi, [rdi + uc]; cmp byte [rsi + no_exit_request], 0
_NO_EXIT_REQUEST = "check_exit_request_x86_64", rb"\x48\x8b\xb7....\x80\xbe(....)\x00"
# mov r14, [rdx + uc]; movq xmm0, [rcx]; mov rbp, [r14 + tcg_ctx]
_TCG_CTX = "translator_loop_x86_64", rb"\x4c\x8b\xb2....\xf3\x0f\x7e\x01\x49\x8b\xae(....)"
# mov rdi, [rdi + helper_table]; call g_hash_table_lookup; mov esi, 2; mov rdi, r14; mov ebx, [rax + flags]
_HELPER_TABLE = "tcg_gen_callN_x86_64", rb"\x48\x8b\xbf(....)\xe8....\xbe\x02\0\0\0\x4c\x89\xf7\x8b\x58\x10"


class _TCGHelperInfo(ctypes.Structure):
    _fields_ = (("func", c_void_p), ("name", c_char_p), ("flags", c_uint), ("sizemask", c_uint))


class _GHashNode(ctypes.Structure):
    _fields_ = (("key", c_void_p), ("value", POINTER(_TCGHelperInfo)), ("key_hash", c_uint))


class _GHashTable(ctypes.Structure):
    _fields_ = (("size", c_int), ("counts", c_int * 4), ("nodes", c_void_p))


class ExitChecks:
    """Disables the checks in all code that `unicorn` translates later. It must outlive the engine's last run."""

    def __init__(self, unicorn: Uc) -> None:
        engine = unicorn._uch.value or 0
        if offset := _find_field_offset(*_NO_EXIT_REQUEST):  # covers the loads and stores
            c_bool.from_address(engine + offset).value = True

        # The translator drops a call that has neither a result nor side effects. Its helper table has a flag for that.
        self._helper = _TCGHelperInfo()
        if node := _find_helper(engine, _find_function_address("helper_check_exit_request_x86_64")):
            self._helper = _TCGHelperInfo.from_buffer_copy(node.value.contents)  # the original is read-only
            self._helper.flags |= _TCG_CALL_NO_SIDE_EFFECTS
            node.value = ctypes.pointer(self._helper)

    @property
    def has_block_checks(self) -> bool:
        """Whether the check in each block is enabled."""
        return not self._helper.flags & _TCG_CALL_NO_SIDE_EFFECTS

    def enable_block_checks(self) -> None:
        """Enable the check in each block again, so that emu_stop from another thread takes effect."""
        self._helper.flags &= ~_TCG_CALL_NO_SIDE_EFFECTS


def _find_helper(engine: int, function: int) -> _GHashNode | None:
    """Return the node for the helper at address `function` in the translator's table, or None for another build."""
    tcg_ctx, helper_table = _find_field_offset(*_TCG_CTX), _find_field_offset(*_HELPER_TABLE)
    if not (tcg_ctx and helper_table and function):
        return None
    table = _GHashTable.from_address(_read_pointer(_read_pointer(engine + tcg_ctx) + helper_table))
    nodes = ctypes.string_at(table.nodes, table.size * ctypes.sizeof(_GHashNode))
    return _GHashNode.from_address(table.nodes + nodes.index(bytes(c_void_p(function))))


def _find_field_offset(function: str, pattern: bytes) -> int:
    """Return the field offset that `pattern` captures at the start of `function`, or 0."""
    address = _find_function_address(function)
    match = address and re.search(pattern, ctypes.string_at(address, 64), re.DOTALL)
    return int.from_bytes(match[1], "little") if match else 0


def _find_function_address(function: str) -> int:
    """Return the address of `function` in Unicorn, or 0. The patterns and structures are those of its Linux build."""
    is_known = sys.platform == "linux" and hasattr(uclib, function)
    return get_function_address(getattr(uclib, function)) if is_known else 0


def _read_pointer(address: int) -> int:
    return c_void_p.from_address(address).value or 0

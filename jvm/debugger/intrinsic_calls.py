"""Find the intrinsics that hide a method from a breakpoint: its own, and those of the methods that would call it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, cached_property, lru_cache

from jvm.classfile.instructions import Instruction
from jvm.classfile.parser import ClassFile, MemberInfo
from jvm.debugger.names import NameResolver
from jvm.inspect.classfile.code import decode_valid_prefix
from jvm.linking.intrinsics import REPLACED_METHODS
from templates.bytecodes import Op

QualifiedKey = tuple[str, str, str]  # class, name and descriptor
Member = tuple[ClassFile, MemberInfo]

_DIRECT_CALLS = (Op.INVOKESTATIC, Op.INVOKESPECIAL, Op.INVOKEVIRTUAL)
# Math.fma's bytecodes reach much of the library through BigDecimal. HotSpot's interpreter does not run them either.
_WITHOUT_CALLEES = ("fmaD", "fmaF")


@lru_cache(maxsize=256)
def decode_method(file: ClassFile, method: MemberInfo) -> dict[int, Instruction]:
    """Return the instructions of `method` by bci, as `file` has them."""
    code = file.get_code(method)
    return decode_valid_prefix(code.bytecodes) if code else {}


class IntrinsicCalls:
    def __init__(self, names: NameResolver) -> None:
        self._find_class = cache(names.find_exact_class)
        self._list_callees = cache(lambda key: list(self._decode_callees(key)))

    def find_hiding_intrinsics(self, has_site: Callable[[ClassFile, MemberInfo], bool]) -> set[QualifiedKey]:
        """Return the intrinsics that run instead of a method for which `has_site` is true."""
        return {
            key for key, members in self._replaced_methods.items() if any(has_site(*each) for each in members)
        }

    @cached_property
    def _replaced_methods(self) -> dict[QualifiedKey, list[Member]]:
        """For each intrinsic, the methods that would run without it."""
        replaced = {}
        for root, intrinsic in REPLACED_METHODS.items():
            keys = [root]
            for key in () if intrinsic in _WITHOUT_CALLEES else keys:
                keys += [callee for callee in dict.fromkeys(self._list_callees(key)) if callee not in keys]
            replaced[root] = [member for key in keys if (member := self._find_member(key))]
        return replaced

    def _find_member(self, key: QualifiedKey) -> Member | None:
        if not (java_class := self._find_class(key[0])):
            return None
        methods = (each for each in java_class.file.methods if (each.name, each.descriptor) == key[1:])
        return next(((java_class.file, method) for method in methods), None)

    def _decode_callees(self, key: QualifiedKey) -> Iterator[QualifiedKey]:
        """Yield the methods that `key` calls.

        Calls that lead to an athrow are excluded, because an intrinsic leaves every failure to the bytecodes.
        """
        if not (member := self._find_member(key)):
            return
        constants, leads_to_throw = member[0].constants, False
        for instruction in reversed(decode_method(*member).values()):
            if instruction.targets or not instruction.falls_through:
                leads_to_throw = instruction.op is Op.ATHROW
            if instruction.op in _DIRECT_CALLS and not leads_to_throw:
                callee = constants.get_member(instruction.operands[0])
                yield constants.get_class_name(callee.class_index), callee.name, callee.descriptor

"""Verdicts in the application cache: that a class has passed verification, and on which answers that depended."""

from __future__ import annotations

from jvm.classfile.memo import ClassMemo, MemoPart
from jvm.linking.verifier.queries import HierarchyQueries, rename_type
from templates.layouts.metadata import ClassState
lazy from jvm.oops.klass import InstanceKlass

# A hidden class's name ends with its address, so a verdict has this instead. No class has a period in its name.
_HIDDEN_TYPE = "L.;"
_ADDRESS_PREFIX = b"+0x"


def has_valid_verdict(klass: InstanceKlass, memo: ClassMemo, queries: HierarchyQueries) -> bool:
    """Return whether `memo` has a verdict that holds for `klass` by today's `queries`, which can load classes."""
    is_hidden, superclasses, log = memo.results.get(MemoPart.VERDICT, (False, None, ()))
    if is_hidden != klass.is_hidden or superclasses != queries.superclasses:
        return False
    return queries.has_same_answers(rename_type(log, _HIDDEN_TYPE, queries.this_type) if is_hidden else log)


def store_verdict(klass: InstanceKlass, memo: ClassMemo, queries: HierarchyQueries) -> None:
    """Store in `memo` that `klass` has passed with the answers of `queries`, unless more must be repeated."""
    may_be_incomplete = klass.state >= ClassState.LINKED  # the verifier stops if the class gets linked
    may_name_own_address = klass.is_hidden and _ADDRESS_PREFIX in klass.file.data
    if may_be_incomplete or may_name_own_address or any(method.oop_maps for method in klass.methods.values()):
        return
    log = rename_type(queries.log, queries.this_type, _HIDDEN_TYPE) if klass.is_hidden else queries.log
    memo.store(MemoPart.VERDICT, (klass.is_hidden, queries.superclasses, log))

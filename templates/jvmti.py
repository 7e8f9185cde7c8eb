"""JVMTI's field hooks. The field templates have them only in an interpreter that is generated with `--jvmti`.

Each hook tests a global count, and calls the runtime before the access unless that is 0. All operands are on the
stack during the call, where the collector finds them.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate

from asm.operands import Cond, Mem, Reg
from asm.registers import eax, ecx, rax, rcx, rdx, rsi, rsp
from templates.interp_masm import Masm, stack_slot
from templates.kinds import ATOS, DTOS, LTOS, Kind
from templates.layouts.thread import VM_GLOBALS
from templates.linkage import Runtime

type _Hook[**P] = Callable[Concatenate[Masm, P], None]


def _hook[**P](count: Mem, scratch: Reg, name: str = "") -> Callable[[_Hook[P]], _Hook[P]]:
    """Return a decorator for the part of a hook that runs unless `count` is 0. The test clobbers `scratch`.

    The hook is a phase called `name`, or by default like the decorated function.
    """

    def decorate(generate: _Hook[P]) -> _Hook[P]:
        @wraps(generate)
        def generate_hook(a: Masm, /, *arguments: P.args, **keywords: P.kwargs) -> None:
            if a.generation.options.can_post_field_events:
                with a.phase(name or generate.__name__):
                    a.mov(scratch, count)
                    a.test(scratch, scratch)
                    with a.when(Cond.NOT_ZERO):
                        generate(a, *arguments, **keywords)

        return generate_hook

    return decorate


def _get_first_field(entry: Any) -> Mem:
    """Return the operand at the start of the cache `entry`."""
    operand: Mem = getattr(entry, entry.FIELDS[0].name)
    return operand.named("the entry")


@_hook(VM_GLOBALS.field_access_count, eax)
def jvmti_post_field_access(a: Masm, entry: Any, is_static: bool) -> None:
    """Report a getfield or getstatic of the resolved `entry`, and load that again. Has the clobbers of `call_vm`."""
    a.lea(rdx, _get_first_field(entry))
    a.call_vm(Runtime.POST_FIELD_ACCESS, 0 if is_static else stack_slot(0), rdx)
    a.cache_entry()


@_hook(VM_GLOBALS.field_modification_count, eax)
def jvmti_post_field_mod(a: Masm, entry: Any, is_static: bool) -> None:
    """Report a putfield or putstatic of the resolved `entry`, and load that again. Has the clobbers of `call_vm`."""
    a.lea(rsi, _get_first_field(entry))
    if not is_static:  # the object is below the value, which takes one slot or two
        tos_state = a.entries.load_field_type(a, a.entries.load_field(a, entry, is_static))
        assert tos_state is rax
        a.mov(rcx, stack_slot(1))
        for two_slot_state in (LTOS, DTOS):
            a.cmp(eax, two_slot_state)
            a.cmov(Cond.EQUAL, rcx, stack_slot(2))
    a.mov(rdx, rsi)
    a.call_vm(Runtime.POST_FIELD_MODIFICATION, 0 if is_static else rcx, rdx, rsp)
    a.cache_entry()


# HotSpot has this one inline in fast_accessfield, so the phase takes the name of the slow templates' hook.
@_hook(VM_GLOBALS.field_access_count, ecx, "jvmti_post_field_access")
def post_fast_field_access(a: Masm) -> None:
    """Report a fast getfield from the object in rax, which is preserved. Has the other clobbers of `call_vm`."""
    a.lea(rdx, _get_first_field(a.cache_entry()))
    a.push_tos(ATOS)
    a.call_vm(Runtime.POST_FIELD_ACCESS, rax, rdx)
    a.pop_tos(ATOS)


@_hook(VM_GLOBALS.field_modification_count, ecx)
def jvmti_post_fast_field_mod(a: Masm, kind: Kind) -> None:
    """Report a fast putfield of the cached value of `kind`, which is preserved. Has the other clobbers of `call_vm`."""
    a.lea(rdx, _get_first_field(a.cache_entry()))
    a.push_tos(kind.tos)
    a.call_vm(Runtime.POST_FIELD_MODIFICATION, stack_slot(kind.slots), rdx, rsp)
    a.pop_tos(kind.tos)

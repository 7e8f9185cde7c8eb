"""The table of the Python functions that generated code calls with `call_vm`.

Each function receives the three argument registers as integers, and returns the value for rax or None. It must put
an object's address into a handle before anything allocates.
"""

from __future__ import annotations

from collections.abc import Callable

from templates.linkage import BARRIER_CALLS, JVMTI_CALLS, Runtime

type RuntimeCallTable = dict[int, Callable[[int, int, int], int | None]]  # keyed by Runtime

# These receive raw addresses, or run where the frame has no reference map, so no collection may precede them.
NOT_AT_SAFEPOINT = {
    *BARRIER_CALLS,
    *JVMTI_CALLS,
    Runtime.LINK_METHOD,
    Runtime.MEMMOVE,
    Runtime.MONITORENTER,
    Runtime.MONITOREXIT,
    Runtime.REGISTER_FINALIZER,
    Runtime.CREATE_EXCEPTION,
    Runtime.ERROR_EXIT,
    Runtime.CHECK_EVENTS,
}


def create_runtime_call_table(*groups: object) -> RuntimeCallTable:
    """Map each call in Runtime to the one method among `groups` that has its name in lower case."""
    table: RuntimeCallTable = {}
    for call in set(Runtime) - {Runtime.RETURN_TO_VM}:
        name = call.name.lower()
        functions = [getattr(group, name) for group in groups if hasattr(group, name)]
        if functions or call not in BARRIER_CALLS | JVMTI_CALLS:  # only code that calls these needs them
            (table[call],) = functions
    return table

"""The slots of handles decide the collector's order, so they must not depend on the handles of a tool."""

from contextlib import closing
from random import Random
from types import SimpleNamespace

from asm.memory import Memory
from jvm.oops.handles import Handle, HandleTable
from templates.address_map import HANDLES
from templates.strategies import DEFAULT_STRATEGIES


def record_slots(tool_random):
    """Create and drop handles as a program would, and return the table's contents after each step."""
    program_random, live_handles, states = Random(1), [], []
    with closing(Memory()) as memory:
        table = HandleTable(SimpleNamespace(memory=memory, header=DEFAULT_STRATEGIES.header), HANDLES)
        for address in range(8, 4000, 8):
            live_handles.append(Handle(table, address))
            if program_random.random() < 0.45:
                del live_handles[program_random.randrange(len(live_handles))]
            tool_handles = [Handle(table, 1) for _ in range(tool_random.randrange(5) if tool_random else 0)]
            while tool_handles:
                del tool_handles[tool_random.randrange(len(tool_handles))]
            states.append(memory.read(HANDLES.start, table.trim() - HANDLES.start))
    return states


def test_dropped_handles_do_not_change_later_slots():
    assert record_slots(Random(2)) == record_slots(None)

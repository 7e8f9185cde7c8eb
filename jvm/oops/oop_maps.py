"""Reference maps: which of a frame's slots hold live references at a bci.

Bytecode has no types at run time, so the maps are computed from the code, once for each method that a collection
finds on a stack. An operand is a reference if the instruction that pushed it pushes one. A local is live if
an aload can reach it before any store; verification ensures that it then holds a reference on every path.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from heapq import heappop, heappush
from typing import NamedTuple

from jvm.classfile.handler_tree import HandlerTree
from jvm.classfile.instructions import (
    Instruction,
    apply_effect,
    count_slots,
    decode_instructions,
    get_stack_effect,
    is_reference,
)
from jvm.oops.method import Method
from templates.bytecodes import Op
from templates.kinds import OBJECT

_REFERENCE, _VALUE = -1, -2  # any other operand is a return address: a bci
_MAX_STACK = 0xFFFF


class OopMap(NamedTuple):
    locals: tuple[int, ...]
    operands: tuple[int, ...]  # counted from the bottom of the stack


class _Stack:
    """An operand stack as a linked list. Equal stacks are one object, so hashing and comparing take constant time."""

    __slots__ = ("_above", "below", "top")

    def __init__(self, below: _Stack | None = None, top: int = _VALUE) -> None:
        self.below, self.top = below, top
        self._above: dict[int, _Stack] = {}

    def push(self, *operands: int) -> _Stack:
        stack = self
        for operand in operands:
            if operand not in stack._above:
                stack._above[operand] = _Stack(stack, operand)
            stack = stack._above[operand]
        return stack

    def pop(self, count: int = _MAX_STACK) -> tuple[_Stack, tuple[int, ...]]:
        """Return the stack without its top `count` operands, and those operands, the deepest first."""
        stack, operands = self, list[int]()
        while stack.below and len(operands) < count:
            operands.append(stack.top)
            stack = stack.below
        return stack, tuple(reversed(operands))

    def list_operands(self) -> tuple[int, ...]:
        return self.pop()[1]


class _State(NamedTuple):
    """A point in the code. A subroutine has one for each caller, since callers may use a local differently."""

    bci: int  # or ~n for an exception that propagates through node n of the HandlerTree
    stack: _Stack
    returns: tuple[tuple[int, int], ...] = ()  # the locals that hold a return address, and that address


class TooManyStatesError(Exception):
    """A method has more states than `max_states` allows. The verifier rejects such a method."""


class OopMaps:
    def __init__(self, method: Method, max_states: float = float("inf")) -> None:
        """Compute the maps of `method`. Raise TooManyStatesError if it has more than `max_states` states."""
        self._maps: dict[_State, OopMap] = {}
        self._states_at: defaultdict[int, list[_State]] = defaultdict(list)
        self._live: defaultdict[_State, int] = defaultdict(int)  # one bit per local
        self._constants = method.holder.file.constants
        if code := method.code:
            self._handlers = HandlerTree(len(code.bytecodes), [row[:3] for row in code.handlers])
            self._instructions = decode_instructions(code.bytecodes)
            self._find_live_locals(self._find_states(max_states))
        else:
            self._states_at[0].append(_State(0, _Stack()))
        # A native's arguments are its locals, and Object.<init> ends by reading its receiver.
        if not code or (method.is_constructor and method.holder.super is None):
            slot_kinds = [kind for kind in method.argument_kinds for _ in range(kind.slots)]
            for states in self._states_at.values():
                self._live[states[0]] = sum(
                    1 << slot for slot, kind in enumerate(slot_kinds) if kind is OBJECT
                )

    def has_one_map_at(self, bci: int) -> bool:
        """Return whether the map at `bci` is independent of any subroutine's caller."""
        return len(self._states_at[bci]) == 1

    def get_map(self, bci: int, read_slot: Callable[[int], int]) -> OopMap:
        """Return the map at `bci`. `read_slot` reads the return addresses that identify a subroutine's caller."""
        states = self._states_at[bci]
        state = states[0]
        if not self.has_one_map_at(bci):
            state = next(
                candidate
                for candidate in states
                if all(read_slot(slot) == address for slot, address in self._list_return_addresses(candidate))
            )
        if state not in self._maps:
            # A stack map may declare an operand unusable if it is a reference on only some paths.
            live, operands = (
                self._live[state],
                zip(*(candidate.stack.list_operands() for candidate in states), strict=True),
            )
            self._maps[state] = OopMap(
                tuple(index for index, bit in enumerate(reversed(f"{live:b}")) if bit == "1"),
                tuple(index for index, operand in enumerate(operands) if set(operand) == {_REFERENCE}),
            )
        return self._maps[state]

    @staticmethod
    def _list_return_addresses(state: _State) -> list[tuple[int, int]]:
        """Return the slots of `state` that hold return addresses. Operands count -1, -2, ... from the bottom."""
        return [
            *state.returns,
            *((~index, operand) for index, operand in enumerate(state.stack.list_operands()) if operand >= 0),
        ]

    def _find_states(self, max_states: float) -> dict[_State, list[_State]]:
        """Return the predecessors of every reachable state."""
        start = _State(0, _Stack())
        thrown = start.stack.push(_REFERENCE)
        predecessors: dict[_State, list[_State]] = {start: []}
        pending = [start]
        while pending:
            state = pending.pop()
            successors = self._find_exception_targets(state, thrown)
            if state.bci >= 0:
                self._states_at[state.bci].append(state)
                successors += self._find_successors(state)
            max_states -= 1 + (len(successors) + len(state.returns)) // 8  # a costly one counts as several
            if max_states < 0:
                raise TooManyStatesError
            for successor in successors:
                if successor not in predecessors:
                    predecessors[successor] = []
                    pending.append(successor)
                predecessors[successor].append(state)
        return predecessors

    def _find_exception_targets(self, state: _State, thrown: _Stack) -> list[_State]:
        """Return the handlers of the node of `state`, and the next node towards the root that has handlers."""
        nodes = self._handlers.nodes
        node = self._handlers.leaf_at[state.bci] if state.bci >= 0 else ~state.bci >> 1
        while node and node not in nodes:
            node >>= 1
        targets = [*nodes.get(~state.bci, ()), ~node] if node else nodes.get(~state.bci, ())
        return [_State(target, thrown, state.returns) for target in targets]

    def _find_successors(self, state: _State) -> Iterator[_State]:
        instruction, returns = self._instructions[state.bci], state.returns
        targets = (
            (*instruction.targets, instruction.end) if instruction.falls_through else instruction.targets
        )
        if instruction.op is Op.RET:
            targets = tuple(address for slot, address in returns if slot == instruction.operands[0])
            returns = tuple(pair for pair in returns if pair[0] != instruction.operands[0])
        elif stored := _get_stored_locals(instruction):
            returns = tuple(pair for pair in returns if not stored >> pair[0] & 1)
            if state.stack.top >= 0:
                returns = tuple(sorted((*returns, (instruction.operands[0], state.stack.top))))

        def classify_operand(type_: str) -> int:
            return instruction.end if type_ == "R" else _REFERENCE if is_reference(type_) else _VALUE

        below, popped = state.stack.pop(count_slots(get_stack_effect(instruction, self._constants)[0]))
        stack = below.push(*apply_effect(instruction, self._constants, popped, classify_operand))
        return (_State(target, stack, returns) for target in targets)

    def _find_live_locals(self, predecessors: dict[_State, list[_State]]) -> None:
        """Propagate each aload's local backwards to the stores. Each sweep propagates many locals at once."""
        live, instructions = self._live, self._instructions
        states = list(reversed(predecessors))
        rank_of = {state: rank for rank, state in enumerate(states)}
        for state in states:
            if state.bci >= 0 and instructions[state.bci].op is Op.ALOAD:
                live[state] = 1 << instructions[state.bci].operands[0]
        pending, is_pending = [(0, rank_of[state]) for state in live], set(live)
        while pending:
            sweep, rank = heappop(pending)
            is_pending.remove(state := states[rank])
            for predecessor in predecessors[state]:
                live_after = live[state]
                is_by_exception = state.bci < 0 or predecessor.bci < 0
                if not is_by_exception and (stored := _get_stored_locals(instructions[predecessor.bci])):
                    live_after &= ~stored
                if live_after & ~live[predecessor]:
                    # Reuse the int object where possible, because the masks can be large.
                    live[predecessor] = live[predecessor] | live_after if live[predecessor] else live_after
                    if predecessor not in is_pending:
                        is_pending.add(predecessor)
                        heappush(pending, (sweep + (rank_of[predecessor] <= rank), rank_of[predecessor]))


def _get_stored_locals(instruction: Instruction) -> int:
    """Return a bit mask of the locals that `instruction` overwrites."""
    if not Op.ISTORE <= instruction.op <= Op.ASTORE:
        return 0
    return (1 << count_slots(instruction.op.pops)) - 1 << instruction.operands[0]

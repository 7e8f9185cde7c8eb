"""Find the exception handlers that cover an instruction and have not yet been checked against its frame."""

from __future__ import annotations

from collections.abc import Iterable

from jvm.classfile.handler_tree import HandlerTree
from jvm.linking.verifier.failures import StepCounter
from jvm.linking.verifier.frame import Frame
from jvm.linking.verifier.types import Type

Handler = tuple[int, Type]  # the handler's bci and its catch type


class Handlers:
    """The exception table `ranges` as a tree. It records the nodes and handlers that each frame has visited."""

    def __init__(
        self, code_size: int, ranges: Iterable[tuple[int, int, Handler]], step_counter: StepCounter
    ) -> None:
        self._step_counter = step_counter
        self._tree = HandlerTree(code_size, ranges)
        self._visited: dict[object, set[int | Handler]] = {}  # the nodes and handlers, by frame state
        self._last_query: object = None

    def is_up_to_date(self, bci: int, frame: Frame) -> bool:
        """Return whether the handlers of `bci` and the locals of `frame` are those of the last `take_pending` call."""
        query = self._tree.leaf_at[bci], frame.locals, frame.this_uninit, frame.subroutines
        return query == self._last_query

    def take_pending(self, bci: int, frame: Frame) -> list[Handler]:
        """Return the handlers of `bci` not yet returned for the locals of `frame`, in exception table order."""
        node, state = self._tree.leaf_at[bci], (frame.locals, frame.this_uninit, frame.subroutines)
        self._last_query = node, *state
        visited = self._visited.setdefault(state, set())
        row_by_handler: dict[Handler, int] = {}
        while node and node not in visited:  # the ancestors of a visited node are visited too
            visited.add(node)
            if node in self._tree.nodes:
                row_by_handler.update(self._tree.nodes[node])
            node >>= 1
        self._step_counter.add_steps(len(row_by_handler))
        pending = sorted(
            [handler for handler in row_by_handler if handler not in visited], key=row_by_handler.__getitem__
        )
        visited.update(pending)
        return pending

"""An index of an exception table that finds the handlers of a bci without scanning the whole table."""

from __future__ import annotations

from collections.abc import Iterable


class HandlerTree[H]:
    """A segment tree over the code: node 1 covers all of it, and nodes 2n and 2n + 1 are the halves of node n.

    A handler is stored in the O(log n) nodes that make up its range, so the handlers of a bci are on the path
    from its leaf to the root.
    """

    def __init__(self, code_size: int, ranges: Iterable[tuple[int, int, H]]) -> None:
        """Index `ranges`, the (start bci, end bci, handler) rows for a method of `code_size` bytes."""
        rows = list(ranges)
        # The leaves are the intervals between the bcis at which a range starts or ends.
        bounds = sorted({0, code_size, *(row[0] for row in rows), *(row[1] for row in rows)})
        first_leaf = 1 << len(bounds).bit_length()
        self.leaf_at: list[int] = []
        for leaf, end in enumerate(bounds[1:], first_leaf):
            self.leaf_at += [leaf] * (end - len(self.leaf_at))
        self.leaf_at.append(first_leaf + len(bounds) - 1)

        self.nodes: dict[int, dict[H, int]] = {}  # by node, each handler and its row index in the table
        for row, (start, end, handler) in enumerate(rows):
            low, high = self.leaf_at[start], self.leaf_at[end]
            while low < high:
                if low & 1:
                    self.nodes.setdefault(low, {}).setdefault(handler, row)
                if high & 1:
                    self.nodes.setdefault(high - 1, {}).setdefault(handler, row)
                low, high = low + 1 >> 1, high >> 1

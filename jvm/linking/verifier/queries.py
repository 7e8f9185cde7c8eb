"""The verifier's view of other classes: a log of its queries, so that a verdict can be checked again.

Verification is a function of the class file, the names of the superclasses and the answers to these queries. If the
same queries get the same answers, the class passes again. Repeating them in order also loads the same classes.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from jvm.linking.verifier.hierarchy import Hierarchy
from jvm.linking.verifier.types import Type

type Query = tuple[str, ...]  # the name of a method of Hierarchy, and its arguments
type Answer = bool | Type


class HierarchyQueries:
    """Forwards each distinct query to `hierarchy` once."""

    def __init__(self, hierarchy: Hierarchy) -> None:
        self._hierarchy = hierarchy
        self.this_type, self.superclasses = hierarchy.this_type, hierarchy.superclasses
        self._answers: dict[Query, Answer] = {}
        self.log: list[tuple[Query, Answer]] = []  # the queries that the names alone did not decide

    def is_assignable(self, source: Type, target: Type) -> bool:
        return source == target or bool(self._get_answer("is_assignable", source, target))

    def is_interface(self, type_: Type) -> bool:
        return bool(self._get_answer("is_interface", type_))

    def can_access_member(self, owner: Type, name: str, descriptor: str, receiver: Type) -> bool:
        return bool(self._get_answer("can_access_member", owner, name, descriptor, receiver))

    def merge_types(self, current: Type, new: Type) -> Type:
        return current if current == new else str(self._get_answer("merge_types", current, new))

    def _get_answer(self, *query: str) -> Answer:
        answer = self._answers.get(query)
        if answer is None:
            lookup_count = self._hierarchy.lookup_count
            answer = self._answers[query] = getattr(self._hierarchy, query[0])(*query[1:])
            if self._hierarchy.lookup_count != lookup_count:
                self.log.append((query, answer))
        return answer

    def has_same_answers(self, log: Iterable[tuple[Query, Answer]]) -> bool:
        """Repeat the queries of `log` until an answer differs, and return whether none did.

        The verifier would have made the same queries up to that one, so it can then start over with this object.
        """
        return all(self._get_answer(*query) == answer for query, answer in log)


def rename_type(log: Iterable[tuple[Query, Answer]], old: Type, new: Type) -> list[Any]:
    """Return `log` with the class type `old` replaced by `new`, also as the element type of an array."""

    def rename(value: Answer) -> Answer:
        is_match = isinstance(value, str) and value.lstrip("[") == old
        return str(value).removesuffix(old) + new if is_match else value

    return [(tuple(map(rename, query)), rename(answer)) for query, answer in log]

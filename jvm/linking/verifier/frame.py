"""Frames: the types of the locals and of the operand stack at one point in a method."""

from __future__ import annotations

from collections.abc import Sequence

from jvm.linking.verifier.types import TOP, Type

PAGE_SLOTS = 256


class Page:
    """The types of up to 256 locals. Pages are immutable and interned, so equal pages are identical."""

    __slots__ = ("type_set", "types")

    def __init__(self, types: tuple[Type, ...]) -> None:
        self.types = types
        self.type_set = frozenset(types)


# Nearly every method has one page. With 65,535 locals, a store still copies only 512 pointers, frames share
# nearly all their memory, and comparing two of them skips the pages that they share.
Locals = tuple[Page, ...]


class Pages(dict[tuple[Type, ...], Page]):
    """An intern table of pages by their types. Its methods return new `Locals`, and never modify their argument."""

    def __missing__(self, types: tuple[Type, ...]) -> Page:
        page = self[types] = Page(types)
        return page

    def create_locals(self, max_locals: int) -> Locals:
        """Return `max_locals` locals of type TOP."""
        return (self[(TOP,) * min(max_locals, PAGE_SLOTS)],) * -(-max_locals // PAGE_SLOTS)

    def store_types(self, locals_: Locals, slot: int, types: Sequence[Type]) -> Locals:
        """Return a copy of `locals_` that has `types` in the consecutive slots from `slot` on."""
        if len(locals_) == 1:
            old_types = locals_[0].types
            return (self[(*old_types[:slot], *types, *old_types[slot + len(types) :])],)
        pages, (page_index, start) = list(locals_), divmod(slot, PAGE_SLOTS)
        while types:
            page_types, types = types[: PAGE_SLOTS - start], types[PAGE_SLOTS - start :]
            page = list(pages[page_index].types)
            page[start : start + len(page_types)] = page_types
            pages[page_index] = self[tuple(page)]
            page_index, start = page_index + 1, 0
        return tuple(pages)

    def replace_type(self, locals_: Locals, old: Type, new: Type) -> Locals:
        """Return a copy of `locals_` in which each occurrence of `old` is replaced by `new`."""
        return tuple(
            [
                self[tuple([new if type_ == old else type_ for type_ in page.types])]
                if old in page.type_set
                else page
                for page in locals_
            ]
        )


def get_local_type(locals_: Locals, slot: int) -> Type:
    return locals_[slot // PAGE_SLOTS].types[slot % PAGE_SLOTS]


# The active subroutines, outermost first: each one's entry bci, and a bit mask of the locals that it has accessed.
Subroutines = tuple[tuple[int, int], ...]


class Frame:
    __slots__ = ("locals", "stack", "subroutines", "this_uninit")

    def __init__(
        self, locals_: Locals, stack: list[Type], this_uninit: bool, subroutines: Subroutines = ()
    ) -> None:
        self.locals = locals_
        self.stack = stack
        self.this_uninit = this_uninit  # the constructor has not yet called super() or this()
        self.subroutines = subroutines

    def copy(self) -> Frame:
        return Frame(self.locals, self.stack.copy(), self.this_uninit, self.subroutines)

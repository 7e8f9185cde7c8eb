"""Field offsets: HotSpot's layout for instances, and for the static fields in a mirror."""

from __future__ import annotations

from contextlib import suppress

from asm.memory import align_up
from jvm.oops.field import Field
from jvm.oops.injected_fields import create_injected_fields
from jvm.throwables import ClassFormatError
from templates.kinds import OBJECT
from templates.layouts.objects import OBJECT_ALIGNMENT
lazy from jvm.oops.klass import InstanceKlass

# What @Contended marks: the group of each field by its index, and WHOLE_CLASS if the class has the annotation.
# A group is the pool index of its name, or 0 for a field that is padded separately.
type Contention = dict[int, int]
WHOLE_CLASS = -2  # an injected field's index is -1

_CONTENDED = "Ljdk/internal/vm/annotation/Contended;"
_CONTENDED_BYTES = _CONTENDED.encode()


def read_contention(klass: InstanceKlass) -> Contention:
    """Return the @Contended annotations of `klass`. By default they count only in the library's classes."""
    file, options = klass.file, klass.universe.options
    is_allowed = options.enable_contended and (klass.is_privileged or not options.restrict_contended)
    if not is_allowed or _CONTENDED_BYTES not in file.data:
        return {}
    contention = {}
    annotated = {field.index: field.attributes for field in klass.fields.values()}
    for index, attributes in (annotated | {WHOLE_CLASS: file.attributes}).items():
        with suppress(IndexError, RecursionError, ClassFormatError):  # HotSpot ignores a malformed annotation
            if (name_index := attributes.find_string_value(_CONTENDED)) is not None:
                contention[index] = name_index if name_index and file.constants.get_utf8(name_index) else 0
    return contention


class FieldLayout:
    def __init__(self, klass: InstanceKlass, declared: list[Field], contention: Contention) -> None:
        """Assign offsets to the instance fields in `declared`. Static ones get theirs from `lay_out_statics`."""
        inherited = klass.super.layout if klass.super else None
        header_size = klass.universe.header.size
        injected = create_injected_fields(klass)
        self.fields = declared + injected
        self.contention = contention
        self.static_oop_count = 0
        self.oop_offsets: list[int] = list(inherited.oop_offsets) if inherited else []
        self.end: int = inherited.end if inherited else header_size  # of the last field
        self._holes: list[tuple[int, int]] = list(inherited._holes) if inherited else []  # size and offset
        self._padding = 0  # bytes between `end` and the next field that is appended
        self._padding_width = klass.universe.options.contended_padding_width
        self._has_contention: bool = bool(contention)
        self._fills_holes = True

        # From JDK 25 on, references come first if they can continue a run of the superclass's.
        ends_with_oop = bool(self.oop_offsets) and self.oop_offsets[-1] + OBJECT.size == self.end
        references_first = ends_with_oop and (
            klass.universe.strategies.continues_inherited_references
            or klass.universe.release.continues_inherited_references
        )
        if inherited and inherited._has_contention:
            self._has_contention, self._holes = True, []
            self._padding, self._fills_holes = self._padding_width, self.end == header_size
        if WHOLE_CLASS in contention:
            self._add_padding()
        if fixed := [field for field in injected if field.offset]:
            self._reserve_words(fixed)

        instance_fields = [field for field in self.fields if not field.is_static]
        regular, *contended = _group_fields(
            [field for field in instance_fields if not field.offset], contention
        )
        self._lay_out_group(regular, references_first)
        for group in contended:
            self._add_padding()
            self._lay_out_group(group, references_first=False)
        if contended or WHOLE_CLASS in contention:
            self._add_padding()
        self.instance_size = align_up(self.end + self._padding, OBJECT_ALIGNMENT)
        self.oop_offsets += [field.offset for field in instance_fields if field.kind is OBJECT]
        self.oop_offsets.sort()

    def _add_padding(self) -> None:
        """Add padding, so that later fields share no cache line with earlier ones."""
        self._padding += self._padding_width
        self._fills_holes = False

    def _reserve_words(self, fixed: list[Field]) -> None:
        """Reserve the bytes of `fixed`, the injected fields that have their offsets already, eight at a time."""
        for offset in sorted(field.offset for field in fixed):
            if offset >= self.end:
                self._add_hole(self.end, offset)
                self.end = offset + 8

    def _lay_out_group(self, fields: list[Field], references_first: bool) -> None:
        """Assign offsets to `fields`: primitives by decreasing size, to limit padding, and references together."""
        for field in sorted(
            fields, key=lambda field: ((field.kind is OBJECT) != references_first, -field.kind.size)
        ):
            field.offset = self._allocate_offset(field.kind.size)

    def _allocate_offset(self, size: int) -> int:
        """Return an offset for `size` bytes: in the last of the smallest holes that fit, or else at the end."""
        if self._holes and self._fills_holes:
            for hole in sorted(self._holes, key=lambda hole: (hole[0], -hole[1])):
                hole_size, start = hole
                offset = align_up(start, size)
                if offset + size <= start + hole_size:
                    self._holes.remove(hole)
                    self._add_hole(start, offset)
                    self._add_hole(offset + size, start + hole_size)
                    return offset
        start, self._padding = self.end + self._padding, 0
        offset = align_up(start, size)
        self._add_hole(start, offset)
        self.end = offset + size
        return offset

    def _add_hole(self, start: int, end: int) -> None:
        if start < end:
            self._holes.append((end - start, start))

    def lay_out_statics(self, offset: int) -> int:
        """Assign offsets from `offset` on to the static fields, references first. Return the mirror's size."""
        statics = [field for field in self.fields if field.is_static]
        for field in sorted(statics, key=lambda field: (field.kind is not OBJECT, -field.kind.size)):
            field.offset = align_up(offset, field.kind.size)
            offset = field.offset + field.kind.size
        self.static_oop_count = sum(field.kind is OBJECT for field in statics)
        return align_up(offset, OBJECT_ALIGNMENT)


def _group_fields(fields: list[Field], contention: Contention) -> list[list[Field]]:
    """Return the fields that are not contended, and then each contention group, in the order of declaration."""
    if not contention:
        return [fields]
    groups: dict[object, list[Field]] = {None: []}
    for field in fields:
        group = contention.get(field.index)
        groups.setdefault(field if group == 0 else group, []).append(field)
    return list(groups.values())


def compute_oop_map_blocks(offsets: list[int]) -> list[int]:
    """Return the runs of adjacent references in `offsets`, as offset, count, offset, count and so on."""
    blocks: list[int] = []
    for offset in offsets:
        if blocks and offset == blocks[-2] + blocks[-1] * OBJECT.size:
            blocks[-1] += 1
        else:
            blocks += offset, 1
    return blocks

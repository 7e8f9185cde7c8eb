"""The StackMapTable attribute (JVMS 4.7.4), which declares each frame relative to the previous one."""

from __future__ import annotations

from jvm.linking.verifier.failures import MalformedCode, StackMapSyntaxError, VerificationFailure
from jvm.linking.verifier.frame import Frame, get_local_type
from jvm.linking.verifier.transfer import MethodVerifier
from jvm.linking.verifier.types import (
    DOUBLE,
    FLOAT,
    INT,
    LONG,
    NULL,
    SECOND_HALVES,
    TOP,
    UNINITIALIZED_THIS,
    Type,
    create_uninitialized_type,
    get_slot_types,
)
from templates.bytecodes import Op

# The first frame_type of each kind of frame. `same` frames precede ONE_OPERAND, and `chop` frames SAME_EXTENDED.
ONE_OPERAND, RESERVED, ONE_OPERAND_EXTENDED, SAME_EXTENDED, FULL = 64, 128, 247, 251, 255
_SIMPLE_ITEMS = [
    get_slot_types([type_]) for type_ in (TOP, INT, FLOAT, DOUBLE, LONG, NULL, UNINITIALIZED_THIS)
]
_OBJECT_ITEM, _UNINITIALIZED_ITEM = 7, 8
_ERROR = "StackMapTable format error"


class StackMapReader:
    def __init__(self, verifier: MethodVerifier, data: bytes) -> None:
        """Prepare to read `data`, the attribute's content.

        `verifier.frame` must still be the method's initial frame.
        """
        self._verifier, self._pages = verifier, verifier.pages
        self._read_byte = iter(data).__next__
        self._locals, self._this_uninit = verifier.frame.locals, verifier.frame.this_uninit
        # The number of slots that the previous frame declares.
        self._local_count = verifier.method.size_of_parameters

    def read_frames(self) -> dict[int, Frame]:
        """Return the declared frames by bci, or raise VerificationFailure."""
        frames, bci = {}, -1
        try:
            for _ in range(self._read_u2()):
                offset_delta, stack = self._read_frame()
                bci += offset_delta + 1
                if bci not in self._verifier.instructions:
                    raise VerificationFailure(
                        "StackMapTable error: bad offset", f"No instruction starts at {bci}."
                    )
                frames[bci] = Frame(self._locals, stack, self._this_uninit)
        except StopIteration:
            raise StackMapSyntaxError(f"{_ERROR}: access beyond the end of attribute") from None
        try:
            self._read_byte()
        except StopIteration:
            return frames
        raise StackMapSyntaxError(f"{_ERROR}: wrong attribute size")

    def _read_frame(self) -> tuple[int, list[Type]]:
        """Read one frame and update the locals. Return its offset_delta and its operand stack."""
        frame_type = self._read_byte()
        if frame_type < ONE_OPERAND:
            return frame_type, []
        if frame_type < RESERVED:
            return frame_type - ONE_OPERAND, self._read_types(1, self._verifier.max_stack)
        if frame_type < ONE_OPERAND_EXTENDED:
            raise StackMapSyntaxError(f"{_ERROR}: reserved frame type")
        offset_delta = self._read_u2()
        if frame_type == ONE_OPERAND_EXTENDED:
            return offset_delta, self._read_types(1, self._verifier.max_stack)
        if frame_type == FULL:
            self._locals, self._local_count, self._this_uninit = (
                self._pages.create_locals(self._verifier.max_locals),
                0,
                False,
            )
            self._append_locals(self._read_u2())
            return offset_delta, self._read_types(self._read_u2(), self._verifier.max_stack)
        if frame_type < SAME_EXTENDED:
            self._chop_locals(SAME_EXTENDED - frame_type)
        else:
            self._append_locals(frame_type - SAME_EXTENDED)
        return offset_delta, []

    def _append_locals(self, count: int) -> None:
        types = self._read_types(count, self._verifier.max_locals - self._local_count)
        self._locals = self._pages.store_types(self._locals, self._local_count, types)
        self._local_count += len(types)

    def _chop_locals(self, count: int) -> None:
        local_count = self._local_count
        for _ in range(count):
            if not local_count:
                raise MalformedCode(f"{_ERROR}: bad type array size")
            local_count -= 2 if get_local_type(self._locals, local_count - 1) in SECOND_HALVES else 1
        self._locals, self._local_count = (
            self._pages.store_types(self._locals, local_count, [TOP] * (self._local_count - local_count)),
            local_count,
        )
        self._this_uninit = any(UNINITIALIZED_THIS in page.type_set for page in self._locals)

    def _read_types(self, count: int, max_slots: int) -> list[Type]:
        """Read `count` verification types and return their slots, of which there may be at most `max_slots`."""
        types: list[Type] = []
        for _ in range(count):
            tag = self._read_byte()
            if tag < _OBJECT_ITEM:
                types += _SIMPLE_ITEMS[tag]
            elif tag == _OBJECT_ITEM:
                types.append(self._get_class_type(self._read_u2()))
            elif tag == _UNINITIALIZED_ITEM:
                types.append(self._get_uninitialized_type(self._read_u2()))
            else:
                raise StackMapSyntaxError(f"{_ERROR}: bad verification type")
        if len(types) > max_slots:
            raise MalformedCode(f"{_ERROR}: bad type array size")
        self._this_uninit |= UNINITIALIZED_THIS in types
        return types

    def _get_class_type(self, index: int) -> Type:
        try:
            return self._verifier.effects.get_class_type(index)
        except VerificationFailure:
            raise StackMapSyntaxError(f"{_ERROR}: bad class index") from None

    def _get_uninitialized_type(self, bci: int) -> Type:
        instruction = self._verifier.instructions.get(bci)
        if instruction is None or instruction.op is not Op.NEW:
            raise MalformedCode(f"{_ERROR}: bad offset for Uninitialized")
        return create_uninitialized_type(bci)

    def _read_u2(self) -> int:
        return self._read_byte() << 8 | self._read_byte()

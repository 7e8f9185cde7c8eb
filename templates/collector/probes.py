"""The points of the collectors' code at which a debugger can observe one object, reference or card."""

from enum import StrEnum


class Probe(StrEnum):
    """The name of a phase in a listing. It adds no instruction: the debugger traps at the phase's last one.

    That instruction must not be a branch. Each comment names the registers that the debugger reads before it.
    A reference's address is in r8 and, unless it is a root, its holder is in rbx.
    """

    COPY = "copy and forward"  # the copy is complete
    UPDATE_REFERENCE = "update the reference"  # it stores the new address in rax at r8
    TAKE_OBJECT = "take the next object"  # it leaves in rbx the object that is scanned next
    ENTER_CARD = "enter the card"  # rax and rdx: the range to scan
    DIRTY_CARD = "keep the card dirty"  # the reference at r8
    REMEMBER_CARD = "insert the card"  # the reference at r8, to the object in rax
    MERGE_CARD = "merge the card"  # rsi: the card's address
    MARK = "push the marked object"  # the reference at r8, to the object in rax
    DISCOVER = "discover the Reference"  # rbx, and its referent at r8
    CLEAR_REFERENT = "clear the referent"  # rbx; it stores null at r8
    FORWARD = "forward"  # rbx, and its new address in rdi
    ADJUST_REFERENCE = "adjust the reference"  # it stores the new address at r8
    RESTORE_MARK = "restore the mark word"  # rbx, which then moves to rdi

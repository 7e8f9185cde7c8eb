"""The structures on a thread's stack."""

from asm.layout import At, Struct, u64

SLOT = 8


class Frame(Struct[At]):
    """The fixed part of an interpreter frame, relative to rbp.

    The locals are above it, with local 0 at the highest address. Below it are the monitors, then the operand
    stack. Compiled code sets only link, method, bcp and monitor_block_top; the other slots can be derived from
    those. Without monitors, monitor_block_top points to itself. The VM's FrameFormat encodes that slot, locals and
    last_sp.
    """

    return_address = u64("an invoke return entry, or the call stub's", offset=8)
    link = u64("the caller's rbp; 0 in a thread's first frame", offset=0)
    sender_sp = u64("the caller's rsp", offset=-8)
    last_sp = u64("rsp during a call, otherwise 0", offset=-16)
    method = u64("the Method", offset=-24)
    mirror = u64("the mirror of the method's class", offset=-32)
    # Without a debugger, the caller of a stack watermark keeps that frame's return address here.
    mdp = u64("method data pointer: always 0, since nothing is profiled", offset=-40)
    cache = u64("the ConstantPoolCache", offset=-48)
    locals = u64("r14: the address of local 0", offset=-56)
    bcp = u64("r13, saved for calls", offset=-64)
    monitor_block_top = u64("the bottom of the operand stack", offset=-72)


FIXED_FRAME_SIZE = SLOT * len(Frame.FIELDS)


class BasicObjectLock(Struct[At]):
    """One monitor in a frame."""

    displaced_header = u64("the object's mark word; 0 if this thread held the lock already")
    obj = u64("the locked object; 0 if the slot is free")


class VmCallFrame(Struct[At]):
    """The words that a call into Python pushes below the operand stack."""

    locals = u64("r14")
    bcp = u64("r13")
    rbx = u64("rbx")
    return_address = u64("where the template continues")


class EntryFrame(Struct[At]):
    """The word that a call from Python stores above its arguments."""

    last_java_sp = u64("the thread's last_java_sp before the call")

"""Macros for inflated locks, which every locking mode has."""

from asm.assembler import phase
from asm.layout import ABSOLUTE
from asm.operands import Cond, Label, Reg64, qword
from asm.registers import edx, r11, r15, rax, rcx, rdx, rsi, xmm0
from templates.interp_masm import Masm
from templates.layouts.frame import BasicObjectLock
from templates.layouts.locks import MONITOR_TABLE_ADDRESS, ObjectMonitor, ObjectMonitorTable
from templates.layouts.objects import Mark
from templates.linkage import Runtime

MONITOR = BasicObjectLock(rsi)
INFLATED = ObjectMonitor(rdx, -Mark.MONITOR)  # with a mark word in rdx that points to it
_TABLE = ObjectMonitorTable(ABSOLUTE, MONITOR_TABLE_ADDRESS)


def find_monitor(a: Masm, obj: Reg64) -> ObjectMonitor[Reg64]:
    """Return the monitor of `obj`, addressed through rdx, which holds the object's inflated mark word."""
    if not a.strategies.uses_monitor_table:
        return INFLATED
    monitor, found = ObjectMonitor(rdx), Label("found")
    with a.phase("monitor table lookup"):
        a.shr(rdx, a.header.hash_shift)
        a.and_(edx, _TABLE.mask)
        a.mov(r11, _TABLE.buckets)
        a.mov(rdx, qword(r11).element(rdx).named("bucket"))
        compare = a.here("next in bucket")
        a.mov(r11, monitor.object)
        a.jump_if(obj, Cond.EQUAL, qword(r11).named("the handle's object"), found)
        a.mov(rdx, monitor.next)
        a.jmp(compare)
        a.bind(found)
    return monitor


@phase
def enter_monitor(a: Masm, monitor: ObjectMonitor[Reg64], contended: Label) -> None:
    """Acquire `monitor`, or count a recursion. Jump to `contended` if it has another or an anonymous owner."""
    entered, not_owner = Label("entered"), Label("not the owner")
    a.jump_if(monitor.owner, Cond.NOT_EQUAL, r15, not_owner)
    a.add(monitor.recursions, 1)
    a.jmp(entered)
    a.bind(not_owner)
    a.jump_if(monitor.owner, Cond.NOT_EQUAL, 0, contended)
    a.mov(monitor.owner, r15)
    a.bind(entered)


@phase
def exit_monitor(a: Masm, monitor: ObjectMonitor[Reg64], slow_path: Label) -> None:
    """Undo one `enter_monitor`. Jump to `slow_path`, with `monitor` unchanged, if the runtime must do that."""
    exited, outermost = Label("exited"), Label("outermost")
    a.jump_if(monitor.owner, Cond.NOT_EQUAL, r15, slow_path)
    a.jump_if(monitor.recursions, Cond.EQUAL, 0, outermost)
    a.sub(monitor.recursions, 1)
    a.jmp(exited)
    a.bind(outermost)
    a.jump_if(monitor.contentions, Cond.NOT_EQUAL, 0, slow_path)
    a.mov(monitor.owner, 0)
    a.bind(exited)


def call_monitorexit(a: Masm) -> None:
    """Have the runtime unlock the object in rcx. Preserves rax and xmm0, with the other clobbers of `call_vm`."""
    a.push(rax)
    a.movq(rax, xmm0)
    a.push(rax)
    a.call_vm_leaf(Runtime.MONITOREXIT, rcx)
    a.pop(rax)
    a.movq(xmm0, rax)
    a.pop(rax)

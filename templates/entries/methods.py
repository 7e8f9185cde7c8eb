"""Method entries, and the entries that calls return to.

At a method entry, rbx is the Method and r13 the caller's sp. The stack is: ..., arguments, return address.
"""

from asm.assembler import phase
from asm.operands import Cond, Named, qword
from asm.registers import eax, ecx, edi, r11, r13, r14, rax, rbp, rbx, rcx, rdi, rdx, rsi, rsp, xmm0
from templates.interp_masm import RETURN_ENTRY_TABLES, Masm
from templates.kinds import ITOS, VTOS, TosState
from templates.layouts.frame import SLOT, BasicObjectLock
from templates.layouts.metadata import Access, ConstantPool, ConstMethod, Method
from templates.linkage import MethodKind, Runtime, Stub, Throw
from templates.locking import lock_object
from templates.macro_assembler import FRAME, THREAD
from templates.opcodes.control import remove_activation
from templates.template_table import Template

_METHOD, _CONST_METHOD = Method(rbx), ConstMethod(rdx)


def generate_normal_entry(a: Masm, is_synchronized: bool) -> None:
    """Build a frame and dispatch the first bytecode.

    Stack: ..., arguments, return address -> ..., locals, return address, fixed frame, monitor if synchronized
    Sets rbp, r13 and r14 for the new frame. Clobbers rax, rcx, rdx, rsi and rdi.
    """
    build_frame(a)
    if is_synchronized:
        lock_method(a)
    a.poll()
    a.dispatch_next(VTOS)


def generate_native_entry(a: Masm, is_synchronized: bool) -> None:
    """Build a frame and call the native function, which reads its arguments from the locals.

    The function returns its result in rax. The entry copies it to xmm0, and returns to the caller.
    """
    build_frame(a)
    if is_synchronized:
        lock_method(a)
    a.call(_METHOD.native_function)
    a.movq(xmm0, rax)  # a floating-point result is returned as its bits
    remove_activation(a)


def generate_abstract_entry(a: Masm) -> None:
    """Throw AbstractMethodError in the caller.

    Takes the abstract Method in rbx and the receiver in rcx.
    """
    a.restore_frame_registers()
    a.throw(Throw.ABSTRACT_METHOD, rbx, rcx)


def generate_unlinked_entry(a: Masm) -> None:
    """Have the runtime link a library method at its first call, and call it again.

    Takes the Method in rbx and the receiver, if any, in rcx, and passes both on to the linked entry.
    """
    a.call_vm_leaf(Runtime.LINK_METHOD, rbx, rcx)
    a.mov(rcx, rax)  # the receiver, which the abstract entry needs
    a.jmp(_METHOD.from_interpreted_entry)


def build_frame(a: Masm) -> None:
    """Build the frame of the Method in rbx. Leaves its ConstMethod in rdx, and clobbers rax, rcx and rdi."""
    a.mov(rdx, _METHOD.const_method)
    stack_overflow_check(a)
    initialize_locals(a)
    generate_fixed_frame(a)


@phase
def stack_overflow_check(a: Masm) -> None:
    """Throw StackOverflowError unless the frame of the ConstMethod in rdx fits on the stack. Clobbers rax."""
    a.mov(eax, _CONST_METHOD.frame_size)
    a.add(rax, THREAD.stack_overflow_limit)
    a.cmp(rsp, rax)
    with a.rarely(Cond.BELOW, "overflow"):
        a.restore_frame_registers()  # the caller's: this method has no frame yet
        a.throw(Throw.STACK_OVERFLOW)


@phase
def initialize_locals(a: Masm) -> None:
    """Push a zero for each local that is not an argument, and point r14 at local 0.

    Stack: ..., arguments, return address -> ..., arguments, zeros, return address
    Takes the ConstMethod in rdx. Clobbers rax, rcx and rdi.
    """
    a.movzx(ecx, _CONST_METHOD.size_of_parameters)
    a.movzx(edi, _CONST_METHOD.max_locals)
    a.lea(r14, rsp + rcx * SLOT)
    a.sub(edi, ecx)
    with a.when(Cond.ABOVE):
        a.pop(rax)
        loop = a.here()
        a.push(0)
        a.sub(edi, 1)
        a.jcc(Cond.NOT_ZERO, loop)
        a.push(rax)


@phase
def generate_fixed_frame(a: Masm) -> None:
    """Push the fixed part of the frame, and point rbp at the frame and r13 at the first bytecode.

    Takes the Method in rbx, its ConstMethod in rdx, the caller's sp in r13 and the locals in r14. Clobbers
    rax and rdi.
    """
    pool = ConstantPool(rdi)
    a.mov(rdi, _CONST_METHOD.constants)
    a.push(rbp)
    a.mov(rbp, rsp)
    with a.phase("sender_sp, last_sp, method"):
        a.push(r13)
        a.push(0)
        a.push(rbx)
    with a.phase("mirror, mdp, cache"):
        a.mov(rax, pool.java_mirror)
        a.push(qword(rax).named("the handle's object"))
        a.push(0)
        a.push(pool.cache)
    with a.phase("locals, bcp, monitor_block_top"):
        a.frames.push(a, r14)
        a.lea(r13, _CONST_METHOD.code)
        a.push(r13)
        a.frames.push_empty_monitor_block(a)


@phase
def lock_method(a: Masm) -> None:
    """Lock the receiver, or the mirror if the Method in rbx is static. Clobbers rcx, rdx and rsi."""
    a.mov(rcx, qword(r14).named("local 0"))
    a.test(_METHOD.access_flags, Named(Access.STATIC, "ACC_STATIC"))
    a.cmov(Cond.NOT_ZERO, rcx, FRAME.mirror)
    lock_with_first_monitor(a)


def lock_with_first_monitor(a: Masm) -> None:
    """Push the frame's first monitor, and lock the object in rcx with it. Clobbers rdx and rsi."""
    a.sub(rsp, BasicObjectLock.SIZE)
    a.frames.store_monitor_block_top(a, monitor_count=1)
    a.mov(rsi, rsp)
    lock_object(a)


METHOD_ENTRIES = {
    MethodKind.UNLINKED: Template(generate_unlinked_entry),
    MethodKind.ZEROLOCALS: Template(generate_normal_entry, (False,)),
    MethodKind.ZEROLOCALS_SYNCHRONIZED: Template(generate_normal_entry, (True,)),
    MethodKind.ABSTRACT: Template(generate_abstract_entry),
    MethodKind.NATIVE: Template(generate_native_entry, (False,)),
    MethodKind.NATIVE_SYNCHRONIZED: Template(generate_native_entry, (True,)),
}


def generate_invoke_return_entries(a: Masm) -> None:
    """Continue in the caller: pop the arguments, and dispatch with the result as the cached top of stack.

    Stack: ..., arguments -> ..., result
    Takes the result in rax or xmm0.
    Restores rsp, r13 and r14 from the frame. Clobbers rcx and rdx.
    """
    for op, table in RETURN_ENTRY_TABLES.items():
        for state in map(TosState, range(ITOS, VTOS + 1)):
            entry = a.here(f"{op.mnemonic} return, {state.name.lower()}", hot=True)
            for result in TosState:
                if result.widened is state:
                    a.set_table_cell(table.element(result), entry)
            a.frames.load(a, rsp, FRAME.last_sp)
            a.mov(FRAME.last_sp, 0)
            a.restore_frame_registers()
            a.movzx(ecx, a.entries.get_parameter_size(a.cache_entry(op)))
            a.lea(rsp, rsp + rcx * SLOT)
            a.dispatch_next(state, op.length)


def generate_return_barrier(a: Masm) -> None:
    """Continue in the caller of a frame that the collector has made a stack watermark.

    The collector has replaced that frame's return address with this entry, and saved it in the caller's mdp slot.
    Clobbers r11.
    """
    a.bind_entry(Stub.RETURN_BARRIER)
    a.mov(r11, FRAME.mdp)
    a.mov(FRAME.mdp, 0)
    a.jmp(r11)

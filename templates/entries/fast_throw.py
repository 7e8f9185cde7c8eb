"""Creating the VM's own exceptions without leaving the guest.

The runtime creates the first exception of a kind and keeps a prototype. Later ones are copies of the
prototype, each with its own stack trace. This code cannot collect garbage: when eden is full, it calls the
runtime instead.
"""

from asm.assembler import phase
from asm.layout import At, Struct, u8, u64
from asm.operands import Cond, Label, Mem, Named, Reg64, byte, qword
from asm.registers import dl, ecx, edx, r8, r9, r11, rax, rbx, rcx, rdi, rdx, rsi, rsp
from templates.barriers.barrier_set import Decorator
from templates.interp_masm import Masm
from templates.intrinsics.backtrace import locate_java_field, record_backtrace
from templates.intrinsics.copying import copy_object
from templates.kinds import BYTE
from templates.layouts.metadata import Klass
from templates.layouts.objects import Array
from templates.layouts.thread import VM_GLOBALS, ExceptionPrototype, get_prototype_address
from templates.linkage import INDEX_OUT_OF_BOUNDS_MESSAGE, PROTOTYPE_KLASSES, Stub, Throw


class _Scratch(Struct[At]):
    """The temporary values of `fast_throw`, which replace the emptied operand stack."""

    text = u8("a message, which is written backwards", count=64)
    exception = u64("the copy of the prototype")
    kind = u64("the Throw")
    first_detail = u64("the Throw's first detail")
    second_detail = u64("the Throw's second detail")


_SCRATCH = _Scratch(rsp)
_END_OF_TEXT = _SCRATCH.text + _Scratch.text.count
_SAVED_REGISTERS = {_SCRATCH.kind: rsi, _SCRATCH.first_detail: rdx, _SCRATCH.second_detail: rcx}


@phase
def try_fast_throw(a: Masm, exception: Throw, failure: Label) -> None:
    """Jump to FAST_THROW with the handle of the prototype of `exception` in r8.

    Jump to `failure` if there is no prototype, or its message names other classes than those in edx and ecx.
    """
    prototype = ExceptionPrototype(get_prototype_address(exception))
    for index, klass in enumerate((edx, ecx)[: PROTOTYPE_KLASSES[exception]]):
        a.jump_if(klass, Cond.NOT_EQUAL, prototype.klasses.element(index), failure)
    a.mov(r8, prototype.handle)
    a.jump_if_zero(r8, failure)
    a.jmp(a.entry(Stub.FAST_THROW))


def fast_throw(a: Masm) -> None:
    """Throw a copy of a prototype exception.

    Takes the prototype's handle in r8, the Throw in rsi, and its details in rdx and rcx. Does not return. If
    eden is full, it restores the last three and continues at CREATE_EXCEPTION.
    """
    eden_full = Label("eden is full")
    a.bind_entry(Stub.FAST_THROW)
    a.empty_expression_stack()
    a.save_bcp()
    a.sub(rsp, _Scratch.SIZE)
    for slot, register in _SAVED_REGISTERS.items():
        a.mov(slot, register)

    a.mov(r8, qword(r8).named("the prototype"))
    a.load_klass(r9, r8)
    a.mov(edx, Klass(r9).layout_helper)
    copy_object(a, eden_full)
    a.mov(_SCRATCH.exception, rax)
    _initialize_field(a, _SCRATCH.exception, VM_GLOBALS.cause_offset, rax)  # "no cause yet"
    a.cmp(_SCRATCH.kind, Throw.INDEX_OUT_OF_BOUNDS)
    with a.when(Cond.EQUAL):
        write_index_message(a)
        set_message(a, eden_full)
    record_backtrace(a, _SCRATCH.exception, lambda: a.try_allocate_array(eden_full))
    a.mov(rax, _SCRATCH.exception)
    a.throw_exception()

    with a.out_of_line(eden_full):
        for slot, register in _SAVED_REGISTERS.items():
            a.mov(register, slot)
        a.jmp(a.entry(Stub.CREATE_EXCEPTION))


def _initialize_field(a: Masm, obj: Reg64 | Mem, offset: Mem, value: Reg64) -> None:
    """Store the reference in `value` at `offset` in `obj`, which is new and in eden, so it needs no barrier."""
    a.store_heap_oop(locate_java_field(a, obj, offset), value, Decorator.AS_RAW)


@phase
def write_index_message(a: Masm) -> None:
    """Write the message for an index out of bounds, from r9 to the end of the buffer. Clobbers rax, rcx and rdx."""
    before_index, before_length, _ = INDEX_OUT_OF_BOUNDS_MESSAGE.split("{}")
    a.lea(r9, _END_OF_TEXT)
    a.mov(rax, _SCRATCH.first_detail)
    _prepend_decimal(a, Array(rax).length)
    _prepend_text(a, before_length)
    _prepend_decimal(a, _SCRATCH.second_detail.sized(4))
    _prepend_text(a, before_index)


def _prepend_text(a: Masm, text: str) -> None:
    """Store `text` below r9, and move r9 to its start. Clobbers rax."""
    for end in range(len(text), 0, -8):
        chunk = text[max(end - 8, 0) : end]
        a.mov(rax, Named(int.from_bytes(chunk.rjust(8).encode(), "little"), repr(chunk)))
        a.mov(qword(r9 - 8), rax)
        a.sub(r9, len(chunk))


def _prepend_decimal(a: Masm, number: Mem) -> None:
    """Store the signed int `number` in decimal below r9, and move r9 to its start. Clobbers rax, rcx, rdx, r11."""
    a.movsx(r11, number)
    a.mov(rax, r11)
    a.neg(rax)
    a.cmov(Cond.NEGATIVE, rax, r11)
    a.mov(ecx, 10)
    loop = a.here("next digit")
    a.zero(edx)
    a.div(rcx)
    a.add(dl, Named(ord("0"), "'0'"))
    a.sub(r9, 1)
    a.mov(byte(r9), dl)
    a.jump_if(rax, Cond.NOT_EQUAL, 0, loop)
    a.test(r11, r11)
    with a.when(Cond.NEGATIVE):
        _prepend_text(a, "-")


@phase
def set_message(a: Masm, eden_full: Label) -> None:
    """Replace the copy's message by a new Latin-1 String of the text at r9, or jump to `eden_full`.

    Clobbers rax, rbx, rcx, rdx, rsi, rdi, r8, xmm0 and xmm1.
    """
    a.lea(rdx, _END_OF_TEXT)
    a.sub(rdx, r9)
    a.mov(rbx, VM_GLOBALS.type_array_klasses.element(BYTE.basic_type))
    a.try_allocate_array(eden_full)
    a.mov(r8, rax)
    a.mov(rsi, r9)
    a.lea(rdi, Array(rax).element(BYTE, 0))
    a.call(a.entry(Stub.CONJOINT_COPY))

    a.load_heap_oop(rbx, locate_java_field(a, _SCRATCH.exception, VM_GLOBALS.detail_message_offset))
    a.load_klass(rbx, rbx)
    a.allocate_instance(rbx, eden_full)
    _initialize_field(a, rax, VM_GLOBALS.value_offset, r8)
    _initialize_field(a, _SCRATCH.exception, VM_GLOBALS.detail_message_offset, rax)

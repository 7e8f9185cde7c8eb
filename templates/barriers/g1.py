"""The barriers of G1.

The pre-barrier keeps the snapshot that concurrent marking traces: it logs each reference that a store overwrites.
The post-barrier feeds the remembered sets: it logs the card of each store that may link two regions.

Each log is a queue in the thread record. Its index counts down in bytes, and at 0 the runtime empties the buffer.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from asm.operands import Cond, Label, Mem, Named, Reg64, byte, dword, qword
from asm.registers import r10, r11, r15, rdi, rsi
from templates.address_map import CARD_SHIFT, CARD_SIZE, CARD_TABLE, DIRTY_CARD, YOUNG_CARD
from templates.barriers.barrier_set import BarrierSetAssembler, Decorator, call_runtime_preserving_registers
from templates.kinds import OBJECT
from templates.layouts.frame import SLOT
from templates.layouts.objects import OOP_SHIFT
from templates.layouts.thread import VM_GLOBALS, JavaThread
from templates.linkage import Runtime
from templates.strategies import Barrier, Strategies

if TYPE_CHECKING:
    from templates.macro_assembler import MacroAssembler

_THREAD = JavaThread(r15)
_CARD = byte(r10).named("the card")
_CARD_SHIFT, _YOUNG = Named(CARD_SHIFT, "card shift"), Named(YOUNG_CARD, "young")
_ARRAY_PRE_ENTRY = "G1BarrierSetRuntime::write_ref_array_pre_narrow_oop_entry"
_ARRAY_POST_ENTRY = "G1BarrierSetRuntime::write_ref_array_post_entry"


class _Queue(NamedTuple):
    name: str
    buffer_index: Mem
    buffer: Mem
    runtime_entry: str  # the stub that takes an entry, in r10, when the buffer is full
    runtime_call: Runtime


_SATB_QUEUE = _Queue(
    "SATB queue",
    _THREAD.satb_mark_queue_index,
    _THREAD.satb_mark_queue_buffer,
    "G1BarrierSetRuntime::write_ref_field_pre_entry",
    Runtime.ENQUEUE_PREVIOUS_VALUE,
)
_DIRTY_CARD_QUEUE = _Queue(
    "dirty card queue",
    _THREAD.dirty_card_queue_index,
    _THREAD.dirty_card_queue_buffer,
    "G1BarrierSetRuntime::write_ref_field_post_entry",
    Runtime.ENQUEUE_DIRTY_CARD,
)


class G1BarrierSetAssembler(BarrierSetAssembler):
    def __init__(self, strategies: Strategies) -> None:
        super().__init__(strategies)
        self._region_shift = Named(strategies.region_shift, "LogOfHRGrainBytes")

    @property
    def runtime_calls(self) -> tuple[Runtime, ...]:
        return (*super().runtime_calls, _SATB_QUEUE.runtime_call, _DIRTY_CARD_QUEUE.runtime_call)

    def load_barrier(self, a: MacroAssembler, source: Mem, value: Reg64, decorators: Decorator) -> None:
        """Log a referent as if it had been overwritten: marking does not trace it, yet the program now has it."""
        if Decorator.ON_WEAK_OOP_REF not in decorators or self._record_if_omitted(
            a, Barrier.G1_REFERENT, source
        ):
            return
        with a.phase("g1_write_barrier_pre"), _while_marking(a) as done:
            a.mov(r10, value)
            _enqueue_previous_value(a, done)

    def load_barrier_if_referent(self, a: MacroAssembler, source: Mem, value: Reg64, offset: Mem) -> None:
        a.mov(r10.r32, VM_GLOBALS.referent_offset)
        a.cmp(r10, offset)
        with a.rarely(Cond.EQUAL, "may be a referent"):  # to log any other field is harmless
            self.load_barrier(a, source, value, Decorator.ON_WEAK_OOP_REF)

    def write_barrier_pre(self, a: MacroAssembler, destination: Mem, value: Reg64) -> None:
        if {destination.base, destination.index, value} & {r10, r11}:
            raise ValueError("G1's barriers clobber r10 and r11, so a store of a reference cannot use them")
        if self._record_if_omitted(a, Barrier.G1_PRE, destination):
            return
        with a.phase("g1_write_barrier_pre"), _while_marking(a) as done:
            a.load_heap_oop(r10, destination.named("previous value"))
            _enqueue_previous_value(a, done)

    def write_barrier_post(
        self, a: MacroAssembler, destination: Mem, value: Reg64, decorators: Decorator
    ) -> None:
        if self._record_if_omitted(a, Barrier.G1_POST, destination):
            return
        done, store_address = Label("post-barrier done"), destination.named("store address")
        with a.phase("g1_write_barrier_post"):
            with a.phase("same region?"):
                a.mov(r11.r32, value.r32)
                a.shl(r11, OOP_SHIFT)
                a.lea(r10, store_address)
                a.xor(r10, r11)
                a.shr(r10, self._region_shift)
                a.jcc(Cond.ZERO, done)
            with a.phase("storing null?"):
                a.jump_if_zero(r11, done)
            a.lea(r10, store_address)
            _dirty_card(a, done)
        a.bind(done)

    def card_mark(self, a: MacroAssembler, address: Reg64) -> None:
        if self._record_if_omitted(a, Barrier.G1_POST, Mem(address)):
            return
        done = Label("post-barrier done")
        with a.phase("g1_write_barrier_post"):
            a.mov(r10, address)
            _dirty_card(a, done)
        a.bind(done)

    def write_ref_array_pre(self, a: MacroAssembler, start: Reg64, size: Reg64) -> None:
        if self._record_if_omitted(a, Barrier.G1_PRE, Mem(start), size):
            return
        with a.phase("gen_write_ref_array_pre_barrier"), _while_marking(a):
            _call_range_stub(a, _ARRAY_PRE_ENTRY, start, size)

    def write_ref_array_post(self, a: MacroAssembler, start: Reg64, size: Reg64) -> None:
        if self._record_if_omitted(a, Barrier.G1_POST, Mem(start), size):
            return
        done = Label("post-barrier done")
        with a.phase("gen_write_ref_array_post_barrier"):
            a.mov(r10, start)
            _jump_if_card_is_young(a, done)
            _call_range_stub(a, _ARRAY_POST_ENTRY, start, size)
        a.bind(done)

    def generate_stubs(self, a: MacroAssembler) -> None:
        """Run the slow paths of G1's barriers. Each preserves all registers but r10 and r11.

        Those for one field pass the entry in r10 to the runtime, because the thread's buffer is full or missing.
        Those for an array take its range of references as an address in r10 and a size in r11.
        """
        for queue in (_SATB_QUEUE, _DIRTY_CARD_QUEUE):
            a.bind_entry(queue.runtime_entry)
            call_runtime_preserving_registers(a, queue.runtime_call, r10)
            a.ret()
        with _iterate_range(a, _ARRAY_PRE_ENTRY, OBJECT.size) as next_step:
            a.load_heap_oop(r10, dword(rsi).named("previous value"))
            _enqueue_previous_value(a, next_step)
        with _iterate_range(a, _ARRAY_POST_ENTRY, CARD_SIZE) as next_step:
            a.mov(r10, rsi)
            _dirty_card(a, next_step)
        super().generate_stubs(a)

    def _jump_if_not_needed(self, a: MacroAssembler, barrier: Barrier, target: Label) -> None:
        if barrier is Barrier.G1_POST:
            a.push(r10)
            _compare_card_with_young(a)
            a.pop(r10)
        else:
            a.cmp(_THREAD.satb_mark_queue_active, 0)
        a.jcc(Cond.EQUAL, target)


@contextmanager
def _while_marking(a: MacroAssembler) -> Iterator[Label]:
    """Emit a block that runs only during concurrent marking, and yield the label at its end."""
    done = Label("pre-barrier done")
    with a.phase("marking active?"):
        a.jump_if(_THREAD.satb_mark_queue_active, Cond.EQUAL, 0, done)
    yield done
    a.bind(done)


def _enqueue_previous_value(a: MacroAssembler, done: Label) -> None:
    """Add the reference in r10 to the SATB queue, or jump to `done` if it is null."""
    with a.phase("previous value null?"):
        a.jump_if_zero(r10, done)
    _enqueue(a, _SATB_QUEUE)


def _compare_card_with_young(a: MacroAssembler) -> None:
    """Replace the address in r10 by that of its card, and compare the card with the value for young regions."""
    a.shr(r10, _CARD_SHIFT)
    a.add(r10, Named(CARD_TABLE.start, "card table"))
    a.cmp(_CARD, _YOUNG)


def _jump_if_card_is_young(a: MacroAssembler, target: Label) -> None:
    with a.phase("young card?"):
        _compare_card_with_young(a)
        a.jcc(Cond.EQUAL, target)


def _dirty_card(a: MacroAssembler, done: Label) -> None:
    """Dirty and enqueue the card of the address in r10, or jump to `done` if it is young or dirty."""
    _jump_if_card_is_young(a, done)
    with a.phase("StoreLoad fence"):  # refinement, on another processor, must see the store or the dirty card
        a.membar()
    with a.phase("dirty already?"):
        a.jump_if(_CARD, Cond.EQUAL, Named(DIRTY_CARD, "dirty"), done)
    a.mov(_CARD, Named(DIRTY_CARD, "dirty"))
    _enqueue(a, _DIRTY_CARD_QUEUE)


def _enqueue(a: MacroAssembler, queue: _Queue) -> None:
    """Add r10 to the thread's `queue`."""
    runtime = Label(f"{queue.name}: runtime")
    with a.phase(queue.name):
        a.mov(r11, queue.buffer_index)
        with a.phase("buffer full?"):
            a.jump_if_zero(r11, runtime)
        a.sub(r11, Named(SLOT, "one entry"))
        a.mov(queue.buffer_index, r11)
        a.add(r11, queue.buffer)
        a.mov(qword(r11).named(f"{queue.name} entry"), r10)
        with a.out_of_line(runtime):
            a.call_barrier_stub(queue.runtime_entry)


def _call_range_stub(a: MacroAssembler, entry: str, start: Reg64, size: Reg64) -> None:
    a.mov(r10, start)
    a.mov(r11, size)
    a.call_barrier_stub(entry)


@contextmanager
def _iterate_range(a: MacroAssembler, entry: str, step: int) -> Iterator[Label]:
    """Emit the stub `entry`, which runs the block for each aligned `step` bytes that overlap the r11 bytes at r10.

    The block has their address in rsi, and may jump to the label that is yielded.
    """
    next_step, done = Label("next"), Label("done")
    a.bind_entry(entry)
    a.jump_if_zero(r11, done)
    a.push(rsi)
    a.push(rdi)
    a.lea(rdi, r10 + r11)
    a.mov(rsi, r10)
    a.and_(rsi, -step)
    loop = a.here()
    yield next_step
    a.bind(next_step)
    a.add(rsi, step)
    a.jump_if(rsi, Cond.BELOW, rdi, loop)
    a.pop(rdi)
    a.pop(rsi)
    a.bind(done)
    a.ret()

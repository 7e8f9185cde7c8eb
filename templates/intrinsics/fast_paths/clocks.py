"""The clocks. On the host CPU, generated code calls the C library's clock_gettime, as HotSpot does."""

from asm.assembler import phase
from asm.operands import Cond, Named, qword
from asm.registers import ecx, edi, r12, rax, rcx, rdi, rdx, rsi, rsp
from templates.intrinsics.table import IntrinsicMasm, fast_path
from templates.kinds import LONG
from templates.layouts.fast_paths import FAST_PATHS

_REALTIME, _MONOTONIC = Named(0, "CLOCK_REALTIME"), Named(1, "CLOCK_MONOTONIC")  # the host CPU needs Linux
_NANOSECONDS_PER_SECOND = Named(10**9, "nanoseconds per second")


@phase
def read_clock(a: IntrinsicMasm, clock_id: int) -> None:
    """Load the nanoseconds of the clock `clock_id` into rax, or take the slow path if only the runtime may read it.

    Clobbers r12 and the registers that a C function may.
    """
    a.mov(rax, FAST_PATHS.clock_gettime)
    a.jump_if_zero(rax, a.slow_path)
    a.mov(r12, rsp)
    a.sub(rsp, Named(16, "struct timespec"))
    a.and_(rsp, -16)
    a.mov(edi, clock_id)
    a.mov(rsi, rsp)
    a.call(rax)
    a.mov(rax, _NANOSECONDS_PER_SECOND)
    a.imul(rax, qword(rsp).named("tv_sec"))
    a.add(rax, qword(rsp + 8).named("tv_nsec"))
    a.mov(rsp, r12)


@fast_path("nanoTime")
def get_monotonic_nanoseconds(a: IntrinsicMasm) -> None:
    """Return the monotonic clock's nanoseconds."""
    read_clock(a, _MONOTONIC)


@fast_path("currentTimeMillis")
def get_epoch_milliseconds(a: IntrinsicMasm) -> None:
    """Return the milliseconds since 1970."""
    read_clock(a, _REALTIME)
    a.mov(ecx, 10**6)
    a.zero(rdx)
    a.div(rcx)


@fast_path("getNanoTimeAdjustment")
def get_nanoseconds_since(a: IntrinsicMasm) -> None:
    """Return the nanoseconds since a given second of the epoch, if that is less than 2**32 seconds ago."""
    (seconds,) = a.get_arguments(LONG)
    read_clock(a, _REALTIME)
    a.mov(rdi, _NANOSECONDS_PER_SECOND)
    a.imul(rdi, seconds)
    a.jcc(Cond.OVERFLOW, a.slow_path)
    a.sub(rax, rdi)
    a.mov(rcx, _NANOSECONDS_PER_SECOND << 32)
    a.jump_if(rax, Cond.ABOVE_EQUAL, rcx, a.slow_path)

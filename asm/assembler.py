"""The typed assembler: it records instructions, which the encoder then passes to Keystone."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import wraps
from types import FrameType
from typing import Concatenate

from asm.codelet import Codelet, Instruction, Origin, Phase
from asm.operands import Cond, Label, Mem, Operand, Reg, Reg8, Reg64, RegisterOrMemory, Xmm

_NO_FALL_THROUGH = {"jmp", "ret", "hlt", "ud2"}


def _define_nullary(mnemonic: str) -> Callable[[Assembler], None]:
    return lambda a: a.emit(mnemonic)


def _define_unary(mnemonic: str) -> Callable[[Assembler, Operand], None]:
    return lambda a, operand: a.emit(mnemonic, operand)


def _define_binary(mnemonic: str) -> Callable[[Assembler, RegisterOrMemory, Operand], None]:
    return lambda a, destination, source: a.emit(mnemonic, destination, source)


class Assembler:
    """Records the instructions of one codelet. Operands are in Intel order: destination first.

    It offers only instructions that Unicorn executes correctly: no x87, AVX, FMA or BMI.
    """

    def __init__(self, *, record_origins: bool = False) -> None:
        self._items: list[Instruction | Label] = []
        self._out_of_line: list[Instruction | Label] = []
        self._phases: tuple[Phase, ...] = ()
        self._hot_entries: list[Label] = []
        # An instruction's origins exclude the Python frames that were active when the assembler was created.
        self._outer_frames = set(_walk_frames(sys._getframe())) if record_origins else None

    def finish(self, name: str, number: int | None = None, description: str = "") -> Codelet:
        """Return the recorded instructions as a codelet, with the out-of-line blocks at its end."""
        first_out_of_line = next((item for item in self._out_of_line if isinstance(item, Label)), None)
        return Codelet(
            name, self._items + self._out_of_line, number, description, self._hot_entries, first_out_of_line
        )

    def emit(self, mnemonic: str, *operands: Operand) -> None:
        origins = self._collect_origins(self._outer_frames) if self._outer_frames else ()
        self._items.append(Instruction(mnemonic, operands, self._phases, origins))

    @staticmethod
    def _collect_origins(outer_frames: set[FrameType]) -> tuple[Origin, ...]:
        return tuple(
            Origin(frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name)
            for frame in reversed(list(_walk_frames(sys._getframe())))
            if frame not in outer_frames and frame.f_globals["__name__"] not in (__name__, "contextlib")
        )

    # Labels and structure

    def bind(self, label: Label, *, hot: bool = False) -> None:
        """Bind `label` to the current position. `hot` marks it as a frequent target of indirect jumps."""
        self._items.append(label)
        if hot:
            self._hot_entries.append(label)

    def here(self, name: str = "", *, hot: bool = False) -> Label:
        """Create a label called `name`, bind it to the current position and return it."""
        label = Label(name)
        self.bind(label, hot=hot)
        return label

    @property
    def falls_through(self) -> bool:
        """Whether execution can reach the next instruction emitted."""
        last = self._items[-1] if self._items else None
        return not (isinstance(last, Instruction) and last.mnemonic in _NO_FALL_THROUGH)

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        """Group the instructions of the `with` block under `name` in listings."""
        outer_phases = self._phases
        self._phases = (*outer_phases, Phase(name))
        yield
        self._phases = outer_phases

    @contextmanager
    def when(self, condition: Cond) -> Iterator[None]:
        """Emit a `with` block that executes only if `condition` holds."""
        skip = Label()
        self.jcc(~condition, skip)
        yield
        self.bind(skip)

    @contextmanager
    def out_of_line(self, label: Label) -> Iterator[None]:
        """Emit the `with` block at the end of the codelet, starting at `label`.

        If the block falls through, it jumps back to the current position.
        """
        inline_items = self._items
        self._items = [label]
        yield
        if self.falls_through:
            resume = Label()
            self.jmp(resume)
            inline_items.append(resume)
        self._out_of_line += self._items
        self._items = inline_items

    def rarely(self, condition: Cond, name: str = "") -> AbstractContextManager[None]:
        """Emit a `with` block that executes only if `condition` holds, out of line under the label `name`.

        Unlike with `when`, the common case takes no jump.
        """
        label = Label(name)
        self.jcc(condition, label)
        return self.out_of_line(label)

    # Instructions

    def jcc(self, condition: Cond, target: Label) -> None:
        self.emit(f"j{condition.value}", target)

    def setcc(self, condition: Cond, destination: Reg8) -> None:
        self.emit(f"set{condition.value}", destination)

    def cmov(self, condition: Cond, destination: Reg, source: Reg | Mem) -> None:
        self.emit(f"cmov{condition.value}", destination, source)

    def lea(self, destination: Reg, address: Mem) -> None:
        self.emit("lea", destination, address.sized(0))

    def movsx(self, destination: Reg, source: Reg | Mem) -> None:
        self.emit("movsxd" if source.size == 4 else "movsx", destination, source)

    def roundsd(self, destination: Xmm, source: Xmm | Mem, mode: int) -> None:
        self.emit("roundsd", destination, source, mode)

    def load(self, destination: Reg64, source: Reg | Mem) -> None:
        """Load `source`, of any width, into `destination`, zero-extended."""
        if source.size < 4:
            self.movzx(destination.r32, source)
        else:
            self.mov(destination.sized(source.size), source)

    def zero(self, register: Reg) -> None:
        """Set `register` to 0. Clobbers the flags."""
        self.xor(register.r32, register.r32)

    def jump_if_zero(self, register: Reg, target: Label) -> None:
        self.test(register, register)
        self.jcc(Cond.ZERO, target)

    def jump_if(self, left: Reg | Mem, condition: Cond, right: Reg | Mem | int, target: Label) -> None:
        """Compare `left` with `right`, and jump to `target` if `condition` holds."""
        self.cmp(left, right)
        self.jcc(condition, target)

    mov, movzx, xchg = _define_binary("mov"), _define_binary("movzx"), _define_binary("xchg")
    push, pop = _define_unary("push"), _define_unary("pop")
    add, adc, sub, sbb = (
        _define_binary("add"),
        _define_binary("adc"),
        _define_binary("sub"),
        _define_binary("sbb"),
    )
    and_, or_, xor = _define_binary("and"), _define_binary("or"), _define_binary("xor")
    cmp, test, lock_add = _define_binary("cmp"), _define_binary("test"), _define_binary("lock add")
    shl, shr, sar = _define_binary("shl"), _define_binary("shr"), _define_binary("sar")
    rol, ror = _define_binary("rol"), _define_binary("ror")
    btc, btr, bts, bsr = (
        _define_binary("btc"),
        _define_binary("btr"),
        _define_binary("bts"),
        _define_binary("bsr"),
    )
    bt, bsf, popcnt = _define_binary("bt"), _define_binary("bsf"), _define_binary("popcnt")
    neg, not_, bswap = _define_unary("neg"), _define_unary("not"), _define_unary("bswap")
    imul, mul, idiv, div = (
        _define_binary("imul"),
        _define_unary("mul"),
        _define_unary("idiv"),
        _define_unary("div"),
    )
    cdq, cqo = _define_nullary("cdq"), _define_nullary("cqo")
    jmp, call = _define_unary("jmp"), _define_unary("call")
    ret, leave, hlt, ud2 = (
        _define_nullary("ret"),
        _define_nullary("leave"),
        _define_nullary("hlt"),
        _define_nullary("ud2"),
    )

    movd, movq, movups = _define_binary("movd"), _define_binary("movq"), _define_binary("movups")
    movss, movsd, movaps = _define_binary("movss"), _define_binary("movsd"), _define_binary("movaps")
    addss, subss, mulss, divss = (
        _define_binary("addss"),
        _define_binary("subss"),
        _define_binary("mulss"),
        _define_binary("divss"),
    )
    addsd, subsd, mulsd, divsd = (
        _define_binary("addsd"),
        _define_binary("subsd"),
        _define_binary("mulsd"),
        _define_binary("divsd"),
    )
    sqrtsd, xorps = _define_binary("sqrtsd"), _define_binary("xorps")
    ucomiss, ucomisd = _define_binary("ucomiss"), _define_binary("ucomisd")
    cvtsi2ss, cvtsi2sd = _define_binary("cvtsi2ss"), _define_binary("cvtsi2sd")
    cvttss2si, cvttsd2si = _define_binary("cvttss2si"), _define_binary("cvttsd2si")
    cvtss2sd, cvtsd2ss = _define_binary("cvtss2sd"), _define_binary("cvtsd2ss")


def _walk_frames(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


def phase[A: Assembler, **P, R](macro: Callable[Concatenate[A, P], R]) -> Callable[Concatenate[A, P], R]:
    """Decorate `macro` so that listings show its name above the instructions that it emits."""

    @wraps(macro)
    def emit_in_phase(a: A, /, *args: P.args, **kwargs: P.kwargs) -> R:
        with a.phase(macro.__name__):
            return macro(a, *args, **kwargs)

    return emit_in_phase

"""Inspecting the running thread"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from asm.listing_text import Role, Row, Span
from jvm.debugger.addresses import format_number
from jvm.debugger.errors import DebuggerError
from jvm.debugger.inspection import MAX_SNAPSHOT_FRAMES
from jvm.debugger.slot_types import UNKNOWN
from jvm.debugger.symbols import find_code_address
from jvm.debugger.values import Value
from jvm.debugger.vm_names import GLOBAL_NAMES, REGISTER_NOTE, get_register_name
from jvm.errors import LaunchError
from jvm.inspect.codelet_names import CodeletNames
from jvm.inspect.metadata import find_object_klass, object_view
from jvm.inspect.metadata.contents_text import describe_contents
from jvm.inspect.text import create_plain_span, format_comment, format_heading
from jvm.runtime.values import to_signed
from jvm.terminal import views
from jvm.terminal.commands.registry import command, parse_number
from jvm.terminal.stop_views import format_displays, format_exception_steps
lazy from jvm.terminal.shell import Shell

_UNIT_SIZES = {"b": 1, "h": 2, "w": 4, "g": 8}
_MAX_UNIT_COUNT, _MAX_FRAME_COUNT = 4096, 100_000


@command("screen", "list", "l")
def screen(shell: Shell, text: str) -> list[Row]:
    """Show the screen again."""
    return shell.format_screen()


@command("regs", "registers")
def regs(shell: Shell, text: str) -> list[Row]:
    """Show all registers, each with its meaning."""
    rows = views.format_registers(shell.snapshot, shell.previous_snapshot, shell.layout.width)
    return rows or [format_comment("No generated code is running.")]


@command("frame [N]", "f")
def frame(shell: Shell, text: str) -> list[Row]:
    """Show each slot of a frame, with its offset, name and value."""
    if text:
        _select_frame(shell, parse_number(text.removeprefix("#"), minimum=0))
    if shell.frame is None:
        raise DebuggerError("no Java method is running")
    return views.format_frame(shell.frame, shell.layout.width)


def _select_frame(shell: Shell, frame_number: int) -> None:
    count = len(shell.snapshot.frames)
    if not 0 <= frame_number < count:
        raise DebuggerError(
            f"the frames to choose from are 0 to {count - 1}" if count else "no Java method is running"
        )
    shell.frame_number = frame_number


@command("up [N]")
def up(shell: Shell, text: str) -> list[Row]:
    """Select the caller's frame."""
    _select_frame(shell, shell.frame_number + parse_number(text, default=1))
    return shell.format_screen()


@command("down [N]")
def down(shell: Shell, text: str) -> list[Row]:
    """Select the callee's frame."""
    _select_frame(shell, shell.frame_number - parse_number(text, default=1))
    return shell.format_screen()


@command("bt [N]", "backtrace", "where")
def bt(shell: Shell, text: str) -> Iterable[Row]:
    """List the frames of this thread, innermost first."""
    snapshot, limit = shell.snapshot, min(parse_number(text, default=MAX_SNAPSHOT_FRAMES), _MAX_FRAME_COUNT)
    if limit > len(snapshot.frames) and snapshot.has_more_frames:
        return views.format_backtrace(*shell.session.get_backtrace(limit=limit), shell.frame_number)
    has_more = snapshot.has_more_frames or limit < len(snapshot.frames)
    return views.format_backtrace(snapshot.frames[:limit], has_more, shell.frame_number)


def _evaluate(shell: Shell, text: str) -> Value:
    return shell.session.evaluate(text, shell.frame)


def _get_recorded_text(shell: Shell, text: str) -> str:
    """Return the selected snapshot's text for the local or register `text`, or ""."""
    if local := text and shell.frame and shell.frame.local(text):
        return local.text
    register = shell.snapshot.register(get_register_name(text[1:])) if text[:1] in ("$", "%") else None
    return f"{register.bits:#x}, {register.meaning}" if register and register.meaning else ""


@command("print VALUE", "p")
def print_(shell: Shell, text: str) -> list[Row]:
    """Show a value: a collection by its contents, another object field by field.

    print account                   a local or a field, by Java's rules
    print ((Base) square).side      a cast; also this, super and Outer.this
    print account.balance           a field; args[0] and args.length for arrays
    print Account.spare             a static field; the class alone is its mirror
    print total / n > 2 && !done    Java's operators and literals
    print names.get(0).length()     read-only methods of Strings, boxes, collections and maps
    print/r names                   a collection's own header and fields
    print $r13 + 1                  a register or an address
    print _active_table[vtos][178]  a global of the VM; an opcode can go by name
    print CacheEntry.f1             the offset, size and description of a struct's field
    """
    is_raw, text = bool(re.match(r"/r\b", text)), re.sub(r"^/r\b\s*", "", text)
    session, recorded_text = shell.session, _get_recorded_text(shell, text)
    if recorded_text.startswith("("):
        return [[create_plain_span(f"{text} = "), Span(Role.ANNOTATION, recorded_text)]]
    value = _evaluate(shell, text)
    if value.type in ("A", UNKNOWN) and find_object_klass(session.vm, value.bits):
        if not is_raw and (contents := describe_contents(session.vm, value.bits)):
            row = [create_plain_span(f"{text} = "), Span(Role.ANNOTATION, contents)]
            return views.wrap_row(row, shell.layout.width)
        return list(object_view(session.vm, value.bits))
    description = value.constant_text or session.addresses.describe_value(value.type, value.bits)
    is_address = value.type == UNKNOWN or (
        value.type == "I" and re.fullmatch(r"0x\w+(?:\s*[-+]\s*\w+)*", text)
    )
    if is_address and (target := session.addresses.describe_address(value.bits)):
        description = f"{value.bits:#x}, {target}"
    elif value.type == UNKNOWN and value.is_constant and abs(literal := to_signed(value.bits, 64)) < 1 << 32:
        description = str(literal)
    if value.note == REGISTER_NOTE:
        recorded_text = _get_recorded_text(shell, f"${text}")
    note = format_comment(f" ({value.note})") if value.note else []
    return [[create_plain_span(f"{text} = "), Span(Role.ANNOTATION, recorded_text or description), *note]]


@command("display [VALUE]")
def display(shell: Shell, text: str) -> list[Row]:
    """Show a value at every stop; without one, show them all now."""
    displays = [shell.session.display(text)] if text else shell.session.snapshot.displays
    return format_displays(displays, shell.layout.width) or [format_comment("No displays.")]


@command("undisplay [N...]")
def undisplay(shell: Shell, text: str) -> list[Row]:
    """Delete these displays, or all."""
    shell.session.undisplay(*map(parse_number, text.split()))
    return []


@command("exception")
def exception(shell: Shell, text: str) -> list[Row]:
    """List the steps of the latest exception, from its throw to its handler.

    They are recorded while the program is stepped, and while a catchpoint is set.
    """
    steps = next(
        (each.exception_steps for each in reversed(shell.session.history) if each.exception_steps), ()
    )
    rows = format_exception_steps(steps, shell.layout.width)
    return rows or [format_comment("No exception has been recorded; `catch` stops at the next one.")]


@command("whatis VALUE")
def whatis(shell: Shell, text: str) -> list[Row]:
    """Describe any address or number."""
    addresses, bits = shell.session.addresses, _evaluate(shell, text).require_bits()
    description, region = addresses.describe_address(bits), addresses.get_region_name(bits)
    if not description and bits < 1 << 32 and find_object_klass(shell.session.vm, bits << 3):
        description = f"as a compressed reference, {addresses.describe_address(bits << 3)}"
    elif region:
        description = f"{description or 'nothing in use'} ({region})"
    return [
        [
            create_plain_span(f"{bits:#x}: "),
            Span(Role.ANNOTATION, description or f"the number {format_number(bits)}, and no address in use"),
        ]
    ]


@command("x/FORMAT VALUE")
def x(shell: Shell, text: str) -> Iterator[Row]:
    """Examine memory: x/16b $r13, x/4g $rsp, x/5i $rip.

    The format is a count and a unit: b, h, w or g for 1, 2, 4 or 8 bytes, or i for instructions. A d makes it
    decimal. Words of 8 bytes, the default, are explained.
    """
    match = re.fullmatch(r"(?:/([0-9]{0,9})([bhwgixd]{0,2})(?:\s+|$))?((?!/).*)", text)
    if not match:
        raise DebuggerError("the format is a count and a unit, as in x/16b $r13; `help x` says more")
    count, letters = int(match[1] or 1), match[2] or ""
    if not 0 < count <= _MAX_UNIT_COUNT:
        raise DebuggerError(f"the count can be 1 to {_MAX_UNIT_COUNT}")
    session, address = shell.session, _evaluate(shell, match[3]).require_bits()
    if "i" in letters:
        yield from _format_instructions(shell, address, count)
        return
    size = next((size for letter, size in _UNIT_SIZES.items() if letter in letters), 8)
    data, row_size = session.read_memory(address, count * size), 8 if size in (1, 8) else 16
    for offset in range(0, len(data), row_size):
        chunk = data[offset : offset + row_size]
        words = [
            int.from_bytes(chunk[start : start + size], "little") for start in range(0, len(chunk), size)
        ]
        cells = [
            str(to_signed(word, 8 * size)) if "d" in letters else f"{word:0{2 * size}x}" for word in words
        ]
        description = session.addresses.describe_address(words[0] if size == 8 else address + offset)
        yield [
            Span(Role.ADDRESS, f"{address + offset:#x}:  "),
            create_plain_span(" ".join(cells)),
            Span(Role.ANNOTATION, (f"  {description}" if description else "")),
        ]


def _format_instructions(shell: Shell, address: int, count: int) -> list[Row]:
    if not (located := shell.session.code.find_instruction(address)):
        raise DebuggerError(f"no instruction of the interpreter starts at {address:#x}")
    rows = views.format_codelet(located.codelet, shell.snapshot.position, shell.layout.syntax)
    instructions = [row for row in rows if len(row) > 1 and row[1].role is Role.ADDRESS]
    return [row for row in instructions if int(row[1].text.strip(" :"), 16) >= address][:count]


@command("disas [TEMPLATE]", "disassemble")
def disas(shell: Shell, text: str) -> list[Row]:
    """List the current template, or any codelet by name or address."""
    position, interpreter = shell.snapshot.position, shell.session.vm.interpreter
    if not text and not position:
        raise DebuggerError("no generated code is running; name a template, as in `disas iadd`")
    if text[:1] in ("$", "%") or text.partition("[")[0].partition(".")[0] in GLOBAL_NAMES:
        text = hex(_evaluate(shell, text).bits)
    elif (address := find_code_address(interpreter, text)) is not None:
        text = hex(address)
    try:
        codelets = (
            [position.codelet] if position and not text else CodeletNames(interpreter).find_codelets(text)
        )
    except LaunchError as error:
        raise DebuggerError(str(error)) from None
    rows = []
    for codelet in codelets:
        rows.append(
            format_heading(codelet.name + (f": {codelet.description}" if codelet.description else ""))
        )
        rows += views.format_codelet(codelet, position, shell.layout.syntax)
    return rows

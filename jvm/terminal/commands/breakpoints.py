"""Breakpoints"""

from __future__ import annotations

from asm.listing_text import Role, Row
from jvm.debugger.breakpoints import Breakpoint
from jvm.debugger.errors import DebuggerError
from jvm.inspect.text import create_plain_span, format_comment, format_count, format_table
from jvm.terminal.commands.registry import command, parse_number
lazy from jvm.terminal.shell import Shell


def _format_confirmation(breakpoint: Breakpoint) -> list[Row]:
    warning_rows = [format_comment(f"  {breakpoint.warning}")] if breakpoint.warning else []
    return [[create_plain_span(breakpoint)], *warning_rows]


@command("break LOCATION", "b")
def break_(shell: Shell, text: str) -> list[Row]:
    """Stop at a method, bytecode, line, template, address or milestone of a class.

    break Account.main              its first bytecode; main(I) picks an overload, <init> is a constructor
    break defineClass1              a native method; a condition can use $this, $1, $2 and so on
    break Account.main@16           a bci
    break Account.main:getfield     each getfield there, also once it is rewritten
    break Account.java:12           a line
    break getstatic                 a template, whenever the program's own code uses it
    break zerolocals                any other codelet or entry that `hotplate dump --list` names
    break *0x50004a31               an x86 instruction
    break gc                        the start of each pause; add young, full, or for G1 start, mixed,
                                    remark, cleanup, mark, rebuild, refine or all
    break linked Account            also parsed, loaded, verified, rewritten and initialised
    break parse_method Account.main  when its ConstMethod is measured, allocated and filled in

    break Account.java:12 if i > 3  only when a condition is true; `help print` shows the forms

    The class need not be loaded yet.
    """
    return _format_confirmation(shell.session.break_at(shell.qualify_line(text)))


@command("tbreak LOCATION", "tb")
def tbreak(shell: Shell, text: str) -> list[Row]:
    """Like break, but its first stop deletes it."""
    return _format_confirmation(shell.session.break_at(shell.qualify_line(text), is_temporary=True))


@command("condition N [VALUE]")
def condition(shell: Shell, text: str) -> list[Row]:
    """Stop at breakpoint N only when VALUE is true; without one, always."""
    number, *expression = text.split(maxsplit=1) or [""]
    return [[create_plain_span(shell.session.set_condition(parse_number(number), *expression))]]


@command("ignore N COUNT")
def ignore(shell: Shell, text: str) -> list[Row]:
    """Pass the next COUNT hits of breakpoint N."""
    if len(words := text.split()) != 2:
        raise DebuggerError("ignore takes the number of a breakpoint and a count, as in `ignore 1 100`")
    breakpoint = shell.session.ignore(parse_number(words[0]), parse_number(words[1], minimum=0))
    count = format_count(breakpoint.ignore_count, "hit")
    return [[create_plain_span(f"{breakpoint.noun} {breakpoint.number} will pass its next {count}.")]]


@command("watch VALUE")
def watch(shell: Shell, text: str) -> list[Row]:
    """Stop at each write to a field, an array element or a local.

    watch Account.spare             a static field
    watch Account.balance           a field of all objects, at each putfield
    watch account.balance           one object's field, wherever the collector moves it
    watch prices[3]                 an element
    watch total                     a local of this call
    watch total if $new < $old      only when a condition is true

    A store bytecode stops before it writes. Unsafe, a VarHandle, reflection, arraycopy or any other native code
    stops after it has changed the value, except for a field of all objects.
    """
    return _format_confirmation(
        shell.session.watch(text, frame_id=shell.frame.id if shell.frame_number and shell.frame else None)
    )


@command("rwatch FIELD")
def rwatch(shell: Shell, text: str) -> list[Row]:
    """Stop before each getfield or getstatic of Class.field."""
    return _format_confirmation(shell.session.watch(text, reads=True))


@command("jvmti access|modification FIELD")
def jvmti(shell: Shell, text: str) -> list[Row]:
    """Stop at JVMTI's events for Class.field; it needs the option --jvmti.

    jvmti access Account.balance        FieldAccess, which the template's hook posts before each read
    jvmti modification Account.balance  FieldModification, before each write

    `if` adds a condition, in which $old is the field's value and $new the one to be written.
    """
    kind, _, field = text.partition(" ")
    if kind not in ("access", "modification"):
        raise DebuggerError("write `jvmti access Class.field` or `jvmti modification Class.field`")
    return _format_confirmation(shell.session.watch_with_jvmti(field, reads=kind == "access"))


@command("catch [CLASS]")
def catch(shell: Shell, text: str) -> list[Row]:
    """Stop when an exception is thrown in the program's code, or reaches it.

    With a class, only for that and its subclasses. `step` then tells the search for a handler,
    and `stepi` shows its code. `if` adds a condition, in which $exception is the exception.
    """
    return _format_confirmation(
        shell.session.catch(text.removeprefix("throw").strip() if text.split()[:1] == ["throw"] else text)
    )


def _format_counts(breakpoint: Breakpoint) -> str:
    ignored = f", will pass {breakpoint.ignore_count}" if breakpoint.ignore_count else ""
    return format_count(breakpoint.hits, "hit") + ignored


@command("breakpoints")
def breakpoints(shell: Shell, text: str) -> list[Row]:
    """List the breakpoints."""
    cells = [
        (b.number, b.kind_name.lower(), b.description, _format_counts(b)) for b in shell.session.breakpoints
    ]
    return list(format_table((Role.LABEL, Role.COMMENT, Role.PLAIN, Role.ADDRESS), cells)) or [
        format_comment("No breakpoints.")
    ]


@command("delete [N...]", "d")
def delete(shell: Shell, text: str) -> list[Row]:
    """Delete these breakpoints, or all."""
    shell.session.delete(*map(parse_number, text.split()))
    return []

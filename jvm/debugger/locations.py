"""Create breakpoints from the arguments of `break`, `until` and `catch`.

A location is checked against its class file immediately. Invalid or unreachable locations raise DebuggerError.
"""

from __future__ import annotations

import re
from functools import partial

from jvm.debugger import unreachable
from jvm.debugger.breakpoints import (
    AddressBreakpoint,
    Breakpoint,
    Catchpoint,
    CodeBreakpoint,
    LifecycleBreakpoint,
)
from jvm.debugger.bytecode_positions import (
    OPS,
    MethodPosition,
    find_line_bcis,
    find_op_bcis,
    has_source_file,
    iterate_line_numbers,
    parse_op,
    select_bcis,
)
from jvm.debugger.collection.breakpoint import CollectionBreakpoint
from jvm.debugger.errors import DebuggerError, format_suggestion
from jvm.debugger.intrinsic_calls import decode_method
from jvm.debugger.names import ClassName, format_choices, is_method_named, split_member, to_dotted_name
from jvm.debugger.native_breakpoints import create_native_breakpoint, find_native_holder
from jvm.debugger.parsing import PARSE_METHOD, create_parse_breakpoint
from jvm.debugger.symbols import find_code_address
from jvm.errors import LaunchError
from jvm.inspect.codelet_names import CodeletNames
from jvm.runtime.events import MILESTONES
from templates.layouts.metadata import Access
from templates.linkage import Stub
lazy from jvm.debugger.session import Session

_LOCATION_FORMS = (
    "Class.method, Class.method@bci, Class.method:opcode, File.java:line, "
    "a template, *address or `linked Class`"
)
_IN_METHOD = re.compile(r"(?s)(?P<method>.+?)(?:@(?P<bci>[0-9]{1,9})|(?<!:):(?P<op>(?:wide )?\w+))?")


def create_breakpoint(session: Session, text: str) -> Breakpoint:
    """Create a breakpoint at the location `text`, which has one of the forms that `help break` lists."""
    words = text.split()
    if not words:
        raise DebuggerError(f"say where to stop: {_LOCATION_FORMS}")
    if words[0] == "gc":
        return CollectionBreakpoint(words[1:], uses_g1=bool(session.vm.options.use_g1_gc))
    if (milestone := words[0].replace("initialized", "initialised")) in MILESTONES and len(words) <= 2:
        name = session.names.resolve_class_name(words[1]) if words[1:] else None
        unreachable.check_milestone(session, milestone, name)
        return warn_if_unknown(session, LifecycleBreakpoint(milestone, name.pattern if name else None), name)
    if words[0] in (PARSE_METHOD, f"ClassFileParser::{PARSE_METHOD}"):
        return create_parse_breakpoint(session, text.removeprefix(words[0]).strip())
    if text.startswith("*"):
        return _create_address_breakpoint(session, session.evaluate(text[1:]).bits)
    if (address := find_code_address(session.vm.interpreter, text)) is not None:
        return (
            _create_entry_breakpoint(session, text, [address])
            if "::" in text
            else _create_address_breakpoint(session, address)
        )
    if match := re.fullmatch(r"(?:(.+\.\w+):)?([0-9]{1,9})", text):
        return _create_line_breakpoint(session, match[1], int(match[2]))
    if (
        "::" in text
        and not session.names.resolve_class_name(text.partition("(")[0].rpartition("::")[0]).files
    ):
        symbols = [symbol for symbol in session.vm.interpreter.entries if "::" in symbol]
        matching_symbols = [symbol for symbol in symbols if symbol.endswith(text[text.rindex("::") :])]
        hint = format_suggestion(text, symbols, "for a class that does not exist yet, write Class.method")
        hint = f"; did you mean {matching_symbols[0]}?" if matching_symbols else hint
        raise DebuggerError(f"no runtime function or method is called {text}{hint}")
    if "." in text or "::" in text:
        return _create_method_breakpoint(session, text)
    return _create_named_breakpoint(session, text)


def warn_if_unknown(session: Session, breakpoint: Breakpoint, name: ClassName | None) -> Breakpoint:
    """Return `breakpoint`, with a warning if no known class has `name`."""
    if name and not name.files:
        breakpoint.warning = session.names.describe_unknown_class(name.text)
    return breakpoint


def _create_method_breakpoint(session: Session, text: str) -> Breakpoint:
    match = _IN_METHOD.fullmatch(text)
    assert match
    subject, names, bci = match["method"], session.names, int(match["bci"] or 0)
    class_text, method_name, descriptor = split_member(subject, _LOCATION_FORMS)
    op, widened = parse_op(match["op"]) if match["op"] else (None, None)
    if op is not None:
        unreachable.check_template(session, op)

    classes = names.find_classes("java.lang.Object" if class_text.startswith("[") else class_text)
    holders = [
        each
        for each in classes
        if any(is_method_named(m, method_name, descriptor) for m in each.file.methods)
    ]
    is_inherited = bool(classes) and not holders
    if is_inherited:
        holders = [
            holder
            for each in classes
            if (holder := names.find_declaring_class(each, method_name, descriptor))
        ]
    if classes and not holders:
        methods = (
            m for each in classes for supertype in names.list_supertypes(each) for m in supertype.file.methods
        )
        known_names = (method.name + method.descriptor if descriptor else method.name for method in methods)
        requested = method_name + descriptor
        raise DebuggerError(
            f"{class_text} declares no method {requested}{format_suggestion(requested, known_names)}"
        )
    name = ClassName(
        holders[0].external_name if is_inherited else class_text, tuple(each.file for each in holders)
    )

    find_bcis = MethodPosition(name.pattern, method_name, descriptor, bci, op, widened).find_bcis
    members = [(f, m) for f in name.files for m in f.methods if is_method_named(m, method_name, descriptor)]
    matching_members = [member for member in members if find_bcis(*member)]
    natives = [member for member in members if member[1].access_flags & Access.NATIVE]
    if natives and not matching_members and subject == text:
        return create_native_breakpoint(session, text, natives)
    if members and not matching_members:
        unreachable.check_has_code(session, subject, members)
        if op is not None:
            mnemonics = {each.op.mnemonic for member in members for each in decode_method(*member).values()}
            hint = format_suggestion(op.mnemonic, mnemonics - {op.mnemonic})
            raise DebuggerError(f"{subject} has no {match['op']}{hint}")
        starts = (start for member in members for start in decode_method(*member))
        nearest = min(starts, key=lambda start: abs(start - bci), default=0)
        raise DebuggerError(f"no instruction of {subject} starts at bci {bci}; did you mean {nearest}?")
    unreachable.check_methods(session, subject, matching_members)

    breakpoint = CodeBreakpoint(text, find_bcis, op, name.pattern)
    breakpoint.is_in_java_base = any(map(names.is_in_java_base, name.files))
    if is_inherited:
        breakpoint.warning = (
            f"{class_text} inherits it, so this stops in {name.text}.{method_name}, and in no override"
        )
    return warn_if_unknown(session, breakpoint, name)


def _create_line_breakpoint(session: Session, path: str | None, line: int) -> Breakpoint:
    frame = session.snapshot.frame
    source = path.rpartition("/")[2] if path else frame.source_file if frame else ""
    if not source:
        raise DebuggerError(f"say in which file: File.java:{line}")

    is_from_source, find_bcis = partial(has_source_file, source), partial(find_line_bcis, source, line)
    breakpoint, user_files = (
        CodeBreakpoint(f"{source}:{line}", find_bcis),
        list(session.names.iterate_user_files()),
    )
    files = list(filter(is_from_source, user_files))
    files = files or list(filter(is_from_source, session.names.find_library_files(source)))
    breakpoint.is_in_java_base = any(map(session.names.is_in_java_base, files))
    lines = {
        number
        for file in files
        for method in file.methods
        for _, number in iterate_line_numbers(file, method)
    }
    if files and not lines:
        raise DebuggerError(f"the classes of {source} have no line numbers; compile them with -g")
    if files and line not in lines:
        nearest = min(lines, key=lambda number: (number < line, abs(number - line)))
        raise DebuggerError(f"line {line} of {source} has no code; did you mean {nearest}?")
    members = [(file, method) for file in files for method in file.methods if find_bcis(file, method)]
    unreachable.check_methods(session, f"line {line} of {source}", members)
    if not files:
        known_names = filter(None, (file.attributes.read_symbol("SourceFile") for file in user_files))
        breakpoint.warning = (
            f"it waits, since no class from {source} is known yet{format_suggestion(source, known_names)}"
        )
    return breakpoint


def _create_address_breakpoint(session: Session, address: int) -> Breakpoint:
    if not session.code.find_instruction(address):
        description = session.addresses.describe_address(address)
        raise DebuggerError(
            f"no instruction of the interpreter starts at {address:#x}"
            + (f" ({description})" if description else "")
        )
    return _create_entry_breakpoint(
        session, f"*{address:#x}, {session.addresses.describe_address(address)}", [address]
    )


def _create_entry_breakpoint(session: Session, text: str, addresses: list[int]) -> Breakpoint:
    unreachable.check_addresses(session, text, addresses)
    return AddressBreakpoint(text, addresses)


def _create_named_breakpoint(session: Session, text: str) -> Breakpoint:
    """Create a breakpoint at the template, codelet, entry or method of a user class that is called `text`."""
    breakpoint: Breakpoint
    if text.lower() in OPS or text.startswith("wide "):
        op, widened = parse_op(text)
        unreachable.check_template(session, op)
        breakpoint = CodeBreakpoint(f"the template of {text.lower()}", partial(find_op_bcis, op, widened), op)
        breakpoint.skips_library = True
        return breakpoint
    name, suffix = re.findall(r"(?s)([^@:(]*)(.*)", text)[0]
    methods = {
        method.name: file.name for file in session.names.iterate_user_files() for method in file.methods
    }
    if name in methods:
        owners = {
            file.name
            for file in session.names.iterate_user_files()
            if any(m.name == name for m in file.methods)
        }
        if len(owners) > 1:
            choices = format_choices(f"{to_dotted_name(owner)}.{name}" for owner in owners)
            raise DebuggerError(f"several classes have a method {name}: {choices}")
        return _create_method_breakpoint(session, f"{to_dotted_name(methods[name])}.{name}{suffix}")

    interpreter = session.vm.interpreter
    entries = {symbol.rpartition("::")[2]: address for symbol, address in interpreter.entries.items()}
    entries |= interpreter.entries  # a stub keeps its name where a runtime function has the same one
    if text in entries:
        return _create_entry_breakpoint(session, text, [entries[text]])
    try:
        (codelet, *others) = CodeletNames(interpreter).find_codelets(text)
    except LaunchError:
        if holder := find_native_holder(session, name):
            return _create_method_breakpoint(session, f"{holder}.{text}")
        known_names = (*OPS, *entries, *methods, *MILESTONES)
        hint = format_suggestion(text.split()[0], known_names, f"break takes {_LOCATION_FORMS}")
        if session.names.resolve_class_name(text).files:
            hint = f"; for a class, say {text}.METHOD or `break initialised {text}`"
        raise DebuggerError(f"no template or method is called {text}{hint}") from None
    if others:
        raise DebuggerError(f"{text} names {len(others) + 1} templates; give one")
    if codelet.number is not None and codelet.name in OPS:
        return _create_named_breakpoint(session, codelet.name)
    entry_addresses = [address for address in entries.values() if codelet.start <= address < codelet.end]
    return _create_entry_breakpoint(
        session, codelet.name, [e.address for e in codelet.hot_entries] or entry_addresses or [codelet.start]
    )


def create_until_target(session: Session, text: str) -> Breakpoint:
    """Create the breakpoint for `until`: at the location `text` or, if that is empty, at any later line."""
    if not (frame := session.snapshot.frame):
        raise DebuggerError("no method is running; `step` goes to the next one")
    if text:
        if not isinstance(
            target := create_breakpoint(session, text), CodeBreakpoint
        ) or target.warning.startswith("it waits"):
            raise DebuggerError(f"until takes a line, a method or a bytecode of a known class, not {text}")
        return target
    bcis = [
        each.bci
        for each in frame.bytecodes
        if each.bci > frame.bci and (each.line != frame.line or each.line < 0)
    ]
    method = session.get_method(frame)
    return CodeBreakpoint("", partial(select_bcis, (method.holder.file.name, *method.key), bcis))


def create_catchpoint(session: Session, text: str) -> Breakpoint:
    """Create a catchpoint for the class `text` and its subclasses, or for any exception if `text` is empty."""
    name = session.names.resolve_class_name(text) if text else None
    if name:
        unreachable.check_throwable(session, name)
    return warn_if_unknown(
        session,
        Catchpoint(name.pattern if name else None, session.vm.interpreter.get_address(Stub.THROW_EXCEPTION)),
        name,
    )

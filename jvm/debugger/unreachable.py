"""Reject breakpoints that could never be hit. Each function raises DebuggerError with the reason."""

from __future__ import annotations

import re
from collections.abc import Sequence

from jvm.classfile.symbols import VmSymbols
from jvm.debugger.breakpoints import Breakpoint
from jvm.debugger.errors import DebuggerError
from jvm.debugger.intrinsic_calls import Member
from jvm.debugger.java_scope import DeclaredField
from jvm.debugger.names import ClassName, JavaClass, format_choices, to_dotted_name
from templates.bytecodes import Op
from templates.collector.codelets import is_collector_codelet
from templates.layouts.metadata import Access, ClassState
from templates.layouts.thread import Globals
from templates.linkage import Runtime, Stub, get_symbol
lazy from jvm.debugger.session import Session

_STATE_AFTER_MILESTONE = {
    "parsed": ClassState.LOADED,
    "loaded": ClassState.LOADED,
    "initialised": ClassState.FULLY_INITIALIZED,
}
_COMPILER_ONLY_REASON = "only runs together with the template compiler, which the debugger turns off"
_UNUSED_ENTRIES = {
    get_symbol(Runtime.FREQUENCY_COUNTER_OVERFLOW): _COMPILER_ONLY_REASON,
    get_symbol(Stub.POLL_FROM_COMPILED): _COMPILER_ONLY_REASON,
    get_symbol(Stub.INTERPRET): _COMPILER_ONLY_REASON,
    get_symbol(Runtime.AT_SAFEPOINT): "only runs for -XX:+TraceBytecodes, which the debugger does not take",
}
_TRIVIAL_ENTRY = re.compile(r"empty|Object_init|getter_\w+")


def check_milestone(session: Session, milestone: str, name: ClassName | None) -> None:
    """Reject `milestone` if the class `name` never reaches it, or has reached it during start-up."""
    verify, files = session.vm.options.verify, name.files if name else ()
    if milestone == "verified" and verify == "none":
        raise DebuggerError("no class is verified under -Xverify:none")
    if not name or not files:
        return
    if milestone == "verified" and verify == "remote" and all(map(session.names.is_library, files)):
        raise DebuggerError(f"{name.text} is in the library, which is verified only under -Xverify:all")
    state = _STATE_AFTER_MILESTONE.get(milestone, ClassState.LINKED)
    if all(session.startup_states.get(file.name, ClassState.ALLOCATED) >= state for file in files):
        raise DebuggerError(f"{name.text} is {milestone} during the JDK's start-up, which is never shown")


def check_methods(session: Session, subject: str, members: Sequence[Member]) -> None:
    """Reject the location `subject` if all `members`, the methods that have its sites, only run during start-up."""
    if members and all(
        (method.name, method.descriptor) == VmSymbols.CLASS_INITIALIZER
        and session.startup_states.get(file.name) == ClassState.FULLY_INITIALIZED
        for file, method in members
    ):
        raise DebuggerError(f"{subject} only runs during the JDK's start-up, which is never shown")


def check_has_code(session: Session, subject: str, members: Sequence[Member]) -> None:
    """Reject the location `subject` if all `members` are native or abstract."""
    if not all(method.access_flags & (Access.NATIVE | Access.ABSTRACT) for _, method in members):
        return
    holder, method = members[0]
    if method.access_flags & Access.NATIVE:
        kind, remedy = "native", "leave out the bci or the opcode"
    else:
        implementations = [
            f"{to_dotted_name(file.name)}.{method.name}"
            for file in session.names.iterate_user_files()
            if any(
                each[1:3] == method[1:3] and not each.access_flags & Access.ABSTRACT for each in file.methods
            )
            and any(each.file.name == holder.name for each in session.names.list_supertypes(JavaClass(file)))
        ]
        kind, remedy = "abstract", "name an implementation"
        remedy += f": {format_choices(implementations)}" if implementations else ""
    raise DebuggerError(
        f"{subject} is {kind}, and a native or abstract method has no bytecode to stop at; {remedy}"
    )


def check_template(session: Session, op: Op) -> None:
    """Reject `op` if the VM's options disable the rewriting that produces it."""
    options = session.vm.options
    is_for_pairs = op.java_code in (Op.ILOAD, Op.ALOAD_0)
    if op is op.java_code or not (is_for_pairs or op.java_code in (Op.GETFIELD, Op.PUTFIELD)):
        return
    if not options.rewrite_bytecodes:
        raise DebuggerError(f"{op.mnemonic} never runs under -XX:-RewriteBytecodes")
    if is_for_pairs and not options.rewrite_frequent_pairs:
        raise DebuggerError(f"{op.mnemonic} never runs under -XX:-RewriteFrequentPairs")


def check_addresses(session: Session, subject: str, addresses: Sequence[int]) -> None:
    """Reject the location `subject` if the code at `addresses` never runs, or cannot stop, in the debugger."""
    interpreter = session.vm.interpreter
    codelets = {session.code[address].codelet for address in addresses}
    if any(map(is_collector_codelet, codelets)):
        raise DebuggerError(
            f"{subject} is part of the collector; `break gc` stops there, and `stepi` goes through its code"
        )
    if codelets == {interpreter.code.codelet_at(session.vm.globals.get_table(Globals.safept_table)[0])}:
        raise DebuggerError(f"{subject} {_UNUSED_ENTRIES[get_symbol(Runtime.AT_SAFEPOINT)]}")
    for symbol, address in interpreter.entries.items():
        if symbol in _UNUSED_ENTRIES and list(addresses) == [address]:
            raise DebuggerError(f"{subject} {_UNUSED_ENTRIES[symbol]}")
        if _TRIVIAL_ENTRY.fullmatch(symbol) and codelets == {interpreter.code.codelet_at(address)}:
            raise DebuggerError(
                f"{subject} never runs in the debugger, where a trivial method gets a frame too"
            )


def check_field(session: Session, field: DeclaredField, watchpoint: Breakpoint, *, on_read: bool) -> None:
    """Reject `watchpoint` if no bytecode accesses `field` after start-up."""
    names, (holder, info) = session.names, field
    if field.is_static and field.constant_index:
        files = (holder.file, *names.iterate_user_files())
        if not any(watchpoint.has_site_in(names, file, method) for file in files for method in file.methods):
            reason = "the compiler has inlined it" if on_read else "the VM sets it from the class file"
            raise DebuggerError(f"no bytecode accesses the constant {field.external_name}: {reason}")
    elif field.is_static and info.access_flags & Access.FINAL and not on_read:
        writers = [
            (holder.file, m) for m in holder.file.methods if watchpoint.has_site_in(names, holder.file, m)
        ]
        if not writers:
            raise DebuggerError(f"no bytecode writes the final field {field.external_name}")
        check_methods(session, f"the write to {field.external_name}", writers)


def check_throwable(session: Session, name: ClassName) -> None:
    """Reject the class `name` if it is known not to extend Throwable."""
    hierarchies = [session.names.list_supertypes(JavaClass(file)) for file in name.files]
    complete_hierarchies = [
        names for each in hierarchies if VmSymbols.OBJECT in (names := {t.file.name for t in each})
    ]
    if (
        hierarchies
        and len(complete_hierarchies) == len(hierarchies)
        and not any("java/lang/Throwable" in n for n in complete_hierarchies)
    ):
        raise DebuggerError(f"{name.text} is not a Throwable, so it is never thrown")

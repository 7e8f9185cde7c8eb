"""Every name that a view prints is accepted as input."""

import re

import pytest

import hotplate
from templates.layouts import metadata
from templates.layouts.cache_entry import CacheEntry
from templates.linkage import BARRIER_CALLS, JVMTI_CALLS, Runtime

CLASS = r"[\w.$]+(?:/0x[0-9a-f]{16})?"
METHOD = rf"(?<![\w.$/;]){CLASS}\.[\w$<>]+\([\w$/;\[]*\)\[*(?:L[\w$/]+;|\w)"
FIELD = rf"(?<![\w.$/;]){CLASS}\.[\w$]+:\[*(?:L[\w$/]+;|[A-Z]\b)"
# Errors that show that the name was understood.
ACCEPTED_ERRORS = re.compile(
    r"not loaded yet|native or abstract|start-up|needs an object|has no field|only runs|never runs"
    r"|part of the collector"
)


@pytest.fixture(scope="module")
def session(scopes_options, fastest_cpu):
    """In the body of the second lambda, which a hidden class has called."""
    with hotplate.debug("--cpu", fastest_cpu, *scopes_options, "Scopes", record=False) as session:
        session.break_at("Scopes.lambdas")
        session.run()
        session.delete()
        session.break_at("Scopes.lambda$lambdas$1")
        session.resume()
        session.delete()
        yield session


def run_command(session, line):
    try:
        return hotplate.command(session, line)
    except hotplate.DebuggerError as error:
        assert ACCEPTED_ERRORS.search(str(error)), f"{line}: {error}"
        return ""
    finally:
        assert not any("waits" in breakpoint.warning for breakpoint in session.breakpoints), line
        session.delete()


def test_class_and_member_names_are_accepted(session):
    commands = [
        "pool Scopes",
        "vtable Sub",
        "cpcache Inner",
        "bytecodes Scopes.lambdas",
        "bytecodes Scopes.main",
    ]
    text = "".join(hotplate.command(session, command) for command in commands)
    methods = {name for name in re.findall(METHOD, text) if "LambdaForm" not in name}
    fields, classes = set(re.findall(FIELD, text)), set(re.findall(r"\d +Class +(\S+)", text))
    assert "Scopes$Base.n:I" in fields and "Scopes$Base.inBase()V" in methods and "[LScopes$Sub;" in classes
    for method in methods:
        listing = run_command(session, f"method {method}")
        assert not listing or method.rpartition(".")[2] in listing
        run_command(session, f"break {method}")
    for field in fields:
        run_command(session, f"print {field}")
        run_command(session, f"rwatch {field}")
    for name in classes:
        run_command(session, f"klass {name}")


def test_array_class_and_inherited_member_names_are_accepted(session):
    for name in ("Scopes$Sub[]", "Sub[]", "[LScopes$Sub;", "[LScopes.Sub;"):
        assert hotplate.command(session, f"klass {name}").startswith("ArrayKlass Scopes$Sub[] at")
    assert hotplate.command(session, "mirror int").startswith("mirror of int")
    assert "Scopes$Base.inBase()V" in hotplate.command(session, "bytecodes Scopes$Sub.inBase()V")
    assert "(II)I" in hotplate.command(session, "method Math.max(int, int)").splitlines()[0]


def test_hidden_class_names_are_accepted(session):
    (location,) = re.findall(r"Scopes\$\$Lambda/\S+", hotplate.command(session, "bt"))
    name = location.rpartition(".")[0]
    assert name in hotplate.command(session, f"klass {name}")
    assert name in hotplate.command(session, f"x/b {location}")
    assert "Scopes$$Lambda.arg$1:I" in hotplate.command(session, f"bytecodes {name}.getAsInt")
    titles = re.findall(r"(?m)^InstanceKlass (\S+)", hotplate.command(session, "klass Scopes$$Lambda"))
    assert name in titles and len(set(titles)) == 2
    with pytest.raises(hotplate.DebuggerError, match=re.escape(name)):
        hotplate.command(session, "print Scopes$$Lambda")
    shell = hotplate.Shell(session)
    shell.execute("up")
    assert name in hotplate.View(shell.execute("klass Scopes$$Lambda"))
    assert hotplate.View(shell.execute("print Scopes$$Lambda.arg$1:I")).endswith(" = 1\n")

    breakpoint = session.break_at(location)
    methods = [m for m in session.vm.method_at.values() if m.is_rewritten and breakpoint.find_bcis(m)]
    assert [method.holder.external_name for method in methods] == [name]
    session.delete()


def test_codelet_entry_and_label_names_are_accepted(session):
    interpreter = session.vm.interpreter
    for function in BARRIER_CALLS | JVMTI_CALLS:
        with pytest.raises(hotplate.DebuggerError, match="no generated code calls"):
            session.evaluate(function.symbol)
    for function in set(Runtime) - {Runtime.RETURN_TO_VM, *BARRIER_CALLS, *JVMTI_CALLS}:
        assert session.evaluate(function.symbol).bits == interpreter.get_address(function)
        run_command(session, f"break {function.symbol}")
    for codelet in interpreter.code.codelets[::9]:
        run_command(session, f"break {codelet.name}")
        for address in {codelet.start + 1, *(label.address for label in codelet.offsets)} - {codelet.end}:
            assert session.evaluate(session.addresses.describe_address(address)).bits == address
    entry = hotplate.command(session, "print _active_table[vtos][178]").partition(", ")[2].strip()
    assert hotplate.command(session, f"disas {entry}").startswith("getstatic")
    for line in (f"break {entry}", "break wide iload", "help wide iload"):
        assert run_command(session, line)


def test_global_names_from_gdb_and_listings_are_accepted(session):
    expected = session.evaluate("_active_table[vtos][getstatic]").bits
    for text in ("_active_table._table[9][178]", "TemplateInterpreter::_active_table._table[9][178]"):
        assert session.evaluate(text).bits == expected
    listing = hotplate.command(session, "disas new") + hotplate.command(session, "disas zerolocals")
    names = set(re.findall(r"\b(?:Globals|JavaThread|Frame)\.\w+|%\w+|_\w+_table\[\w+\]", listing))
    assert {"JavaThread.tlab_top", "Frame.cache", "%ecx"} <= names
    for name in names:
        hotplate.command(session, f"print {name}")
    assert session.evaluate("JavaThread.stack_base").bits == session.vm.thread.struct.stack_base


def test_struct_field_names_in_listings_are_accepted(session):
    interpreter = session.vm.interpreter
    operands = (
        o for codelet in interpreter.code.codelets for each in codelet.instructions for o in each.operands
    )
    names = {
        name for o in operands for name in re.findall(r"\b_?[A-Z]\w+\.\w+", getattr(o, "name", "") or "")
    }
    fields = [CacheEntry.f1, metadata.Method.from_interpreted_entry, metadata.Klass.super_check_offset]
    assert {field.qualified_name for field in fields} <= names
    for name in names:
        hotplate.command(session, f"print {name}")
    for field in fields:
        note = f"the field's offset; {field.size} bytes: {field.description}"
        output = hotplate.command(session, f"print {field.qualified_name}")
        assert output == f"{field.qualified_name} = {field.offset} ({note})\n"


def test_slot_register_object_and_thread_names_are_accepted(session):
    frame = session.snapshot.frames[2]  # synchronized, with two references
    for slot in frame.fixed:
        assert session.evaluate(slot.name, frame).bits == slot.bits
        if re.match(r"mirror of|Method |ConstantPoolCache of", slot.text):
            assert session.evaluate(slot.text, frame).bits == slot.bits
    for slot in frame.locals:
        assert session.evaluate(f"local {slot.index}", frame).bits == slot.bits
    assert session.evaluate(frame.local("second").text).bits == frame.local("second").bits
    for name, bits in re.findall(r"(?m)^[* ] (\w+) *= .* (0x\w+)$", hotplate.command(session, "regs")):
        assert session.evaluate(name).bits == session.evaluate(f"${name}").bits == int(bits, 16)
    for name in re.findall(r"(?m)^ +\d+ .*?  +(\S+)  ", hotplate.command(session, "print Scopes")):
        session.evaluate(f"Scopes.class.{name}")
    assert hotplate.command(session, 'threads "main"') == hotplate.command(session, "threads 1")
    assert hotplate.command(session, "frame #2") == hotplate.command(session, "frame 2")
    assert hotplate.command(session, "cpcache Scopes [1]") == hotplate.command(session, "cpcache Scopes 1")

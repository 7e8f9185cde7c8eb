"""Every kind of breakpoint."""

import re

import pytest

import hotplate
from templates.linkage import Runtime


def collect_stops(session):
    snapshots = []
    while (snapshot := session.resume()).exit_status is None:
        snapshots.append(snapshot)
    return snapshots


def list_mnemonics(snapshots):
    return [snapshot.frame.bytecode.mnemonic for snapshot in snapshots]


def test_breakpoint_survives_rewriting_and_fusing(open_session, cpu):
    session = open_session("--cpu", cpu)
    store = session.break_at("Tour.fields:putfield")
    load = session.break_at("Square.area:getfield")
    second_iload = session.break_at("Tour.pairs@16")
    snapshots = collect_stops(session)

    def select_hits(breakpoint):
        return [snapshot for snapshot in snapshots if snapshot.reason == f"Breakpoint {breakpoint.number}"]

    assert list_mnemonics(select_hits(store)) == ["putfield", *["fast_iputfield"] * 3, "putfield"]
    assert list_mnemonics(select_hits(load)) == [
        *["getfield"] * 2,
        *["fast_igetfield"] * 2,
        *["fast_iaccess_0"] * 4,
    ]
    assert list_mnemonics(select_hits(second_iload)) == ["iload", "fast_iload", "fast_iload2", "fast_iload2"]


def test_breakpoints_do_not_change_rewriting(open_session):
    listings = []
    for locations in ([], ["iload", "getfield", "Tour.pairs@16", "putfield"]):
        with open_session() as session:
            for location in locations:
                session.break_at(location)
            assert len(collect_stops(session)) >= (20 if locations else 0)
            methods = ("Tour.pairs", "Tour.fields", "Square.area")
            listings.append([hotplate.command(session, f"bytecodes {method}") for method in methods])
    assert listings[0] == listings[1]
    assert "fast_iload2" in listings[0][0]


def test_watchpoints_and_catchpoints_report_each_hit(open_session, cpu):
    session = open_session("--cpu", cpu)
    session.watch("Square.label")
    session.watch("Base.shared")
    session.watch("Tour.counter")
    session.catch("RuntimeException")
    assert [(snapshot.reason, snapshot.frame.method) for snapshot in collect_stops(session)] == [
        ('Watchpoint 1: Square.label is about to change from null to "big"', "Tour.fields"),
        ("Watchpoint 2: Base.shared is about to become 7", "Tour.fields"),
        ('Catchpoint 4: java.lang.IllegalStateException "deep"', "Tour.fail"),
        ('Catchpoint 4: java.lang.ArithmeticException "/ by zero"', "Tour.exceptions"),
        ('Catchpoint 4: java.lang.NumberFormatException "For input string: \\"x\\""', "Tour.exceptions"),
        ("Watchpoint 3: Tour.counter is about to change from 0 to 1", "Tour.lambda$callbacks$0"),
        ("Watchpoint 3: Tour.counter is about to change from 1 to 3", "Tour.lambda$callbacks$0"),
    ]


def test_milestone_breakpoints_stop_in_order(open_session):
    session = open_session(call="Tour.fields()")
    milestones = ["parsed", "loaded", "verified", "rewritten", "linked", "initialised"]
    for milestone in milestones:
        session.break_at(f"{milestone} Square")
    for number, milestone in enumerate(milestones, 1):
        assert session.resume().reason == f"Breakpoint {number}: Tour$Square is {milestone}"
        for view in ("klass", "mirror", "pool", "cpcache", "vtable", "itable", "layout"):
            assert "Square" in hotplate.command(session, f"{view} Square")
    assert hotplate.command(session, "print Square.TABLE[1]") == "Square.TABLE[1] = 2\n"
    assert session.step_bytecode().frame.location == "Tour.fields@3"


def test_breakpoints_stop_at_templates_addresses_and_library_methods(open_session, cpu):
    session = open_session("--cpu", cpu, call="Tour.fields()")
    session.break_at("fast_iputfield")
    entry = session.run()
    assert (entry.position.codelet.name, entry.frame.local("i").text) == ("fast_iputfield", "1")
    inner_address = session.step_instruction(3).position.rip
    session.delete()
    session.break_at(f"*{inner_address:#x}")
    assert [(s.position.rip, s.frame.local("i").text) for s in (session.resume(), session.resume())] == [
        (inner_address, "2"),
        (inner_address, "3"),
    ]
    session.delete()
    session.break_at("zerolocals")
    assert session.resume().register("rbx").meaning == "Method Tour$Square.area"
    session.delete()
    session.break_at("resolve_from_cache")
    assert session.resume().position.codelet.name == "runtime calls"
    session.delete()
    session.break_at("Thread.exit")
    assert session.resume().frame.location == "java.lang.Thread.exit@0"
    assert session.step_bytecode().frame.location == "java.lang.Thread.exit@1"


def test_invalid_locations_get_suggestions(open_session):
    session = open_session()
    for location, message in {
        "Tour.fibb": "did you mean fib?",
        "Tour.fib@3": "starts at bci 3; did you mean 2?",
        "Tour.fib:idiv": "Tour.fib has no idiv",
        "Tour.fib:getstatik": "did you mean getstatic?",
        "Tour.java:20": "line 20 of Tour.java has no code; did you mean 22?",
        "getstatik": "did you mean getstatic?",
        "Object.hashCode@0": "native or abstract",
        "*0x10": "no instruction",
        "evacuate": "`break gc` stops there",
        "Tour": "for a class, say",
        "": "say where",
    }.items():
        with pytest.raises(hotplate.DebuggerError) as error:
            session.break_at(location)
        assert message in str(error.value)
    assert not session.breakpoints
    assert session.break_at("Tuor.main").warning.endswith("did you mean Tour?")


def test_breakpoint_disables_intrinsics_that_would_hide_it(open_session, scopes_options, cpu):
    session = open_session("--cpu", cpu, "-cp", scopes_options[-1], call='Scopes.intrinsics("four")')
    session.run()
    for location in (
        "java.lang.String.length",
        "java.lang.Math.max(II)",
        "StringLatin1.hashCode",
        "FdLibm.Sin.compute",
    ):
        breakpoint = session.break_at(location)
        frames = session.resume().frames
        while any(frame.method.endswith("loadClass") for frame in frames):  # the class loader calls it too
            frames = session.resume().frames
        assert breakpoint.hits and frames[-1].method == "Scopes.intrinsics"
        session.delete()
    entry = re.search(r"from_interpreted_entry .*", hotplate.command(session, "method String.length"))[0]
    assert "stringLength" in entry


def test_breakpoint_accepts_runtime_function_symbol(open_session):
    session = open_session(call="Tour.fields()")
    session.run()
    session.break_at(Runtime.RESOLVE_FROM_CACHE.symbol)
    assert session.resume().position.rip == session.vm.interpreter.get_address(Runtime.RESOLVE_FROM_CACHE)


def test_unreachable_breakpoint_is_rejected(open_session):
    session = open_session("-XX:-RewriteFrequentPairs")
    session.break_at("Tour.fields:putfield")
    session.run()
    session.delete()
    scope = Runtime.RESOLVE_FROM_CACHE.symbol.partition("::")[0]
    for command, reason in {
        "break Shape.area": "is abstract, .* name an implementation: Tour.Square.area",
        "break System.arraycopy:iadd": "is native",
        "break String.java:1": "line 1 of String.java has no code",
        f"break {scope}::resolve_from_cash": f"did you mean {Runtime.RESOLVE_FROM_CACHE.symbol}",
        "break SharedRuntime::nothing": "no runtime function",
        f"break {Runtime.FREQUENCY_COUNTER_OVERFLOW.symbol}": "template compiler",
        f"break {Runtime.AT_SAFEPOINT.symbol}": "TraceBytecodes",
        "break getter_int": "never runs in the debugger",
        "break fast_iload2": "never runs under -XX:-RewriteFrequentPairs",
        "break Square.area:fast_agetfield": "has no fast_agetfield",
        "break String.<clinit>": "start-up",
        "break loaded String": "start-up",
        "break verified java.util.BitSet": "only under -Xverify:all",
        "watch Integer.MAX_VALUE": "the VM sets it",
        "rwatch Integer.MAX_VALUE": "inlined",
        "watch total + 1": "is not a field, an array element or a local",
        "rwatch square.side": "write Class.side",
        "catch Square": "not a Throwable",
    }.items():
        with pytest.raises(hotplate.DebuggerError, match=reason):
            hotplate.command(session, command)
    assert not session.breakpoints


def test_breakpoint_on_inherited_method_stops_in_declaring_class(scopes_options):
    with hotplate.debug(*scopes_options, "Scopes") as session:
        assert "Scopes$Base.inBase" in session.break_at("Scopes$Sub.inBase()V").warning
        assert session.run().frame.location == "Scopes$Base.inBase@0"


def test_breakpoints_are_hit_in_methods_with_frameless_entries(toolchain):
    classes = toolchain.compile_source(
        """
        public class Point {
            int x;
            int getX() { return x; }
            void ignore() {}
            public static void main(String[] args) { new Point().ignore(); new Point().getX(); }
        }
        """
    )
    flags = "-XX:+UseFastAccessorMethods", "-XX:+UseFastEmptyMethods"
    with hotplate.debug(*flags, "-cp", classes, "Point") as session:
        session.break_at("Point.ignore")
        first = session.run()
        session.break_at("Point.getX")  # after the class is linked
        locations = [snapshot.frame.location for snapshot in (first, *collect_stops(session))]
    assert locations == ["Point.ignore@0", "Point.getX@0"]

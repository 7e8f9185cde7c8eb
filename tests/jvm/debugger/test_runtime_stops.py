"""Stops inside parsing, at natives and at JVMTI's events, and the commands that show the VM's structures."""

from pathlib import Path

import pytest

import hotplate
from hotplate import ParseStage
from jvm.debugger.struct_fields import list_layouts
from jvm.inspect.classfile.reference import ATTRIBUTES, POOL_TAGS
from templates.layouts.metadata import Tag

PROGRAMS = Path(__file__).parents[3] / "docs" / "walkthroughs" / "programs"


@pytest.fixture(scope="module")
def options(toolchain):
    return "--jdk", toolchain.jdk.home, "-cp", toolchain.compile_directory(PROGRAMS, "-g", "-nowarn")


def get_output(session, line):
    return str(hotplate.command(session, line))


@pytest.mark.parametrize("model", ["17", "25"])
def test_jvmti_posts_slow_and_fast_accesses_of_each_size(options, cpu, model):
    with hotplate.debug(
        *options, "--jvmti", "--cpu", cpu, "--model", model, "Mechanisms", record=False
    ) as session:
        for field in ("isOpen", "total", "price", "next"):
            session.watch_with_jvmti(f"Mechanisms.Item.{field}")
        session.watch_with_jvmti("Mechanisms.Item.total", reads=True, condition="$old > 0")
        session.watch_with_jvmti("Mechanisms.count")
        first, *events, last = (session.resume().events[0] for _ in range(11))

    assert (first.method, first.object, first.new_value.value) == ("Mechanisms.<clinit>", None, 1)
    assert (last.value.value, last.new_value.value) == (1, 1003)
    assert len({event.object.object_id for event in events}) == 1
    read = events.pop(5)
    assert isinstance(read, hotplate.JvmtiFieldAccess) and read.value.value == 1 << 40
    assert [(event.field, event.value.value, event.new_value.value) for event in events] == [
        *(("isOpen", False, True), ("total", 0, 1 << 40), ("price", 0.0, 0.5), ("next", None, None)),
        *(("isOpen", True, True), ("total", 1 << 40, 2 << 40), ("price", 0.5, 1.0), ("next", None, None)),
    ]
    assert events[3].value.text == "null" and events[3].new_value.object_id == events[3].object.object_id


def test_parsing_and_natives_stop_forwards_and_backwards(options, fastest_cpu):
    with hotplate.debug(*options, "--cpu", fastest_cpu, "Mechanisms") as session:
        session.break_at("defineClass1", is_temporary=True)
        session.break_at("parse_method Mechanisms.parse")
        (call,) = session.run().events
        assert [each.text for each in call.arguments[1:4:2]] == ['"Mechanisms"', "0"]

        (measured,), moment = session.resume().events, session.get_moment()
        assert measured.file_size == call.arguments[4].value == call.arguments[2].length
        sizes = measured.inline_table_sizes
        assert (sizes.localvariable_table_length, sizes.exception_table_length) == (3, 1)
        assert (sizes.checked_exceptions_length, sizes.method_parameters_length) == (1, -1)
        assert (measured.stage, measured.const_method_address) == (ParseStage.MEASURED, 0)

        size = sum(length for _, length in measured.size_parts)
        for stage, parameter_size in ((ParseStage.ALLOCATED, 0), (ParseStage.FILLED, 2)):
            (event,) = session.resume().events
            values = {field.name: field.value for field in event.const_method_fields}
            assert (event.stage, values["size_of_parameters"]) == (stage, parameter_size)
            assert values["const_method_size"] == size // 8
        assert session.reverse_resume().events[0].stage is ParseStage.ALLOCATED
        session.delete()
        session.goto(moment)
        assert "gets one when the parser reaches it" in get_output(session, "method Mechanisms.parse")

        session.break_at("System.arraycopy if $5 > 3")  # an intrinsic without a frame
        assert session.resume().events[0].arguments[4].value > 3


@pytest.mark.parametrize("model", ["17", "25"])
def test_structure_commands_and_their_errors(options, fastest_cpu, model):
    with hotplate.debug(
        *options, "--cpu", fastest_cpu, "--model", model, "Mechanisms", record=False
    ) as session:
        session.break_at("Mechanisms.main")
        session.run()
        for name, layout in list_layouts(session.vm.strategies).items():
            declaration = get_output(session, f"ptype {name}")
            assert all(field.name in declaration for field in layout.FIELDS)
        entry, size = ("ConstantPoolCacheEntry", 32) if model == "17" else ("ResolvedFieldEntry", 24)
        assert get_output(session, f"sizeof({entry})").strip().endswith(f"= {size}")
        assert session.evaluate(f"2 * sizeof({entry})").bits == 2 * size
        assert "appendix of" in get_output(session, "rewriter")
        assert "defined by 'bootstrap'" in get_output(session, "dictionary Object")
        assert '"invokeHandle"' in get_output(session, "symbols invokeH*")
        assert "_identityHashCode" in get_output(session, "method System.identityHashCode")
        assert "vmIntrinsics" not in get_output(session, "method java.lang.String.length")
        assert "4.4.2" in get_output(session, "help CONSTANT_Methodref_info")
        assert "4.7.31" in get_output(session, "help PermittedSubclasses")
        assert len(get_output(session, "help").splitlines()) < 24
        for line, message in {
            "ptype Metod": "did you mean Method",
            "sizeof": "takes a layout",
            "print sizeof(Nothing)": "no layout is called",
            "jvmti access Item.next": "--jvmti",
            "break parse_method Mechanisms.parce": "did you mean parse",
            "break parse_method Mechanisms": "expected Class.method",
            "break MethodHandle.invokeExact": "signature polymorphic",
        }.items():
            with pytest.raises(hotplate.DebuggerError, match=message):
                hotplate.command(session, line)


def test_help_has_every_tag_and_attribute():
    assert {topic.tag for topic in POOL_TAGS} == set(Tag) - {Tag.INVALID, Tag.UNRESOLVED_CLASS}
    sections = {topic.name: topic.section for topic in ATTRIBUTES}
    assert (sections["Code"], sections["BootstrapMethods"], sections["Record"]) == (
        "4.7.3",
        "4.7.23",
        "4.7.30",
    )

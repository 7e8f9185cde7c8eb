"""Collections and maps are shown as their contents, and their read-only methods can be evaluated."""

import re

import pytest

import hotplate
from jvm.inspect.metadata.contents_text import describe_contents
from jvm.inspect.metadata.heap_objects import find_object


@pytest.fixture(scope="module")
def session_and_texts(debug_values):
    """A session at the end of `containers`, and each container's description and toString on the way."""
    with debug_values("containers()") as session:
        session.break_at("Values.expect")
        session.break_at("Values.mark")
        texts = []
        while (frame := session.resume().frame).method == "Values.expect":
            expected = find_object(session.vm, frame.local("contents").bits).read_text()
            texts.append((describe_contents(session.vm, frame.local("container").bits), expected))
        session.finish()
        yield session, texts


def test_contents_are_those_of_to_string(session_and_texts):
    _, texts = session_and_texts
    assert [re.sub(r"^\S+ \(size \d+\) ", "", str(actual)) for actual, _ in texts] == [
        each for _, each in texts
    ]
    assert len(texts) == 45


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("list", "ArrayList (size 4) [5, 3, 900, -1]"),
        ("cycle", "ArrayList (size 1) [(cycle)]"),
        ("builder", 'StringBuilder "aé中"'),
        ("optional", 'Optional["x"]'),
        ("none", "Optional.empty"),
        ("byColor", "EnumMap (size 1) {Values$Color.GREEN=1}"),
        ("list.get(2) + list.size() + wrapped.peek() + stack.peek()", "911"),
        ("list.contains(900) && !list.contains(900L) && !list.isEmpty()", "true"),
        ("map.get(70000) * concurrent.get(11 * 1024) + treeified.getOrDefault(7, 100)", "144"),
        ("map.get(5) == null", "true"),
        ('names.get("red") == Color.RED && names.containsKey("blue")', "true"),
        ('names.get("r" + "ed").name().equals("RED")', "true"),
        ("byColor.get(Color.GREEN) + huge.get(7)", "1"),
        ('builder + optional.get() + names.get("red")', '"aé中xRED"'),
        ("list instanceof java.util.RandomAccess && !(map instanceof List)", "true"),
    ],
)
def test_print(session_and_texts, expression, expected):
    assert session_and_texts[0].evaluate_variable(expression).text == expected


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("list.add(1)", "evaluation runs no Java code"),
        ("custom.size()", "evaluation runs no Java code"),
        ("byRecord.get(key)", "needs the key's equals"),
        ("key.equals(key)", "evaluation runs no Java code"),
        ('"" + key', "Values$Collider.toString()"),
        ("list.get(4)", "index 4 is out of bounds for length 4"),
        ("list.elementData[-1]", "index -1 is out of bounds for length"),
        ("none.get()", "NoSuchElementException"),
        ("map.get(5).intValue()", "NullPointerException"),
        ("mark()", "cannot call mark()"),
        ("new Object()", "allocates nothing"),
        ("list = null", "`set var`"),
        ("1 && true", "needs a boolean, not int"),
        ("true + 1", "cannot be applied to boolean and int"),
        ('"open', 'a closing " is missing'),
        ("09", "not a valid number"),
    ],
)
def test_refusals_name_their_cause(session_and_texts, expression, message):
    with pytest.raises(hotplate.DebuggerError, match=re.escape(message)):
        session_and_texts[0].evaluate(expression)


def test_large_contents_are_bounded_and_the_raw_form_remains(session_and_texts):
    session, _ = session_and_texts
    assert " ".join(hotplate.command(session, "print huge").split()).endswith("0, ... 1999999900 more]")
    assert "elementData" in hotplate.command(session, "print/r list")
    numbers, names = session.evaluate_variable("list"), session.evaluate_variable("names")
    assert [(each.name, each.text) for each in session.list_elements(numbers.object_id, 2, 1)] == [
        ("[2]", "Integer 900")
    ]
    assert {key.text for key, _ in session.list_entries(names.object_id)} == {'"red"', '"blue"'}
    assert numbers.length == 4


def test_local_shows_contents(session_and_texts):
    frame = session_and_texts[0].snapshot.frame
    assert frame.local("list").text == "ArrayList (size 4) [5, 3, 900, -1]"

"""Names in expressions mean what they mean in Java."""

import re

import pytest

import hotplate


def evaluate_to_text(session, expression, frame):
    value = session.evaluate(expression, frame)
    return value.constant_text or session.addresses.describe_value(value.type, value.bits)


def test_expressions_have_the_values_that_javac_gives_them(scopes_options, fastest_cpu):
    with hotplate.debug("--cpu", fastest_cpu, *scopes_options, "Scopes", record=False) as session:
        session.break_at("Scopes.expect")
        expected, actual = [], []
        while frames := session.resume().frames:
            expression = frames[0].local("expression").text.strip('"')
            value = re.sub(r"^[A-Z]\w+ ", "", frames[0].local("value").text)  # without the name of its box
            expected.append((frames[1].method, expression, value))
            actual.append((frames[1].method, expression, evaluate_to_text(session, expression, frames[1])))
    assert actual == expected
    assert len(actual) == 51


@pytest.fixture(scope="module")
def session_at_end_of_main(scopes_options):
    with hotplate.debug(*scopes_options, "Scopes", record=False) as session:
        session.break_at("Scopes.lambdas")
        session.run()
        session.finish()
        yield session


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("object.inherited", "5"),  # Object lacks it, so the object's own class decides
        ("sub.secret", "4"),
        ("sub.Scopes$Base.n", "1"),
        ("Uninitialized.count", "0 (Scopes$Uninitialized is not initialised yet)"),
        ("3000000000", "3000000000"),
    ],
)
def test_print_accepts_expressions_that_javac_rejects(session_at_end_of_main, expression, expected):
    assert hotplate.command(session_at_end_of_main, f"print {expression}") == f"{expression} = {expected}\n"


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("object.n", "n could be Scopes$Base.n, Scopes$Sub.n; choose one with a cast"),
        ("box.item.n", "choose one with a cast"),
        ("n", "the instance field n needs an object, but Scopes.main is static"),
        ("super.n", "Scopes.main is static"),
        ("none.n", "null has no field n"),
        ("(String) sub", "cannot be cast to String"),
        ("(int) sub", "a reference cannot be cast to int"),
        ("(Missing) sub", "no class is called Missing"),
        ("Sub.this", "Scopes$Sub is not an enclosing class"),
        ("Unloaded.TEXT.value", "has no object until its class is linked"),
        ("(sub", "a ) is missing"),
    ],
)
def test_print_rejects_ambiguous_and_invalid_expressions(session_at_end_of_main, expression, message):
    with pytest.raises(hotplate.DebuggerError, match=re.escape(message)):
        hotplate.command(session_at_end_of_main, f"print {expression}")


def test_a_local_is_dead_only_from_a_collection_to_its_next_store(scopes_options, cpu):
    """A new array may have the address of a collected one, so the address alone does not show whether it is dead."""
    with hotplate.debug("--cpu", cpu, *scopes_options, call="Scopes.stale()", record=False) as session:
        session.break_at("Scopes.stale:invokestatic")
        for round_number in range(3):
            assert session.resume().frame.local("fresh").text == f"int[1] {{{round_number}}}"
            assert session.step_bytecode().frame.locals[1].text.startswith("(dead")

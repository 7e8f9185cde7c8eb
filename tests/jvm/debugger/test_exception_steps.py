"""An exception is told step by step."""

import pickle

import hotplate

EXPECTED_STEPS = [
    ("thrown", "Values.divide"),
    ("searched", "Values.divide", "other class"),
    ("unlocked", "Values.divide"),
    ("unwound", "Values.divide"),
    ("searched", "Values.lockAndDivide", "match"),
    ("caught", "Values.lockAndDivide"),
    ("unlocked", "Values.lockAndDivide"),
    ("thrown", "Values.lockAndDivide"),
    ("searched", "Values.lockAndDivide", "out of range"),
    ("searched", "Values.lockAndDivide", "out of range"),
    ("unwound", "Values.lockAndDivide"),
    ("searched", "Values.throwAndCatch", "out of range"),
    ("searched", "Values.throwAndCatch", "match"),
    ("caught", "Values.throwAndCatch"),
]


def summarize(snapshot):
    steps = pickle.loads(pickle.dumps(snapshot.exception_steps))
    return [
        (each.verb, each.method, *([each.result] if isinstance(each, hotplate.Searched) else []))
        for each in steps
    ]


def test_next_over_a_call_tells_all_steps(debug_values, cpu):
    with debug_values("throwAndCatch()", "--cpu", cpu) as session:
        session.break_at("Values.lockAndDivide", is_temporary=True)
        session.run()
        snapshot = session.finish()
        assert summarize(snapshot) == EXPECTED_STEPS
        steps = snapshot.exception_steps
        assert (steps[0].mnemonic, steps[6].monitor.text, steps[-1].bci) == (
            "idiv",
            '"lock"',
            snapshot.frame.bci,
        )
        assert "`exception` lists all" in hotplate.screen(snapshot)
        assert not session.step_bytecode().exception_steps
        assert "caught   by the handler for java.lang.RuntimeException" in hotplate.command(
            session, "exception"
        )


def test_steps_appear_only_after_they_have_happened(debug_values, fastest_cpu):
    with debug_values("throwAndCatch()", "--cpu", fastest_cpu) as session:
        session.catch("ArithmeticException if $exception.detailMessage.length() > 0")
        assert summarize(session.run()) == EXPECTED_STEPS[:1]
        session.delete()
        assert summarize(session.step_instruction(3)) == EXPECTED_STEPS[:1]
        assert summarize(session.step_bytecode()) == EXPECTED_STEPS[:6]

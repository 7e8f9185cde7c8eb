"""Vector clocks report exactly the pairs of sites that the transitive closure of happens-before leaves unordered."""

from collections import defaultdict

from hypothesis import given, settings
from hypothesis import strategies as st

from jvm.explorer.happens_before import AccessHistory, ThreadClock

# A thread, an operation, and a synchronizer or a site.
ACTIONS = st.lists(
    st.tuples(st.integers(0, 2), st.sampled_from(["acquire", "release", "read", "write"]), st.integers(0, 1)),
    max_size=25,
)


def find_races_by_closure(actions):
    predecessors, races = [], set()
    for thread, operation, target in actions:
        ordered = set()
        for index, (other_thread, other_operation, other_target) in enumerate(actions[: len(predecessors)]):
            if other_thread == thread or (other_operation, operation, other_target) == (
                "release",
                "acquire",
                target,
            ):
                ordered |= {index, *predecessors[index]}
        for index, (_, other_operation, other_target) in enumerate(actions[: len(predecessors)]):
            operations = {operation, other_operation}
            if index not in ordered and "write" in operations and operations <= {"read", "write"}:
                races.add(
                    frozenset({(target, operation == "write"), (other_target, other_operation == "write")})
                )
        predecessors.append(ordered)
    return races


@settings(derandomize=True, max_examples=300)
@given(ACTIONS)
def test_races_match_the_definition(actions):
    threads, synchronizers, history, races = (
        defaultdict(ThreadClock),
        defaultdict(dict),
        AccessHistory(),
        set(),
    )
    for thread, operation, target in actions:
        if operation in ("acquire", "release"):
            getattr(threads[thread], operation)(synchronizers[target])
        else:
            access = target, operation == "write"
            races |= {
                frozenset({access, earlier[1:]}) for earlier in history.record(threads[thread], *access)
            }
    assert races == find_races_by_closure(actions)

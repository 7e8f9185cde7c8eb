"""Deselect the slow tests unless HOTPLATE_ALL_TESTS is set. They repeat other tests in another mode.

pyproject.toml describes the markers `slow`, `slow_when` and `one_cpu`.
"""

import os

import pytest

lazy from asm.host_cpu import get_unavailable_reason

RUNS_ALL_TESTS = bool(os.environ.get("HOTPLATE_ALL_TESTS"))


def get_fastest_cpu():
    """Return the fastest value of `--cpu` that this machine supports."""
    return "unicorn" if get_unavailable_reason() else "host"


def has_parameters(item, expected_parameters):
    """Return whether the test case `item` has all `expected_parameters`. A set matches any of its members."""
    return all(
        item.callspec.params[name] in (expected if isinstance(expected, set) else [expected])
        for name, expected in expected_parameters.items()
    )


def has_slow_parameters(item):
    """Return whether a `one_cpu` or `slow_when` marker makes the test case `item` slow."""
    if item.get_closest_marker("one_cpu") and not has_parameters(item, {"cpu": get_fastest_cpu()}):
        return True
    return any(has_parameters(item, marker.kwargs) for marker in item.iter_markers("slow_when"))


@pytest.hookimpl(tryfirst=True)  # before `-m` is applied, so that `-m slow` sees the markers added here
def pytest_collection_modifyitems(config, items):
    for item in filter(has_slow_parameters, items):
        item.add_marker(pytest.mark.slow)
    if not RUNS_ALL_TESTS:
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]

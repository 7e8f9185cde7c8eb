from tests.support.debugger_fixtures import (  # noqa: F401
    debug_values,
    expected_output,
    find_line,
    open_session,
    scopes_options,
    tour_options,
)

from tests.support.debugger_fixtures import debug, line, printed, scopes, tour  # noqa: F401

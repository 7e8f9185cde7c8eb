from contextlib import ExitStack
from pathlib import Path

import pytest

import hotplate

COLLECTORS = {"serial": ("-XX:+UseSerialGC", "-Xmn2m"), "g1": ("-XX:+UseG1GC", "-Xmn2m", "-Xmx32m")}


@pytest.fixture(params=COLLECTORS)
def collector(request):
    return request.param


@pytest.fixture
def open_graphs(toolchain):
    """A function that opens a session on a call of a method of Graphs, and runs it to `Graphs.stop`."""
    classes = toolchain.compile_directory(Path(__file__).with_name("programs"), "-g")
    with ExitStack() as sessions:

        def open_session(call, collector, *options, record=False):
            arguments = "--jdk", toolchain.jdk.home, "-cp", classes, *COLLECTORS[collector], *options
            session = sessions.enter_context(hotplate.debug(*arguments, call=f"Graphs.{call}", record=record))
            session.break_at("Graphs.stop", is_temporary=True)
            session.run()
            session.finish()
            return session

        yield open_session

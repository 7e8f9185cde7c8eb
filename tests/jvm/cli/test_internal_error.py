"""A Python exception in a native or a runtime call is reported as a bug of the VM, and Java cannot catch it."""

import sys

import pytest

from tests.support import process

CATCHER = """
public class Catcher {
    public static void main(String[] args) {
        try {
            Runtime.getRuntime().gc();
            byte[] large = new byte[50_000_001];
        } catch (Throwable caught) {
            System.out.println("caught " + caught);
        }
    }
}
"""

INJECT_BUG = """
import sys
from jvm.cli.main import main
from jvm.oops.heap import Heap
from jvm.jdk.native_registry import Natives, find_native

def fail(*_):
    raise {error}("injected")

if {in_native}:
    find_native("java/lang/Runtime", "gc", "()V")
    Natives("java/lang/Runtime")("gc()V")(fail)
else:
    new_array = Heap.new_array
    Heap.new_array = lambda heap, klass, length: (fail if length == 50_000_001 else new_array)(heap, klass, length)
sys.exit(main())
"""


@pytest.mark.parametrize(
    ("error", "in_native"),
    [("ValueError", True), ("IndexError", True), ("KeyError", False), ("TypeError", False)],
)
def test_python_exception_is_an_internal_error(toolchain, fastest_cpu, error, in_native):
    script = INJECT_BUG.format(error=error, in_native=in_native)
    arguments = "run", "--cpu", fastest_cpu, "-cp", toolchain.compile_source(CATCHER), "Catcher"
    outcome = process.run(sys.executable, "-c", script, *arguments)
    assert (outcome.stdout, outcome.exit_code) == ("", 134)
    assert outcome.stderr.startswith(f"Fatal: internal error in Hotplate: {error}('injected')\n  in ")
    assert "at Catcher.main([Ljava/lang/String;)V, bci" in outcome.stderr
    assert "Traceback" not in outcome.stderr

"""Every template is executed, and the rewriting options stop the patching."""

import pytest

from templates.bytecodes import Op
from tests.support.classfile import ClassBuilder
from tests.support.in_process import run_in_process
from tests.templates.all_opcodes import build_all_opcodes
from tests.templates.all_opcodes.values import DESCRIPTORS

# The generated program is of a class version that has neither instruction.
DYNAMIC = """
import java.lang.invoke.*;

public class Dynamic {
    static void calls() throws Throwable {
        Runnable lambda = () -> {};
        int same = (int) IDENTITY.invokeExact(0);
    }

    static final MethodHandle IDENTITY = MethodHandles.identity(int.class);

    static class Watched {}

    public static void main(String[] args) throws Throwable {
        calls();  // linking them takes many bytecodes, which need not be observed
        new Watched();
        calls();
    }
}
"""

FAST_FIELD_OPS = {op for op in Op if op.name.startswith("FAST_") and op.name.endswith("FIELD")}
PAIR_OPS = {op for op in Op if op.name.startswith("FAST_") and op.java_code in (Op.ALOAD_0, Op.ILOAD)}


def collect_executed_opcodes(jdk, class_path, main_class, **options):
    """Run `main_class`, and return the opcodes that were dispatched on and those that followed a `wide`."""
    plain, wide = set(), set()

    def record(frame):
        u8, bcp = frame.universe.memory.u8, frame.bcp
        plain.add(u8[bcp])
        if u8[bcp] == Op.WIDE:
            wide.add(u8[bcp + 1])

    with run_in_process(jdk, class_path, main_class, record, **options):
        return set(map(Op, plain)), set(map(Op, wide))


@pytest.fixture(scope="module")
def all_opcodes(jdk, toolchain):
    """The program that is compared with HotSpot, without output and with short loops, since each step is slow."""

    def write(directory):
        build_all_opcodes(loop_iteration_count=2).write(directory)
        show = ClassBuilder("Show")
        show.method("endLine", "()V").return_()
        for descriptor in DESCRIPTORS.values():
            show.method("value", f"({descriptor})V").return_()
        show.write(directory)

    return jdk, toolchain.get_cached_directory("all opcodes, no output", write), "AllOpcodes"


@pytest.mark.one_cpu
def test_every_opcode_is_executed(all_opcodes, jdk, toolchain, cpu):
    plain, wide = collect_executed_opcodes(*all_opcodes, cpu=cpu)
    dynamic, _ = collect_executed_opcodes(
        jdk, toolchain.compile_source(DYNAMIC), "Dynamic", watch_from="Dynamic$Watched", cpu=cpu
    )
    plain |= dynamic & {Op.INVOKEDYNAMIC, Op.INVOKEHANDLE}
    # As in HotSpot, the Rewriter leaves no lookupswitch, whatever the options.
    assert set(Op) - plain == {Op.LOOKUPSWITCH}
    assert wide == {op for op in Op if op.wide_length}


@pytest.mark.parametrize(
    ("option", "absent"),
    [("rewrite_frequent_pairs", PAIR_OPS), ("rewrite_bytecodes", PAIR_OPS | FAST_FIELD_OPS)],
)
@pytest.mark.slow_when(option="rewrite_frequent_pairs")
def test_rewriting_can_be_disabled(all_opcodes, option, absent):
    plain, _ = collect_executed_opcodes(*all_opcodes, **{option: False})
    assert set(Op) - plain == absent | {Op.LOOKUPSWITCH, Op.INVOKEDYNAMIC, Op.INVOKEHANDLE}

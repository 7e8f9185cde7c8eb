"""The names and TosStates that listings show are those of HotSpot 17's sources."""

import pytest

from templates.bytecodes import Op
from templates.generator import generate_template
from templates.interp_masm import Masm
from templates.interpreter import GeneratorOptions
from templates.kinds import ATOS, VTOS
from templates.linkage import Runtime
from templates.macro_assembler import GeneratorContext
from templates.template_table import TEMPLATE_TABLE

# The functions of interpreterRuntime.hpp that x86-64 templates call, without those for profiling and most for JVMTI.
HOTSPOT_FUNCTIONS = """
    ldc resolve_ldc _new newarray anewarray multianewarray register_finalizer quicken_io_cc create_exception
    create_klass_exception exception_handler_for_exception throw_pending_exception resolve_from_cache monitorenter
    monitorexit throw_illegal_monitor_state_exception new_illegal_monitor_state_exception at_safepoint
    prepare_native_call frequency_counter_overflow post_field_access post_field_modification
"""


@pytest.mark.parametrize("function", Runtime, ids=lambda function: function.name)
def test_only_hotspots_functions_are_qualified_as_interpreter_runtime(function):
    scope, name = function.symbol.split("::")
    assert scope == ("InterpreterRuntime" if name in HOTSPOT_FUNCTIONS.split() else "Hotplate")


def test_atos_entry_states_match_hotspot():
    entry_states = {}

    class RecordingMasm(Masm):
        def transition(self, tos_in, tos_out):
            entry_states[self.op] = tos_in
            super().transition(tos_in, tos_out)

    for op, template in TEMPLATE_TABLE.items():
        if "A" in op.pops or "[" in op.pops:
            generate_template(GeneratorContext(GeneratorOptions()), op, template, RecordingMasm)
    expected = """
        if_acmpeq if_acmpne ifnull ifnonnull areturn arraylength athrow checkcast instanceof monitorenter monitorexit
        fast_aputfield fast_agetfield fast_bgetfield fast_cgetfield fast_dgetfield fast_fgetfield fast_igetfield
        fast_lgetfield fast_sgetfield
    """
    assert {op.mnemonic for op, state in entry_states.items() if state is ATOS} == set(expected.split())
    assert {entry_states[op] for op in (Op.ASTORE, Op.ASTORE_0, Op.ASTORE_3, Op.AASTORE)} == {VTOS}

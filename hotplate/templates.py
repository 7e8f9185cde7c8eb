"""The names that templates are written with, in one import: `from hotplate.templates import *`."""
# ruff: noqa: F401, F403

from asm.assembler import phase
from asm.operands import Cond, Label, Named, at, byte, dword, qword, word
from asm.registers import *
from templates.barriers.barrier_set import Decorator
from templates.bytecodes import Op
from templates.custom_templates import fused_pair
from templates.interp_masm import Masm, stack_slot
from templates.kinds import (
    ATOS,
    BOOLEAN,
    BYTE,
    CHAR,
    DOUBLE,
    DTOS,
    FLOAT,
    FTOS,
    INT,
    ITOS,
    LONG,
    LTOS,
    OBJECT,
    SHORT,
    VTOS,
    Kind,
    TosState,
)
from templates.layouts.cache_entry import CacheEntry, CacheFlag
from templates.layouts.frame import SLOT
from templates.layouts.metadata import Klass, Method
from templates.layouts.objects import Array, Oop
from templates.linkage import Runtime, Stub, Throw
from templates.macro_assembler import FRAME, THREAD
from templates.opcodes.arrays import index_check
from templates.opcodes.control import narrow_result, remove_activation
from templates.template_table import family, template

"""Every form of pop, dup and swap."""

from itertools import product

from tests.templates.all_opcodes.program import show
from tests.templates.all_opcodes.values import push_sample

# The sequences of types that fill one slot or two.
_TYPES_BY_SLOT_COUNT = {1: ("i", "f", "a"), 2: ("l", "d", "ia", "af", "fi")}

# The sizes of the groups that each takes, from the bottom up, and the groups that it leaves.
_STACK_EFFECTS = {
    "pop": ((1,), ()),
    "pop2": ((2,), ()),
    "dup": ((1,), (0, 0)),
    "dup2": ((2,), (0, 0)),
    "dup_x1": ((1, 1), (1, 0, 1)),
    "dup_x2": ((2, 1), (1, 0, 1)),
    "dup2_x1": ((1, 2), (1, 0, 1)),
    "dup2_x2": ((2, 2), (1, 0, 1)),
    "swap": ((1, 1), (1, 0)),
}


def add_cases(program):
    owner = program.add_class("Stack")
    for mnemonic, (sizes, result) in _STACK_EFFECTS.items():
        with program.case(owner, mnemonic) as code:
            for groups in product(*(_TYPES_BY_SLOT_COUNT[size] for size in sizes)):
                # The extra int at the bottom shows that nothing below the operands moves.
                for n, prefix in enumerate("i" + "".join(groups)):
                    push_sample(code, prefix, n)
                show(code.op(mnemonic), "i" + "".join(groups[index] for index in result))

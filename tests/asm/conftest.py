from contextlib import closing

import pytest

from asm.memory import Memory


@pytest.fixture
def memory():
    with closing(Memory()) as memory:
        yield memory

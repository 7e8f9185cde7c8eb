"""Reports of the counters that the templates update under -XX:+CountBytecodes and the two histogram flags."""

from __future__ import annotations

import time
from collections import Counter

from asm.listing_text import Role, Row
from jvm.inspect.text import create_plain_span, format_heading, format_table
from templates.address_map import BYTECODE_COUNTERS
from templates.bytecodes import Op
from templates.layouts.thread import BytecodeCounters
lazy from jvm.vm import VM

_CUTOFF, _PAIR_CUTOFF = 0.0001, 0.001  # fractions of the total count
_Counts = Counter[tuple[Op, ...]]


def read_pair_counts(vm: VM) -> _Counts:
    """Return the execution count of each pair of consecutive bytecodes in `vm`.

    The first bytecode of the run counts as the successor of a nop.
    """
    counters = BytecodeCounters(vm.memory, BYTECODE_COUNTERS.start).get_table(BytecodeCounters.pairs)
    get_op = vm.interpreter.get_op
    return Counter(
        {(get_op(index & 0xFF), get_op(index >> 8)): count for index, count in enumerate(counters) if count}
    )


def format_bytecode_count(vm: VM) -> list[Row]:
    """Return the line of -XX:+CountBytecodes: the number of executed bytecodes and their rate."""
    total, seconds = read_pair_counts(vm).total(), time.monotonic() - vm.start_time
    return [
        [create_plain_span(f"{total} bytecodes executed in {seconds:.1f}s ({total / seconds / 1e6:.3f}MHz)")]
    ]


def format_bytecode_histogram(vm: VM) -> list[Row]:
    """Return the rows of -XX:+PrintBytecodeHistogram."""
    counts = _Counts()
    for (_, second_op), count in read_pair_counts(vm).items():
        counts[(second_op,)] += count
    return _format_histogram(counts, "bytecodes", _CUTOFF)


def format_pair_histogram(vm: VM) -> list[Row]:
    """Return the rows of -XX:+PrintBytecodePairHistogram."""
    return _format_histogram(read_pair_counts(vm), "bytecode pairs", _PAIR_CUTOFF)


def _format_histogram(counts: _Counts, subject: str, cutoff: float) -> list[Row]:
    """Return a table of the entries of `counts` that make up at least the fraction `cutoff` of the total."""
    total = counts.total()
    frequent_entries = [(ops, count) for ops, count in counts.most_common() if count >= cutoff * total]
    cells: list[tuple[object, ...]] = [("absolute", "relative", "code", "name")]
    cells += [
        (count, f"{count / total:8.2%}", bytes(ops).hex(" "), *(op.mnemonic for op in ops))
        for ops, count in frequent_entries
    ]
    shown_count = sum(count for _, count in frequent_entries)
    cells.append((shown_count, f"{shown_count / max(total, 1):8.2%}", "", f"(cutoff = {cutoff:.2%})"))
    columns = (Role.PLAIN, Role.PLAIN, Role.BYTES, Role.MNEMONIC, Role.MNEMONIC)
    return [[], format_heading(f"Histogram of {total} executed {subject}:"), *format_table(columns, cells)]

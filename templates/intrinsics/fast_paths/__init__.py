"""Fast paths for library methods that would otherwise be far slower than on HotSpot, mostly natives in Python.

Each handles the common cases, and leaves the others and every exception to the slow path.
"""

from templates.intrinsics.fast_paths import (
    cached_results,
    checksums,
    clocks,
    fused_multiply_add,
    memory,
    reflective_arrays,
    threads,
)

__all__ = [
    "cached_results",
    "checksums",
    "clocks",
    "fused_multiply_add",
    "memory",
    "reflective_arrays",
    "threads",
]

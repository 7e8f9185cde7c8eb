"""The optimizations that each tool turns off, because they would hide what the tool shows."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from enum import StrEnum
from typing import Any

from jvm.options import COUNTING_FLAGS, LogLevel, VmOptions


class Tool(StrEnum):
    """A tool that observes a VM. The diagnostic flags and -Xlog's tag sets are tools too, under their own names."""

    DEBUGGER = "debugger"  # `hotplate debug`, `hotplate trace` and the Python API
    EVENT_LISTENER = "event listener"  # `hotplate lifecycle`, or any other listener on `vm.events`
    PROFILER = "profiler"
    CUSTOM_TEMPLATES = "custom templates"
    JVMTI = "JVMTI"  # --jvmti
    SEEDED_SCHEDULE = "seeded schedule"  # --schedule-seed and `hotplate explore`


# By -XX flag, its field in VmOptions.
OPTIMIZATION_FIELDS = {
    "DeferMethodRewriting": "defer_method_rewriting",
    "UseFastEmptyMethods": "use_fast_empty_methods",
    "UseFastAccessorMethods": "use_fast_accessor_methods",
    "CopyImplicitExceptions": "copy_implicit_exceptions",
    "CacheNativeResults": "cache_native_results",
    "UseFastClocks": "use_fast_clocks",
    "OmitUnicornExitChecks": "omit_unicorn_exit_checks",
    "RewriteFrequentPairs": "rewrite_frequent_pairs",
}

_ARCHIVE = "-Xshare"  # the archive's classes are never loaded, linked or initialized during the run
_FRAMELESS_ENTRIES = ("UseFastEmptyMethods", "UseFastAccessorMethods")
_SKIPPING_BYTECODES = (*_FRAMELESS_ENTRIES, "CopyImplicitExceptions")
_SKIPPING_NATIVES = ("CacheNativeResults", "UseFastClocks")

DISABLED_BY_TOOL: dict[str, tuple[str, ...]] = {
    Tool.DEBUGGER: (_ARCHIVE, "DeferMethodRewriting", *_SKIPPING_BYTECODES, *_SKIPPING_NATIVES),
    # A getter without a frame never resolves its field, and a cached lookup of a class reports no step.
    Tool.EVENT_LISTENER: (_ARCHIVE, "DeferMethodRewriting", "UseFastAccessorMethods", "CacheNativeResults"),
    Tool.PROFILER: (_ARCHIVE, *_SKIPPING_BYTECODES),
    Tool.CUSTOM_TEMPLATES: (_ARCHIVE, *_FRAMELESS_ENTRIES),
    # Every field access must pass a hook. HotSpot, too, fuses no pairs then.
    Tool.JVMTI: (_ARCHIVE, "RewriteFrequentPairs", "UseFastAccessorMethods", "CopyImplicitExceptions"),
    # Every bytecode that is a step must be dispatched, and the run must be the one that the debugger shows.
    Tool.SEEDED_SCHEDULE: (_ARCHIVE, "RewriteFrequentPairs", *_SKIPPING_BYTECODES, *_SKIPPING_NATIVES),
    **dict.fromkeys((*COUNTING_FLAGS, "TraceBytecodes"), (_ARCHIVE, *_SKIPPING_BYTECODES)),
    "PrintRewrites": (_ARCHIVE, "DeferMethodRewriting"),
    "PrintFieldLayout": (_ARCHIVE,),
    "class,load": (_ARCHIVE,),
    "class,init": (_ARCHIVE,),
}


def disable_optimizations(options: VmOptions, tools: Iterable[Tool] = ()) -> VmOptions:
    """Return `options` without the optimizations that `tools`, or the tools that `options` enable, turn off.

    A flag in `options.explicit_flags` keeps its value.
    """
    flags = _find_disabled(options, tools) - options.explicit_flags - {_ARCHIVE}
    changes: dict[str, Any] = {OPTIMIZATION_FIELDS[flag]: False for flag in flags}
    return replace(options, **changes) if changes else options


def is_archive_disabled(options: VmOptions, tools: Iterable[Tool] = ()) -> bool:
    """Return whether one of `tools`, or of the tools that `options` enable, shows the work that the archive saves."""
    return _ARCHIVE in _find_disabled(options, tools)


def _find_disabled(options: VmOptions, tools: Iterable[Tool]) -> set[str]:
    active_tools = {*tools, *options.diagnostics}
    for output in options.log_outputs.values():
        active_tools.update(tag_set for tag_set, level in output.levels.items() if level <= LogLevel.INFO)
    if options.profile:
        active_tools.add(Tool.PROFILER)
    if options.schedule_seed is not None:
        active_tools.add(Tool.SEEDED_SCHEDULE)
    if options.jvmti:
        active_tools.add(Tool.JVMTI)
    if options.template_files:
        active_tools.add(Tool.CUSTOM_TEMPLATES)
    return {flag for tool in active_tools for flag in DISABLED_BY_TOOL.get(tool, ())}

"""The flags for object headers and locking, which only model 25 has."""

from __future__ import annotations

from jvm.errors import LaunchError
from templates.strategies import LockingMode
lazy from jvm.cli.options_builder import OptionsBuilder
lazy from jvm.options import VmOptions

_BOOLEAN_FIELDS = {
    "UseCompactObjectHeaders": "use_compact_object_headers",
    "UseObjectMonitorTable": "use_object_monitor_table",
}


def apply_header_flags(builder: OptionsBuilder) -> list[str]:
    """Select model 25 if a flag in `builder` needs it, and return the warnings that java 25 gives for those flags.

    Raises LaunchError if another model has been selected. VmOptions resolves the conflicts between the flags.
    """
    scalars, warnings = builder.scalars, []
    flags = [f"-XX:+{name}" for name, field in _BOOLEAN_FIELDS.items() if scalars.get(field)]
    if (mode := scalars.get("locking_mode")) is not None:
        flags.append(f"-XX:LockingMode={mode}")
        warnings.append(
            "Option LockingMode was deprecated in version 24.0 and will likely be removed in a future release."
        )
        if scalars.get("use_object_monitor_table") and mode != LockingMode.LIGHTWEIGHT:
            warnings.append("UseObjectMonitorTable requires LM_LIGHTWEIGHT")
    if flags and scalars.setdefault("model", 25) != 25:
        raise LaunchError(f"{flags[0]} is a flag of model 25, and cannot go with --model {scalars['model']}")
    return warnings


def list_header_flags(options: VmOptions) -> list[str]:
    """Return the flags that give another VM of the same model the headers and the locking of `options`."""
    flags = [f"-XX:+{name}" for name, field in _BOOLEAN_FIELDS.items() if getattr(options, field)]
    if options.locking_mode != LockingMode.LIGHTWEIGHT:
        flags.append(f"-XX:LockingMode={options.locking_mode}")
    return flags

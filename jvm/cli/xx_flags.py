"""Parsing and printing -XX flags, by the table in `jvm/flags.py`."""

from __future__ import annotations

import re

from asm.memory import G, K, M
from jvm.cli.options_builder import OptionsBuilder
from jvm.errors import LaunchError, UnrecognizedOptionError
from jvm.flags import (
    DEFAULT_OPTIONS,
    FLAGS,
    HOTPLATE_FLAGS,
    Constant,
    FlagValue,
    Setting,
    get_flag_origin,
    get_flag_value,
    get_flag_values,
)
from jvm.options import VmOptions
lazy from jvm.cli.hotspot_flags import BOOLEAN_FLAGS, VALUE_FLAGS

_UNITS = {"": 1, "k": K, "m": M, "g": G, "t": G * K}
_TYPE_NAMES = {bool: "bool", int: "intx", float: "double", str: "ccstr"}
_UNLOCK_FLAGS = ("UnlockDiagnosticVMOptions", "UnlockExperimentalVMOptions")  # no flag is locked here


def parse_flag(option: str, builder: OptionsBuilder) -> None:
    """Apply `option`, which starts with -XX:, to `builder`. Raises LaunchError."""
    sign = option[4] if option[4:5] in ("+", "-") else ""
    body = option[4 + len(sign) :]
    name, equals, text = body.partition("=")
    if name in FLAGS:
        is_boolean = isinstance(get_flag_value(name, DEFAULT_OPTIONS), bool)
    elif name in BOOLEAN_FLAGS or name in VALUE_FLAGS or name in _UNLOCK_FLAGS:
        is_boolean = name not in VALUE_FLAGS
    else:
        raise UnrecognizedOptionError(f"Unrecognized VM option '{body}'; see `hotplate run --help`")

    if is_boolean and (equals or not sign):
        message = f"Missing +/- setting for VM option '{body}'; write -XX:+{name} or -XX:-{name}"
        raise UnrecognizedOptionError(message)
    if not is_boolean and (sign or not (equals or name == "StartFlightRecording")):
        raise UnrecognizedOptionError(f"Improperly specified VM option '{body}'; write -XX:{name}=VALUE")
    if name in FLAGS:
        set_flag(name, sign or (text if equals else name), option, builder)
    elif name not in _UNLOCK_FLAGS:
        builder.ignore_option(option)


def set_flag(name: str, text: str, option: str, builder: OptionsBuilder, unit: int | None = None) -> None:
    """Set the flag `name` from `text`: a value, or the sign of a boolean flag.

    `option` is what the user typed, for error messages. `unit` overrides the flag's own.
    """
    flag, default = FLAGS[name], get_flag_value(name, DEFAULT_OPTIONS)
    value = _parse_value(text, type(default))
    if isinstance(flag, Constant):
        if value != flag.value and flag.is_refused:
            raise UnrecognizedOptionError(f"{option} is not supported: {flag.reason}")
        if value != flag.value:
            builder.ignore_option(option, flag.reason)
            return
    elif not isinstance(flag, Setting):
        (builder.diagnostics.add if value else builder.diagnostics.discard)(name)
    elif isinstance(value, bool | str):
        builder.set_field(flag.field, value)
    elif value == 0 and name in ("ThreadStackSize", "InitialHeapSize"):  # 0 selects the default
        builder.set_field(flag.field, getattr(DEFAULT_OPTIONS, flag.field))
    elif value is not None and flag.minimum <= (scaled := value * (unit or flag.unit)) <= flag.maximum:
        builder.set_field(flag.field, scaled)
    else:
        limits = f"from {_format_limit(flag.minimum)} to {_format_limit(flag.maximum)}"
        kind = "size" if flag.noun else "number"
        raise LaunchError(f"Invalid {flag.noun or name}: {option}; give a {kind} {limits}")
    builder.explicit_flags.add(name)


def _parse_value(text: str, value_type: type[FlagValue]) -> FlagValue | None:
    """Return None if `text` is not a value of `value_type`."""
    if value_type is bool:
        return text == "+"
    if value_type is str:
        return text
    if value_type is float:
        return float(text) if re.fullmatch(r"([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?", text) else None
    match = re.fullmatch(r"(?:0x([0-9a-f]{1,16})|(-?[0-9]{1,20}))([kmgt]?)", text.lower())
    return (int(match[1], 16) if match[1] else int(match[2])) * _UNITS[match[3]] if match else None


def _format_limit(limit: float) -> str:
    for suffix in "gk":
        if limit and limit % _UNITS[suffix] == 0:
            return f"{int(limit) // _UNITS[suffix]}{suffix}"
    return str(limit)


def _format_value(value: FlagValue) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:f}" if isinstance(value, float) else str(value)


def format_flag_table(options: VmOptions) -> str:
    """Return the output of -XX:+PrintFlagsFinal."""
    rows = []
    for name, value in get_flag_values(options).items():
        kind = "{Hotplate product}" if name in HOTPLATE_FLAGS else "{product}"
        origin = f"{{{get_flag_origin(name, options).value}}}"
        rows.append(
            f"{_TYPE_NAMES[type(value)]:>9} {name:40} = {_format_value(value):30} {kind:>20} {origin}\n"
        )
    return "[Global flags]\n" + "".join(rows)


def format_command_line_flags(options: VmOptions) -> str:
    """Return the output of -XX:+PrintCommandLineFlags: the flags that the user or the VM has chosen."""
    collector_flag = "UseG1GC" if options.use_g1_gc else "UseSerialGC"
    names = options.explicit_flags | {"MaxHeapSize", "UseCompressedOops", collector_flag}
    flags = (
        f"-XX:{'+' if value else '-'}{name} "
        if isinstance(value, bool)
        else f"-XX:{name}={_format_value(value)} "
        for name, value in get_flag_values(options).items()
        if name in names
    )
    return "".join(flags) + "\n"

"""The mutable counterpart of VmOptions, which the parsers of the command line fill in."""

from __future__ import annotations

from collections import Counter
from typing import Any

from jvm.options import Assertions, LogOutput, Report, VmOptions


class OptionsBuilder:
    """A collection becomes the field of VmOptions with the same name. `scalars` holds the other fields."""

    def __init__(self) -> None:
        self.scalars: dict[str, Any] = {}
        self.properties: dict[str, str] = {}
        self.jvm_arguments: list[str] = []
        self.explicit_flags: set[str] = set()
        self.reports: list[Report] = []
        self.boot_class_path: list[str] = []
        self.print_compiled: list[str] = []
        self.template_files: list[str] = []
        self.diagnostics: set[str] = set()
        self.log_outputs: dict[str, LogOutput] = {}
        self.ignored_options: dict[str, list[str]] = {}  # by the reason, which is "" for tuning
        self.system_assertion_default = False
        self._assertion_default = False
        self._class_assertions: dict[str, bool] = {}
        self._package_assertions: dict[str, bool] = {}
        self._numbered_property_counts = Counter[str]()

    def set_field(self, name: str, value: object) -> None:
        """Set the scalar field `name`. The two verification flags are stored as the -Xverify mode that they imply."""
        verifies_all = self.scalars.get("verify") == "all"
        if name == "verifies_local":
            if value != verifies_all:
                self.scalars["verify"] = "all" if value else "remote"
        elif name == "verifies_remote":
            if not verifies_all:
                self.scalars["verify"] = "remote" if value else "none"
        else:
            self.scalars[name] = value

    def add_numbered_property(self, prefix: str, value: str) -> None:
        """Store `value` in the next of the properties PREFIX0, PREFIX1 and so on."""
        self.properties[f"{prefix}{self._numbered_property_counts[prefix]}"] = value
        self._numbered_property_counts[prefix] += 1

    def add_assertion_rule(self, target: str, *, is_enabled: bool) -> None:
        """Apply -ea or -da to `target`: a class, a package followed by "...", or "" for the default."""
        if not target:
            self._assertion_default = is_enabled
        elif target.endswith("..."):
            self._package_assertions[target.removesuffix("...")] = is_enabled
        else:
            self._class_assertions[target] = is_enabled

    def ignore_option(self, option: str, reason: str = "") -> None:
        """Record that `option` has no effect, for the warning. A tuning option needs no `reason`."""
        self.ignored_options.setdefault(reason, []).append(option)

    def build(self) -> VmOptions:
        return VmOptions(
            properties=self.properties,
            jvm_arguments=tuple(self.jvm_arguments),
            explicit_flags=frozenset(self.explicit_flags),
            reports=tuple(self.reports),
            boot_class_path=tuple(self.boot_class_path),
            print_compiled=tuple(self.print_compiled),
            template_files=tuple(self.template_files),
            diagnostics=frozenset(self.diagnostics),
            log_outputs=self.log_outputs,
            assertions=Assertions(
                self._assertion_default,
                self.system_assertion_default,
                frozendict(self._class_assertions),
                frozendict(self._package_assertions),
            ),
            **self.scalars,
        )

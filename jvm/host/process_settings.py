"""Settings of the whole process that a VM changes, and restores when it is closed."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple


class ProcessSetting(NamedTuple):
    name: str
    read: Callable[[], Any]
    write: Callable[[Any], object]


class _Change(NamedTuple):
    setting: ProcessSetting
    old_value: Any
    new_value: Any


class ProcessSettings:
    """The changes of one VM. Several VMs may be open, and may be closed in any order."""

    # The changes of all VMs, by the setting's name, in the order in which they were made.
    _changes: ClassVar[dict[str, dict[ProcessSettings, _Change]]] = {}

    def change(self, setting: ProcessSetting, new_value: object) -> None:
        """Write `new_value` to `setting` until `restore`."""
        old_value = setting.read()
        setting.write(new_value)
        changes = self._changes.setdefault(setting.name, {})
        if (earlier := self._remove_change(changes)) and earlier.new_value == old_value:
            old_value = earlier.old_value
        changes[self] = _Change(setting, old_value, setting.read())

    def restore(self) -> None:
        """Undo every change, except where another VM or the embedding program has written a value since."""
        for changes in reversed(self._changes.values()):
            if (change := self._remove_change(changes)) and change.setting.read() == change.new_value:
                change.setting.write(change.old_value)

    def _remove_change(self, changes: dict[ProcessSettings, _Change]) -> _Change | None:
        """Remove this VM's change, and return it if it is the latest. Otherwise the next one inherits its old value."""
        if self not in changes:
            return None
        owners = list(changes)
        change, later_owners = changes.pop(self), owners[owners.index(self) + 1 :]
        if not later_owners:
            return change
        if (following := changes[later_owners[0]]).old_value == change.new_value:
            changes[later_owners[0]] = following._replace(old_value=change.old_value)
        return None

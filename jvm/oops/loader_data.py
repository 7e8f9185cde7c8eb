"""The VM's data for each class loader."""

from __future__ import annotations

from jvm.oops.handles import Handle
from jvm.oops.modules import ModuleEntry, PackageEntry
lazy from jvm.oops.klass import InstanceKlass


class ClassLoaderData:
    is_builtin = False  # the platform and application loaders, which also serve modules of the JDK's image

    def __init__(self, loader: Handle | None, name_and_id: str, is_privileged: bool) -> None:
        self._loader = loader and loader.create_weak_handle()
        self.is_boot = loader is None
        self.is_privileged = is_privileged  # the boot and platform loaders
        self.name_and_id = name_and_id  # as error messages name the loader
        self.dictionary: dict[str, InstanceKlass] = {}  # the classes it defined, or obtained by delegation
        self.packages: dict[str, PackageEntry] = {}  # of its named modules
        self.modules: dict[str, ModuleEntry] = {}
        self.unnamed_module = ModuleEntry(None, self)

    @property
    def object(self) -> Handle | None:
        """The ClassLoader. It is None for the boot loader, and once the loader has been collected."""
        return self._loader.get() if self._loader else None

    @property
    def is_alive(self) -> bool:
        return not self._loader or bool(self._loader.address)

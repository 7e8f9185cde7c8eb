"""The VM's copy of the module graph, which the library builds and access checks read."""

from __future__ import annotations

from weakref import WeakSet

from jvm.oops.handles import Handle, WeakHandle
lazy from jvm.oops.loader_data import ClassLoaderData


class ModuleEntry:
    version: str | None = None
    location: str | None = None
    is_open = False
    reads_all_unnamed = False
    handle: WeakHandle | None = None  # the java.lang.Module; its loader keeps it alive

    def __init__(self, name: str | None, loader: ClassLoaderData) -> None:
        self.name = name
        self.loader = loader
        self.reads: WeakSet[ModuleEntry] = WeakSet()

    def __str__(self) -> str:
        return f"module {self.name}" if self.name else "unnamed module"

    @property
    def object(self) -> Handle | None:
        return self.handle.get() if self.handle else None

    def can_read(self, other: ModuleEntry) -> bool:
        """Return whether this module reads `other`. An unnamed module reads all, and all read java.base."""
        if not self.name or other is self or other.name == "java.base":
            return True
        return other in self.reads or (self.reads_all_unnamed and not other.name)


class PackageEntry:
    is_exported = False  # to all modules
    is_exported_to_unnamed = False

    def __init__(self, module: ModuleEntry) -> None:
        self.module = module
        self.qualified_exports: WeakSet[ModuleEntry] | None = None

    def export_to(self, module: ModuleEntry) -> None:
        """Add a qualified export of this package to `module`."""
        if self.qualified_exports is None:
            self.qualified_exports = WeakSet()
        self.qualified_exports.add(module)

    def is_exported_to(self, module: ModuleEntry) -> bool:
        if self.is_exported or self.module.is_open or (self.is_exported_to_unnamed and not module.name):
            return True
        return module in (self.qualified_exports or ())


class Modules:
    def __init__(self, boot_loader: ClassLoaderData) -> None:
        self.java_base = boot_loader.modules["java.base"] = ModuleEntry("java.base", boot_loader)

    def get_module(self, loader: ClassLoaderData, package: str) -> ModuleEntry:
        """Return the module of the classes that `loader` defines in `package`."""
        if entry := loader.packages.get(package):
            return entry.module
        # Until the library defines java.base, the boot loader loads nothing else.
        return self.java_base if loader.is_boot and not self.java_base.handle else loader.unnamed_module

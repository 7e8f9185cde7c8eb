"""The natives of java.lang.Module.

The library validates a request before it calls the VM, except for conflicts with what the loader already defines.
"""

from __future__ import annotations

from jvm.jdk.native_registry import Natives
from jvm.oops.handles import Handle
from jvm.oops.modules import ModuleEntry, PackageEntry
from jvm.throwables import IllegalArgumentException, IllegalStateException
from jvm.vm import VM

natives = Natives("java/lang/Module")


def _get_module_entry(vm: VM, module: Handle) -> ModuleEntry:
    name = module["name"]
    loader = vm.dictionary.get_loader_data(module["loader"])
    return loader.modules[vm.strings.read_string(name)] if name else loader.unnamed_module


def _get_package_entry(vm: VM, module: Handle, name: str) -> PackageEntry:
    return vm.dictionary.get_loader_data(module["loader"]).packages[name.replace(".", "/")]


def _check_definition(module: ModuleEntry, packages: list[str]) -> None:
    """Raise unless the loader of `module` may define it with `packages`, which are internal names."""
    name, loader = module.name, module.loader
    if name == "java.base" and not loader.is_boot:
        raise IllegalArgumentException("Class loader must be the boot class loader")
    for package in () if loader.is_privileged else packages:
        if package.partition("/")[0] == "java":
            raise IllegalArgumentException(
                f"Class loader (instance of): {loader.name_and_id} tried to define prohibited package name: "
                f"{package.replace('/', '.')}"
            )
    if module.handle:
        raise IllegalStateException(f"Module {name} is already defined")
    # The boot loader loads classes of java.base before that module is defined.
    loaded_packages = (
        ()
        if loader.is_boot
        else {klass.package for klass in loader.dictionary.values() if klass.loader is loader}
    )
    for package in packages:
        if existing_package := loader.packages.get(package):
            owner = f"another module, {existing_package.module.name},"
        elif package in loaded_packages:
            owner = "the unnamed module"
        else:
            continue
        raise IllegalStateException(
            f"Package {package} for module {name} is already in {owner} defined to the class loader"
        )


@natives("defineModule0(Ljava/lang/Module;ZLjava/lang/String;Ljava/lang/String;[Ljava/lang/Object;)V")
def define_module(
    vm: VM, module: Handle, is_open: bool, version: str | None, location: str | None, packages: Handle | None
) -> None:
    name, loader = vm.strings.read_string(module["name"]), vm.dictionary.get_loader_data(module["loader"])
    package_names = [
        vm.strings.read_string(package).replace(".", "/")
        for package in (packages.read_elements() if packages else ())
    ]
    entry = loader.modules.get(name) or ModuleEntry(name, loader)
    _check_definition(entry, package_names)
    entry.is_open, entry.version, entry.location, entry.handle = (
        is_open,
        version,
        location,
        module.create_weak_handle(),
    )
    loader.modules[name] = entry
    vm.log.write("module,load", f"{name} location: {location}")
    loader.packages |= {package: PackageEntry(entry) for package in package_names}
    vm.mirrors.keep_alive(loader.object, module)
    if entry is vm.modules.java_base:  # the classes loaded so far have no Module object yet
        if vm.archive:
            vm.archive.adopt_java_base(module)
        for klass in (*vm.klass_at.values(), *vm.primitives.values()):
            klass.mirror["module"] = module


@natives("addReads0(Ljava/lang/Module;Ljava/lang/Module;)V")
def add_reads(vm: VM, reader: Handle, target_module: Handle | None) -> None:
    if target_module:
        _get_module_entry(vm, reader).reads.add(_get_module_entry(vm, target_module))
    else:
        _get_module_entry(vm, reader).reads_all_unnamed = True


@natives("addExports0(Ljava/lang/Module;Ljava/lang/String;Ljava/lang/Module;)V")
def add_exports(vm: VM, module: Handle, package: str, target_module: Handle) -> None:
    _get_package_entry(vm, module, package).export_to(_get_module_entry(vm, target_module))


@natives("addExportsToAll0(Ljava/lang/Module;Ljava/lang/String;)V")
def add_exports_to_all(vm: VM, module: Handle, package: str) -> None:
    _get_package_entry(vm, module, package).is_exported = True


@natives("addExportsToAllUnnamed0(Ljava/lang/Module;Ljava/lang/String;)V")
def add_exports_to_all_unnamed(vm: VM, module: Handle, package: str) -> None:
    _get_package_entry(vm, module, package).is_exported_to_unnamed = True

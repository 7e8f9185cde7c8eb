"""The natives of java.lang.ClassLoader."""

from __future__ import annotations

from jvm.classfile.symbols import VmSymbols
from jvm.jdk.native_registry import Natives
from jvm.loading.klass_factory import ClassDefinition
from jvm.oops.handles import Handle
from jvm.oops.klass import InstanceKlass, Klass
from jvm.runtime.events import Step
from jvm.throwables import ArrayIndexOutOfBoundsException
from jvm.vm import VM
from templates.kinds import BOOLEAN
lazy from jvm.jdk.launcher import compile_source_on_demand

natives = Natives("java/lang/ClassLoader")
natives.declare_no_ops("registerNatives()V")

_NESTMATE, _HIDDEN, _STRONG_LOADER_LINK, _ACCESS_VM_ANNOTATIONS = 1, 2, 4, 8


def _create_definition(
    vm: VM, loader: Handle | None, name: str | None, data: bytes, domain: Handle | None, source: str | None
) -> ClassDefinition:
    """Return the ClassDefinition for the class file `data`. `source` defaults to the code source of `domain`."""
    if (
        not source
        and domain
        and (code_source := domain["codesource"])
        and code_source["locationNoFragString"]
    ):
        source = vm.strings.read_string(code_source["locationNoFragString"])
    loader_data = vm.dictionary.get_loader_data(loader)
    return ClassDefinition(
        data, name and name.replace(".", "/"), loader_data, source or "__JVM_DefineClass__", domain
    )


def _read_bytes(array: Handle, offset: int, length: int) -> bytes:
    if offset < 0 or length < 0 or offset + length > array.length:
        raise ArrayIndexOutOfBoundsException()
    return array.view_bytes()[offset : offset + length].tobytes()


@natives(
    "defineClass1(Ljava/lang/ClassLoader;Ljava/lang/String;[BIILjava/security/ProtectionDomain;Ljava/lang/String;)Ljava/lang/Class;"
)
def define_class_from_array(
    vm: VM,
    loader: Handle | None,
    name: str | None,
    array: Handle,
    offset: int,
    length: int,
    domain: Handle | None,
    source: str | None,
) -> Klass:
    return vm.dictionary.define_class(
        _create_definition(vm, loader, name, _read_bytes(array, offset, length), domain, source)
    )


@natives(
    "defineClass2(Ljava/lang/ClassLoader;Ljava/lang/String;Ljava/nio/ByteBuffer;IILjava/security/ProtectionDomain;Ljava/lang/String;)Ljava/lang/Class;"
)
def define_class_from_buffer(
    vm: VM,
    loader: Handle | None,
    name: str | None,
    buffer: Handle,
    offset: int,
    length: int,
    domain: Handle | None,
    source: str | None,
) -> Klass:
    data = vm.memory.read(buffer["address"] + offset, length)
    return vm.dictionary.define_class(_create_definition(vm, loader, name, data, domain, source))


@natives(
    "defineClass0(Ljava/lang/ClassLoader;Ljava/lang/Class;Ljava/lang/String;[BIILjava/security/ProtectionDomain;ZILjava/lang/Object;)Ljava/lang/Class;"
)
def define_class_for_lookup(
    vm: VM,
    loader: Handle | None,
    lookup: InstanceKlass,
    name: str | None,
    array: Handle,
    offset: int,
    length: int,
    domain: Handle | None,
    initialize: bool,
    flags: int,
    class_data: Handle | None,
) -> Handle:
    definition = _create_definition(
        vm, loader, name, _read_bytes(array, offset, length), domain, lookup.external_name
    )
    klass = vm.dictionary.define_class(
        definition._replace(
            is_hidden=bool(flags & _HIDDEN),
            is_privileged=bool(flags & _ACCESS_VM_ANNOTATIONS),
            class_data=class_data,
            nest_host=lookup.nest_host if flags & _NESTMATE else None,
        )
    )
    mirror = klass.mirror
    if flags & _HIDDEN and flags & _STRONG_LOADER_LINK:
        vm.mirrors.keep_alive(loader, mirror)
    if flags & _NESTMATE:
        vm.mirrors.keep_alive(mirror, klass.nest_host.mirror)
    vm.linker.link_class(klass)
    if initialize:
        klass.initialize()
    return mirror


@natives("findBootstrapClass(Ljava/lang/String;)Ljava/lang/Class;")
def find_bootstrap_class(vm: VM, name: str | None) -> Klass | None:
    boot_loader = vm.dictionary.boot_loader
    with vm.events.report_step_by_name(Step.FIND_BOOTSTRAP_CLASS, name or "", boot_loader) as event:
        klass = vm.dictionary.find_class(name.replace(".", "/"), boot_loader) if name else None
        event.klass = klass if isinstance(klass, InstanceKlass) else None
    return klass


@natives("findLoadedClass0(Ljava/lang/String;)Ljava/lang/Class;")
def find_loaded_class(vm: VM, loader: Handle, name: str | None) -> Klass | None:
    loader_data = vm.dictionary.get_loader_data(loader)
    with vm.events.report_step_by_name(Step.FIND_LOADED_CLASS, name or "", loader_data) as event:
        event.klass = vm.dictionary.find_loaded((name or "").replace(".", "/"), loader_data)
    if vm.archive:
        vm.archive.register_package(event.klass)
    if vm.source_launch and name and not event.klass:
        compile_source_on_demand(vm, loader, name)
    return event.klass


@natives("retrieveDirectives()Ljava/lang/AssertionStatusDirectives;")
def retrieve_directives(vm: VM) -> Handle:
    assertions, directives = (
        vm.options.assertions,
        vm.load_boot_class("java/lang/AssertionStatusDirectives").construct_instance(),
    )
    directives["deflt"] = assertions.default
    for names_field, enabled_field, rules in (
        ("classes", "classEnabled", assertions.classes),
        ("packages", "packageEnabled", assertions.packages),
    ):
        directives[names_field] = vm.heap.new_array_of(vm.load_boot_class(VmSymbols.STRING), list(rules))
        directives[enabled_field] = vm.heap.new_array_of(vm.primitives[BOOLEAN], list(rules.values()))
    return directives

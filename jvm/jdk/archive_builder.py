"""Building the archive, in a separate VM."""

from __future__ import annotations

import marshal
import re
from collections import defaultdict
from contextlib import suppress
from typing import Any, NoReturn

from asm.memory import PAGE_SIZE, Region, align_up
from jvm.archive.records import JAVA_BASE, KlassRecord, encode_string_key
from jvm.archive.storage import ArchiveFile, Section
from jvm.classfile.instructions import decode_instructions
from jvm.classfile.symbols import VmSymbols
from jvm.errors import VmExit
from jvm.jdk.boot import attach_class_library, genesis
from jvm.linking.cache_resolution import resolve_cache_entry
from jvm.linking.initializer import find_supertypes_to_initialize
from jvm.oops.klass import ArrayKlass, InstanceKlass, Klass
from jvm.oops.modules import ModuleEntry, PackageEntry
from jvm.options import STRATEGY_FIELDS, VmOptions
from jvm.throwables import JavaError
from jvm.vm import VM
from templates.address_map import BLOCK_OFFSET_TABLE, CARD_SHIFT, GLOBALS, METASPACE, WEAK_HANDLES
from templates.bytecodes import Op
from templates.entry_formats.format import get_entry_kind
from templates.layouts.metadata import ClassState, Tag

# The JDK lists the classes that start-up, lambdas, concatenation and formatting need, for HotSpot's own archive.
# That list was made with HotSpot's archived module graph, so it lacks some of ours. And since a class costs us far
# more to load, we add what most larger programs use: reflection, collections, files and jars. A * stays in a package.
_EXTRA_CLASS_PATTERNS = (
    *("jdk/internal/module/System*", "jdk/internal/module/ModuleHashes*", "jdk/internal/loader/*"),
    *("java/lang/*", "java/lang/annotation/*", "java/lang/reflect/*", "java/lang/runtime/*"),
    *("sun/reflect/annotation/*", "sun/reflect/generics/*/*", "java/lang/invoke/ClassSpecializer*"),
    *("java/util/*", "java/util/function/*", "java/util/concurrent/locks/*", "java/util/concurrent/atomic/*"),
    *("java/util/stream/IntPipeline*", "java/util/stream/ReferencePipeline*", "java/util/stream/ReduceOps*"),
    *("java/math/*", "jdk/internal/math/*", "java/io/*", "java/nio/file/*", "sun/nio/fs/*"),
    *("sun/net/www/*", "sun/net/www/protocol/jar/*"),
)


def build_archive(options: VmOptions, file: ArchiveFile) -> None:
    """Write the archive for the JDK, the rewriting flags and the strategies of `options` to `file`."""
    builder_options = VmOptions(
        jdk=options.jdk,
        rewrite_bytecodes=options.rewrite_bytecodes,
        rewrite_frequent_pairs=options.rewrite_frequent_pairs,
        **{name: getattr(options, name) for name in STRATEGY_FIELDS},
    )
    with VM(builder_options, tools=()) as vm:
        attach_class_library(vm)

        def build_and_exit() -> NoReturn:
            genesis(vm)
            _prepare_classes(vm, file.module)
            file.write(*_collect_contents(vm), vm.memory)
            raise VmExit(0)

        vm.run(build_and_exit)


def _list_classes_to_archive(vm: VM, entries: list[str], module: str) -> list[str]:
    """Return the JDK's class list, and those of the image's `entries` that match a pattern or are in `module`."""
    class_list = vm.jdk.read_class_list()
    names = [line.split()[0] for line in class_list if line and line[0] not in "#@"]
    common_pattern = re.compile(
        f"/{JAVA_BASE}/({'|'.join(_EXTRA_CLASS_PATTERNS).replace('*', '[^/]*')})[.]class"
    )
    module_pattern = re.compile(f"/{re.escape(module)}/(.+/.+)[.]class")
    return names + [
        match[1]
        for pattern in (common_pattern, module_pattern)
        for match in map(pattern.fullmatch, entries)
        if match
    ]


def _define_modules(vm: VM, entries: list[str]) -> None:
    """Define the modules of the image's `entries`, all in the boot loader, since no other loader exists yet.

    Every module reads and exports everything, which is safe because the JDK's classes respect the module graph.
    """
    loader = vm.dictionary.boot_loader
    for entry in entries:
        module, _, package = entry[1:].rpartition("/")[0].partition("/")
        if entry.endswith(".class") and package and module != JAVA_BASE and package not in loader.packages:
            loader.packages[package] = PackageEntry(
                loader.modules.setdefault(module, ModuleEntry(module, loader))
            )
            loader.packages[package].is_exported = True
    for reader in loader.modules.values():
        reader.reads.update(loader.modules.values())


def _prepare_classes(vm: VM, module: str) -> None:
    """Load, link and resolve the common classes and those of `module`, without running Java code."""
    entries = sorted(vm.image.list_names())
    names = _list_classes_to_archive(vm, entries, module)
    if module:
        _define_modules(vm, entries)
    for name in names:
        vm.dictionary.find_class(name, vm.dictionary.boot_loader)

    prepared: set[InstanceKlass] = set()
    while pending := [
        klass for klass in vm.dictionary.boot_loader.dictionary.values() if klass not in prepared
    ]:
        for klass in pending:  # access checks can load nest hosts, hence the outer loop
            vm.linker.link_class(klass)
            for method in klass.methods.values():
                vm.linker.link_method(method)
            if not klass.class_initializer and all(
                map(_is_initialized, find_supertypes_to_initialize(klass))
            ):
                klass.set_state(ClassState.FULLY_INITIALIZED)
        for klass in pending:
            _resolve_constants(vm, klass)
        prepared.update(pending)


def _is_initialized(klass: InstanceKlass) -> bool:
    return klass.state is ClassState.FULLY_INITIALIZED


def _resolve_constants(vm: VM, klass: InstanceKlass) -> None:
    """Resolve each reference of `klass` to an archived class. One that fails stays unresolved, to fail at run time."""
    symbols, rewriter, loaded = (
        klass.file.constants,
        klass.cache.rewriter,
        vm.dictionary.boot_loader.dictionary,
    )
    resolved_class_indexes = set()
    for index in symbols.find_indexes(Tag.CLASS):
        element = (name := symbols.get_symbol(index)).lstrip("[")
        if (name if element == name else element[1:-1] or VmSymbols.OBJECT) in loaded:
            with suppress(JavaError):
                klass.constants.klass_at(index)
                resolved_class_indexes.add(index)
    for index in symbols.find_indexes(Tag.STRING):
        klass.cache.resolved_references[rewriter.reference_index[index]] = vm.strings.intern(
            symbols.get_symbol(index)
        )

    method_by_use = {
        (instruction.op, instruction.operands[0]): method
        for method in klass.methods.values()
        if (code := method.code)
        for instruction in decode_instructions(code.bytecodes).values()
        if Op.GETSTATIC <= instruction.op <= Op.INVOKEINTERFACE
    }
    for (op, index), method in method_by_use.items():
        member, entry = (
            symbols.get_member(index),
            klass.cache.get_entry(get_entry_kind(op), rewriter.cache_index[index]),
        )
        is_polymorphic = (entry.ARRAY_NAME, entry.index) in rewriter.appendix_index or member.name.startswith(
            "linkTo"
        )
        if member.class_index in resolved_class_indexes and not is_polymorphic:
            with suppress(JavaError):
                resolve_cache_entry(vm.link_resolver, method, op, entry, initialize=False)


def _collect_contents(vm: VM) -> tuple[dict[str, Any], list[Section]]:
    """Return the archive's index, and the sections of guest memory that it holds."""
    object_klass = vm.load_boot_class(VmSymbols.OBJECT)
    object_klass.get_array_klass()
    by_module: defaultdict[str | None, tuple[list[Klass], list[Klass]]] = defaultdict(lambda: ([], []))
    for klass in (*vm.klass_at.values(), *vm.primitives.values()):
        classes, other_types = by_module[klass.module.name]
        (classes if isinstance(klass, InstanceKlass) else other_types).append(klass)
    mirrors = {
        name: [vm.heap.new_array_of(object_klass, group) for group in groups]
        for name, groups in by_module.items()
    }
    object_ranges = vm.collected_heap.pack_objects()

    interpreter = vm.interpreter
    index = {
        "interpreter": (
            interpreter.code.build_image(),
            interpreter.end,
            interpreter.entries,
            interpreter.native_functions,
        ),
        "klasses": {
            address: marshal.dumps(tuple(_create_record(klass))) for address, klass in vm.klass_at.items()
        },
        "names": {
            name: (klass.address, klass.module.name)
            for name, klass in vm.dictionary.boot_loader.dictionary.items()
        },
        "primitives": {
            klass.descriptor: klass.mirror_handle.slot_address for klass in vm.primitives.values()
        },
        "strings": {encode_string_key(text): slot for text, slot in vm.strings.get_interned_slots().items()},
        "mirrors": {name: [array.address for array in arrays] for name, arrays in mirrors.items()},
        "metaspace_top": align_up(vm.metaspace.top, PAGE_SIZE),
        "weak_handles_top": vm.weak_handles.top,
        "object_ranges": [(region.start, region.end) for region in object_ranges],
    }
    objects = object_ranges[0]._replace(end=object_ranges[-1].end)
    block_offsets = [
        BLOCK_OFFSET_TABLE.start + 4 * (address >> CARD_SHIFT) for address in (objects.start, objects.end)
    ]
    used_regions = [
        GLOBALS,
        METASPACE._replace(end=vm.metaspace.top),
        WEAK_HANDLES._replace(end=vm.weak_handles.top << 3),
        objects,
        Region(BLOCK_OFFSET_TABLE.name, block_offsets[0], block_offsets[1] + 4),
    ]
    starts = [region.start - region.start % PAGE_SIZE for region in used_regions]
    return index, [
        Section(start, align_up(region.end, PAGE_SIZE) - start)
        for start, region in zip(starts, used_regions, strict=True)
    ]


def _create_record(klass: Klass) -> KlassRecord:
    supers = klass.interfaces, klass.primary_supers, klass.secondary_supers
    interfaces, primaries, secondaries = (tuple(supertype.address for supertype in group) for group in supers)
    record = KlassRecord(
        klass.name,
        klass.module.name or "",
        klass.access_flags,
        klass.super.address if klass.super else 0,
        interfaces,
        primaries,
        secondaries,
    )
    if isinstance(klass, ArrayKlass):
        return record._replace(component=klass.component.address or klass.component.descriptor)
    assert isinstance(klass, InstanceKlass) and not klass.synthetic_methods, (
        "javac leaves no slot to an overpass"
    )
    rewriter = klass.cache.rewriter
    return record._replace(
        transitive_interfaces=tuple(interface.address for interface in klass.transitive_interfaces),
        has_finalizer=klass.has_finalizer,
        has_default_methods=klass.has_default_methods,
        first_method=next((method.address for method in klass.methods.values()), 0),
        class_initializer=klass.class_initializer.address if klass.class_initializer else 0,
        attributes_position=klass.file.attributes_position,
        contention=tuple(klass.layout.contention.items()),
        fields=marshal.dumps(list(map(tuple, klass.file.fields))),
        methods=marshal.dumps([marshal.dumps(tuple(info)) for info in klass.file.methods]),
        method_indexes=marshal.dumps(
            {method.name + method.descriptor: method.index for method in klass.methods.values()}
        ),
        numbering=marshal.dumps(
            (rewriter.resolved_references_map, rewriter.reference_index, rewriter.appendix_index)
        ),
    )

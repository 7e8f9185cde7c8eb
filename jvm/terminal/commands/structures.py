"""Inspecting the VM's structures"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from asm.listing_text import Row
from jvm.debugger.errors import DebuggerError, format_suggestion
from jvm.debugger.struct_fields import compute_layout_size, find_layout, list_layouts
from jvm.inspect import metadata
from jvm.inspect.metadata.dispatch import call_dispatch_view
from jvm.inspect.metadata.index_maps import index_maps_view
from jvm.inspect.metadata.symbols import dictionary_view, symbols_view
from jvm.inspect.text import create_plain_span
from jvm.oops.klass import InstanceKlass, Klass, PrimitiveType
from jvm.oops.method import Method
from jvm.terminal.commands.registry import command, parse_number
from jvm.terminal.layout_view import format_layout, format_layout_list
lazy from jvm.terminal.shell import Shell


def _get_current_method(shell: Shell, missing_argument: str) -> Method:
    if not (frame := shell.frame):
        raise DebuggerError(f"no Java method is running, so name the {missing_argument}")
    return shell.session.get_method(frame)


def _find_klasses(shell: Shell, text: str) -> list[Klass]:
    shell.session.require_readable_heap()
    return (
        shell.session.names.find_klasses(text, shell.klass)
        if text
        else [_get_current_method(shell, "class").holder]
    )


def _format_klasses(shell: Shell, text: str, view: Callable[[Klass], list[Row]]) -> list[Row]:
    """Apply `view` to each class or array class that `text` denotes, or to the current class if it is empty."""
    rows: list[Row] = []
    for klass in _find_klasses(shell, text):
        if isinstance(klass, PrimitiveType) and view is not metadata.mirror_view:
            raise DebuggerError(f"{text} is a primitive type, which has only a mirror")
        rows += view(klass)
    return rows


def _format_instance_klasses(
    shell: Shell, text: str, view: Callable[[InstanceKlass], list[Row]]
) -> list[Row]:
    rows: list[Row] = []
    for klass in _find_klasses(shell, text):
        if not isinstance(klass, InstanceKlass):
            raise DebuggerError(f"{text} has no class file, and so no constant pool and no fields")
        rows += view(klass)
    return rows


def _format_methods(shell: Shell, text: str, view: Callable[[Method], list[Row]]) -> Iterator[Row]:
    """Apply `view` to each method that `text` denotes, or to the current method if it is empty."""
    if text and "." not in text.partition("(")[0].replace("::", "."):
        text = f"{_get_current_method(shell, 'class too: Class.method').holder.external_name}.{text}"
    methods = (
        shell.session.names.find_methods(text, shell.klass)
        if text
        else [_get_current_method(shell, "method")]
    )
    for method in methods:
        yield from view(method)


@command("klass [CLASS]", "class")
def klass(shell: Shell, text: str) -> list[Row]:
    """Show the InstanceKlass, field by field."""
    return _format_klasses(shell, text, metadata.klass_view)


@command("mirror [CLASS]")
def mirror(shell: Shell, text: str) -> list[Row]:
    """Show the java.lang.Class object, which holds the static fields."""
    return _format_klasses(shell, text, metadata.mirror_view)


@command("layout [CLASS]")
def layout(shell: Shell, text: str) -> list[Row]:
    """Show the offset of each field in an instance."""
    return _format_instance_klasses(shell, text, metadata.field_layout_view)


@command("method [METHOD]")
def method(shell: Shell, text: str) -> Iterator[Row]:
    """Show the Method and its ConstMethod, with the inline tables."""
    return _format_methods(shell, text, metadata.method_view)


@command("bytecodes [METHOD]")
def bytecodes(shell: Shell, text: str) -> Iterator[Row]:
    """Show a method's bytes in the file, after linking, and now."""
    return _format_methods(shell, text, metadata.bytecodes_view)


@command("pool [CLASS]")
def pool(shell: Shell, text: str) -> list[Row]:
    """Show the run-time constant pool."""
    return _format_instance_klasses(shell, text, metadata.pool_view)


@command("cpcache [CLASS] [field|method|indy] [N...]")
def cpcache(shell: Shell, text: str) -> list[Row]:
    """Show the constant-pool cache, or some of its entries. In model 25, a word selects one of its three arrays."""
    words = [re.sub(r"^\[([0-9]+)\]$", r"\1", word) for word in text.split()]  # as listings write an index
    array_names = [array.ARRAY_NAME for array in shell.session.vm.strategies.entries.arrays]
    name = words.pop(0) if words and not words[0].isdigit() and words[0] not in array_names else ""
    array_name = words.pop(0) if words and words[0] in array_names else None
    if not array_name and words and words[0] in ("field", "method", "indy"):
        model = shell.session.vm.strategies.model
        raise DebuggerError(f"the cache of model {model} has no {words[0]} array; give only the indexes")
    indexes = [parse_number(word, minimum=0) for word in words]
    return _format_instance_klasses(
        shell, name, lambda klass: metadata.cpcache_view(klass, indexes or None, array_name)
    )


@command("rewriter [CLASS]")
def rewriter(shell: Shell, text: str) -> list[Row]:
    """Show the Rewriter's maps between pool indexes, cache entries and resolved references.

    `<->` marks a pair that the map from pool indexes has too, and `->` an element that only the code indexes.
    """
    return _format_instance_klasses(shell, text, index_maps_view)


@command("vtable [CLASS]")
def vtable(shell: Shell, text: str) -> list[Row]:
    """Show the virtual methods by slot."""
    return _format_klasses(shell, text, metadata.vtable_view)


@command("itable [CLASS]")
def itable(shell: Shell, text: str) -> list[Row]:
    """Show the interfaces, each with its methods."""
    return _format_klasses(shell, text, metadata.itable_view)


@command("symbols [PATTERN]")
def symbols(shell: Shell, text: str) -> list[Row]:
    """Show the size of the symbol table and the vmSymbols, or the symbols that match a glob.

    symbols main            one symbol, and how many constant pools share it
    symbols java/util/*Map  several
    """
    return symbols_view(shell.session.names.list_loaded_classes(), text)


@command("dictionary [PATTERN]")
def dictionary(shell: Shell, text: str) -> list[Row]:
    """Show the SystemDictionary: each loader's classes, the latest first.

    A loader has the classes that it has defined, and those that the VM has asked it for and it has delegated.
    Hidden classes and array classes are in no dictionary.

    dictionary Object       the loaders that know this name
    dictionary java.util.*  several classes
    """
    system_dictionary = shell.session.vm.dictionary
    return dictionary_view([system_dictionary.boot_loader, *system_dictionary.loaders.values()], text)


def _find_instance_klasses(shell: Shell, text: str) -> list[InstanceKlass]:
    """Return the loaded classes that `text`, which is no layout, denotes. Raise DebuggerError if there is none."""
    if not any(each.klass for each in shell.session.names.find_classes(text)):
        hint = format_suggestion(text, list_layouts(shell.session.vm.strategies), "`ptype` lists the layouts")
        raise DebuggerError(
            f"model {shell.session.vm.strategies.model} has no layout {text}, and no such class is loaded{hint}"
        )
    return [each for each in _find_klasses(shell, text) if isinstance(each, InstanceKlass)]


def _remove_type_syntax(text: str) -> str:
    """Return the name in `text`, which may have C's syntax: `(struct Method)`."""
    return re.sub(r"^(?:struct|class)\s+", "", text.removeprefix("(").removesuffix(")").strip())


@command("ptype [TYPE]")
def ptype(shell: Shell, text: str) -> list[Row]:
    """Show the offset, type and meaning of each field of a layout; without one, list them.

    ptype ConstMethod  one of the VM's layouts, as this model has it
    ptype Account      a Java class, like `layout`; write java.lang.reflect.Method in full
    """
    strategies, name = shell.session.vm.strategies, _remove_type_syntax(text)
    if not name:
        return format_layout_list(strategies, shell.layout.width)
    if struct := find_layout(strategies, name):
        return format_layout(strategies, struct, shell.layout.width)
    return [row for each in _find_instance_klasses(shell, name) for row in metadata.field_layout_view(each)]


@command("sizeof TYPE")
def sizeof(shell: Shell, text: str) -> list[Row]:
    """Show the bytes of a layout, or of an instance of a class. In a VALUE, sizeof(Method) takes a layout."""
    if not (name := _remove_type_syntax(text)):
        raise DebuggerError("sizeof takes a layout or a class; `ptype` lists the layouts")
    if struct := find_layout(shell.session.vm.strategies, name):
        sizes = [(struct.__name__, compute_layout_size(struct))]
    else:
        sizes = [(each.external_name, each.instance_size) for each in _find_instance_klasses(shell, name)]
    return [[create_plain_span(f"sizeof({type_name}) = {size}")] for type_name, size in sizes]


@command("dispatch")
def dispatch(shell: Shell, text: str) -> list[Row]:
    """Show how the selected frame's method was chosen: the caller's cache entry, and the vtable or itable slot."""
    session, frames = shell.session, shell.session.snapshot.frames[shell.frame_number :]
    if len(frames) < 2:
        raise DebuggerError("no invoke has called the selected frame; stop in the method that a call reaches")
    session.require_readable_heap()
    callee, caller = frames[:2]
    receiver = callee.local("this")
    return call_dispatch_view(
        session.get_method(caller), caller.bci, session.get_method(callee), receiver.bits if receiver else 0
    )

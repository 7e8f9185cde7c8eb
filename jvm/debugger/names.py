"""Resolve the class names that a user enters, whether or not the classes are loaded. No class is loaded for this."""

from __future__ import annotations

import os
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from fnmatch import fnmatchcase
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from jvm.classfile.descriptors import format_type_name, parse_signature
from jvm.classfile.parser import ClassFile, MemberInfo
from jvm.debugger.errors import DebuggerError, format_suggestion
from jvm.inspect.text import escape_unprintable
from jvm.oops.klass import InstanceKlass, Klass
from jvm.oops.method import Method
from jvm.throwables import JavaError
from templates.kinds import PRIMITIVES
lazy from jvm.vm import VM

_MAX_DIRECTORY_COUNT = 2000  # the class path may be a home directory
_MAX_LISTED_CHOICES = 5
_HIDDEN_NAME = re.compile(r"(?s)(.*?)(?:[/+](0x[0-9a-f]{16}))?")  # a hidden class's name ends in its address
_FIELD_DESCRIPTOR_SUFFIX = re.compile(r"(?<!:):\[*(?:[BCDFIJSZ]|L[^;]+;)$")
_ARRAY_DESCRIPTOR = re.compile(r"\[+(?:[BCDFIJSZ]|L[^;]+;)")
_PRIMITIVE_KINDS = {kind.name: kind for kind in PRIMITIVES}


def is_in_scope(globs: Sequence[str], method: Method) -> bool:
    """Return whether the class or the `Class.method` of `method` matches one of `globs`.

    If `globs` is empty, return whether it is in a user class.
    """
    if not globs:
        return method.holder.is_user_class
    name = f"{method.holder.external_name}.{method.name}"
    return any(
        glob == name + method.descriptor
        or fnmatchcase(name, glob)
        or fnmatchcase(method.holder.external_name, glob)
        for glob in globs
    )


def to_dotted_name(name: str) -> str:
    return name.replace("/", ".")


def _split_hidden_name(name: str) -> tuple[str, str]:
    """Return `name` without a hidden class's address, and that address or an empty string."""
    match = _HIDDEN_NAME.fullmatch(name)
    assert match
    return match[1], match[2] or ""


def _matches_name(name: str, text: str) -> bool:
    """Return whether `text` denotes the class `name`.

    It may omit a package or an outer class, and have a dot for `$`.
    """
    return f".{escape_unprintable(to_dotted_name(name)).replace('$', '.')}".endswith(
        f".{to_dotted_name(text).replace('$', '.')}"
    )


def _select_best_matches(names: Iterable[str], text: str) -> list[str]:
    """Return the `names` that `text` denotes.

    A full name or a java.lang class is preferred, and then a top-level class.
    """
    matches = sorted({name for name in names if _matches_name(name, text)})
    exact_matches = [
        name for name in matches if to_dotted_name(name) in (to_dotted_name(text), f"java.lang.{text}")
    ]
    return exact_matches or [name for name in matches if name.rpartition("/")[2] == text] or matches


def format_choices(names: Iterable[str]) -> str:
    """Join the first few of `names`, sorted, for an error message."""
    choices = sorted(set(names))
    return ", ".join(choices[:_MAX_LISTED_CHOICES]) + (", ..." if len(choices) > _MAX_LISTED_CHOICES else "")


class ClassPattern(NamedTuple):
    """A ClassName without its class files, so that it can be pickled."""

    text: str
    file_names: tuple[str, ...]

    def matches(self, name: str) -> bool:
        """Return whether this denotes the Klass or the class file called `name`."""
        (base, address), (text, text_address) = _split_hidden_name(name), _split_hidden_name(self.text)
        if address and text_address:
            return address == text_address
        return base in self.file_names if self.file_names else _matches_name(base, text)


class ClassName(NamedTuple):
    """A class name as the user entered it, with the class files that it matches."""

    text: str
    files: tuple[ClassFile, ...]  # empty if there is no such class yet

    @property
    def pattern(self) -> ClassPattern:
        return ClassPattern(self.text, tuple(file.name for file in self.files))


class JavaClass(NamedTuple):
    """A class as its file declares it."""

    file: ClassFile
    klass: InstanceKlass | None = None  # None until it is loaded

    @classmethod
    def from_klass(cls, klass: InstanceKlass) -> JavaClass:
        return cls(klass.file, klass)

    @property
    def external_name(self) -> str:
        return self.klass.external_name if self.klass else to_dotted_name(self.file.name)

    @property
    def package(self) -> str:
        return self.file.name.rpartition("/")[0]

    def require_loaded(self) -> InstanceKlass:
        """Return the class's Klass. Raise DebuggerError if it is not loaded."""
        if not self.klass:
            name = self.external_name
            raise DebuggerError(f"{name} is not loaded yet; `break loaded {name}` stops when it is")
        return self.klass


class NameResolver:
    def __init__(self, vm: VM) -> None:
        self._vm = vm
        self._open_jars = ExitStack()

    def close(self) -> None:
        self._open_jars.close()

    def list_loaded_classes(self) -> list[InstanceKlass]:
        return [klass for klass in self._vm.klass_at.values() if isinstance(klass, InstanceKlass)]

    def iterate_user_files(self) -> Iterator[ClassFile]:
        """Yield the files of the loaded user classes, and then those on the class path."""
        yield from (klass.file for klass in self.list_loaded_classes() if klass.is_user_class)
        yield from filter(None, map(self._read_class_file, self._class_path_readers))

    def find_library_files(self, source_file: str) -> Iterator[ClassFile]:
        """Yield the JDK's class files that may have been compiled from `source_file`, such as String.java."""
        stem = source_file.rpartition(".")[0]
        packages = {name.rpartition("/")[0] for name in self._image_paths if name.endswith(f"/{stem}")}
        for name, path in self._image_paths.items():
            is_candidate = name.rpartition("/")[0] in packages
            if is_candidate and source_file.encode() in (self._vm.image.read(path) or b""):
                yield from filter(None, [self._read_class_file(name)])

    def is_library(self, file: ClassFile) -> bool:
        return file.name in self._image_paths

    def is_in_java_base(self, file: ClassFile) -> bool:
        return self._vm.image.read(f"/java.base/{file.name}.class") is not None

    # Classes

    def resolve_class_name(self, text: str) -> ClassName:
        return ClassName(text, tuple(each.file for each in self.find_classes(text)))

    def find_classes(self, text: str) -> list[JavaClass]:
        """Return all classes that `text` can denote. User classes take precedence over the library's."""
        text, address = _split_hidden_name(text[1:-1] if text[:1] == "L" and text[-1] == ";" else text)
        loaded = self.list_loaded_classes()
        if address:
            return [JavaClass.from_klass(k) for k in loaded if k.is_hidden and k.name.endswith(address)]
        user_class_names = [klass.name for klass in loaded if klass.is_user_class]
        names = (
            _select_best_matches((*user_class_names, *self._class_path_readers), text)
            or _select_best_matches((klass.file.name for klass in loaded), text)
            or _select_best_matches(self._image_paths, text)
        )
        classes = [JavaClass.from_klass(klass) for klass in loaded if klass.file.name in names]
        loaded_names = {each.file.name for each in classes}
        files = (self._read_class_file(name) for name in names if name not in loaded_names)
        return classes + [JavaClass(file) for file in files if file]

    def _select_classes(self, text: str, context: InstanceKlass | None) -> list[JavaClass]:
        """Return one class for each name that `text` matches.

        `context` is preferred, then loaded classes, then those of its loader.
        """
        classes = self.find_classes(text)
        classes = [each for each in classes if context and each.klass is context] or classes
        classes = [each for each in classes if each.klass] or classes
        same_loader_classes = [
            each for each in classes if context and each.klass and each.klass.loader is context.loader
        ]
        return list({each.external_name: each for each in (*classes, *same_loader_classes)}.values())

    def find_class(self, text: str, context: InstanceKlass | None = None) -> JavaClass | None:
        """Return the class that `text` denotes in `context`, or None. Raise DebuggerError if there are several."""
        if len(classes := self._select_classes(text, context)) > 1:
            raise DebuggerError(f"{text} could be {format_choices(each.external_name for each in classes)}")
        return classes[0] if classes else None

    def find_exact_class(self, name: str, referrer: JavaClass | None = None) -> JavaClass | None:
        """Return the class with the internal name `name` as the loader of `referrer` would find it, or None."""
        if referrer and referrer.file.name == name:
            return referrer
        loaded = [klass for klass in self.list_loaded_classes() if klass.name == name]
        loader = referrer.klass.loader if referrer and referrer.klass else None
        if klasses := [klass for klass in loaded if klass.loader is loader] or loaded:
            return JavaClass.from_klass(klasses[-1])
        file = self._read_class_file(name)
        return JavaClass(file) if file else None

    def list_direct_supertypes(self, java_class: JavaClass) -> list[JavaClass]:
        """Return the superclass of `java_class`, followed by its direct interfaces."""
        file, klass = java_class
        if klass and klass.super:
            return [JavaClass.from_klass(each) for each in (klass.super, *klass.interfaces)]
        names = filter(None, (file.super_name, *file.interface_names))
        return [each for name in names if (each := self.find_exact_class(name, java_class))]

    def list_supertypes(self, java_class: JavaClass) -> list[JavaClass]:
        """Return `java_class`, its superclasses upwards, and then all its interfaces."""
        by_name, pending = {}, [java_class]
        while pending:
            if (current := pending.pop()).file.name not in by_name:  # a damaged class path may have a cycle
                by_name[current.file.name] = current
                pending += reversed(self.list_direct_supertypes(current))
        return list(by_name.values())

    def find_klasses(self, text: str, context: InstanceKlass | None = None) -> list[Klass]:
        """Return the loaded classes, array classes or primitive type that `text` denotes.

        Raise DebuggerError if there is none.
        """
        element = format_type_name(text) if _ARRAY_DESCRIPTOR.fullmatch(text) else text
        dimensions = 0
        while element.endswith("[]"):
            element, dimensions = element.removesuffix("[]"), dimensions + 1
        klasses: list[Klass]
        if element in _PRIMITIVE_KINDS:
            klasses = [self._vm.primitives[_PRIMITIVE_KINDS[element]]]
        elif not (klasses := [each.require_loaded() for each in self._select_classes(element, context)]):
            raise DebuggerError(f"no class is called {element}{self.suggest_class(element)}")
        for _ in range(dimensions):
            if not (klasses := [klass.higher_dimension for klass in klasses if klass.higher_dimension]):
                raise DebuggerError(f"the array class {text} has not been created yet")
        return klasses

    # Methods

    def find_declaring_class(self, java_class: JavaClass, name: str, descriptor: str) -> JavaClass | None:
        """Return `java_class` or the supertype that declares the method `name` with `descriptor`, or None."""
        supertypes = [java_class] if name.startswith("<") else self.list_supertypes(java_class)
        declaring = (
            t for t in supertypes if any(is_method_named(m, name, descriptor) for m in t.file.methods)
        )
        return next(declaring, None)

    def find_methods(self, text: str, context: InstanceKlass | None = None) -> list[Method]:
        """Return the declared or inherited methods that `text` denotes.

        `text` is `Class.method`, optionally with the start of a descriptor. Raise DebuggerError if there is none.
        """
        class_name, name, descriptor = split_member(text, "Class.method")
        methods: list[Method] = []
        known_names: list[str] = []
        for klass in self.find_klasses(class_name, context):
            holders = list(klass.iterate_superclasses())
            holders += holders[0].transitive_interfaces if holders else ()
            for holder in holders[:1] if name.startswith("<") else holders:
                declared = holder.methods.values()
                known_names += (m.name + m.descriptor if descriptor else m.name for m in declared)
                if overloads := [m for m in declared if is_method_named(m.info, name, descriptor)]:
                    methods += overloads
                    break
        if methods:
            return list(dict.fromkeys(methods))
        raise DebuggerError(
            f"{class_name} has no method {name}{descriptor}{format_suggestion(name + descriptor, known_names)}"
        )

    def describe_unknown_class(self, text: str) -> str:
        """Return the warning of a breakpoint in the class `text`, which does not exist yet."""
        return f"it waits, since no class {text} is known yet{self.suggest_class(text)}"

    def suggest_class(self, text: str) -> str:
        """Return the suffix for an error about the unknown class `text`."""
        return format_suggestion(text, self.list_class_names(with_library=True))

    def list_class_names(self, *, with_library: bool = False) -> list[str]:
        """Return the full and simple names of the user classes. `with_library` adds the loaded library classes."""
        names = [
            klass.file.name for klass in self.list_loaded_classes() if with_library or klass.is_user_class
        ]
        names += self._class_path_readers
        return sorted(
            {spelling for name in names for spelling in (to_dotted_name(name), name.rpartition("/")[2])}
        )

    def _read_class_file(self, name: str) -> ClassFile | None:
        image = self._vm.image
        with suppress(OSError, JavaError, zipfile.BadZipFile):
            if name in self._class_path_readers:
                data: bytes | None = self._class_path_readers[name]()
            else:  # java.base first, which saves listing the image
                data = image.read(f"/java.base/{name}.class") or image.read(self._image_paths.get(name, ""))
            if data and (file := ClassFile(data)).name == name:
                return file
        return None

    @cached_property
    def _image_paths(self) -> dict[str, str]:
        paths = (path for path in self._vm.image.list_names() if path.endswith(".class"))
        return {path.split("/", 2)[2].removesuffix(".class"): path for path in paths}

    @cached_property
    def _class_path_readers(self) -> dict[str, Callable[[], bytes]]:
        readers: dict[str, Callable[[], bytes]] = {}
        for entry in reversed(self._vm.options.properties.get("java.class.path", "").split(os.pathsep)):
            root = Path(entry)
            if zipfile.is_zipfile(root):
                with suppress(OSError, zipfile.BadZipFile):
                    jar = self._open_jars.enter_context(zipfile.ZipFile(root))
                    readers |= {name: partial(jar.read, name) for name in jar.namelist()}
            for directory, _, files in islice(os.walk(root), _MAX_DIRECTORY_COUNT):
                paths = (Path(directory, file) for file in files if file.endswith(".class"))
                readers |= {str(path.relative_to(root)): path.read_bytes for path in paths}
        return {
            name.removesuffix(".class"): read for name, read in readers.items() if name.endswith(".class")
        }


def is_method_named(method: MemberInfo, name: str, descriptor: str) -> bool:
    """Return whether `method` has `name` and matches `descriptor`.

    That is empty, the start of a descriptor such as `(II`, or Java's parameter types such as `(int, int)`.
    """
    if escape_unprintable(method.name) != name:
        return False
    if escape_unprintable(method.descriptor).startswith(descriptor):
        return True
    types = [each.strip() for each in descriptor[1:].removesuffix(")").split(",")]
    parameters = parse_signature(method.descriptor).parameters
    return len(types) == len(parameters) and all(
        map(_matches_name, map(format_type_name, parameters), types, strict=True)
    )


def remove_field_descriptor(text: str) -> str:
    """Return `text` without the type that listings print after a field: `Account.spare:I`."""
    return _FIELD_DESCRIPTOR_SUFFIX.sub("", text)


def split_member(text: str, form: str) -> tuple[str, str, str]:
    """Split `text` into a class, a member name and a partial descriptor.

    If it is malformed, raise DebuggerError that names the expected `form`.
    """
    qualified, parenthesis, parameters = text.partition("(")
    class_name, _, name = qualified.replace("::", ".").rpartition(".")
    if not class_name or not name:
        raise DebuggerError(f"expected {form}, not {text!r}" if text else f"expected {form}")
    return class_name, name, parenthesis + parameters

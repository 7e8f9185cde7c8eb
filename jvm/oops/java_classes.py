"""What the VM knows about particular classes of the library (HotSpot's javaClasses)."""

from __future__ import annotations

from jvm.oops.handles import Handle
from jvm.oops.klass import ArrayKlass, InstanceKlass, Klass, PrimitiveType
from jvm.oops.loader_data import ClassLoaderData
from jvm.oops.method import Method
from templates.kinds import BOOLEAN, CHAR, INT, PRIMITIVES, Kind
from templates.layouts.fast_paths import FastPathState
from templates.layouts.metadata import MethodFlag, ReferenceType
lazy from jvm.oops.universe import Universe

_REFERENCE_TYPES = {
    "java/lang/ref/Reference": ReferenceType.OTHER,
    "java/lang/ref/SoftReference": ReferenceType.SOFT,
    "java/lang/ref/WeakReference": ReferenceType.WEAK,
    "java/lang/ref/FinalReference": ReferenceType.FINAL,
    "java/lang/ref/PhantomReference": ReferenceType.PHANTOM,
}

BOXES = {
    kind: f"java/lang/{ {INT: 'Integer', CHAR: 'Character'}.get(kind, kind.name.title()) }"
    for kind in PRIMITIVES
}
_BOXED_KINDS = {name: kind for kind, name in BOXES.items()}

FIELD_MODIFIERS, METHOD_MODIFIERS = 0x50DF, 0x1DFF  # the access flags that reflection reports

HIDDEN = "Ljdk/internal/vm/annotation/Hidden;"
COMPILED_LAMBDA_FORM = "Ljava/lang/invoke/LambdaForm$Compiled;"
CALLER_SENSITIVE = "Ljdk/internal/reflect/CallerSensitive;"


def get_reference_type(klass: InstanceKlass) -> ReferenceType:
    """Return the kind of java.lang.ref.Reference that `klass` is or extends, or NONE."""
    inherited = ReferenceType(klass.super.struct.reference_type) if klass.super else ReferenceType.NONE
    return _REFERENCE_TYPES.get(klass.name, inherited)


def initialize_mirror(
    mirror: Handle, klass: Klass, protection_domain: Handle | None, class_data: Handle | None
) -> None:
    """Set the fields of `mirror` that the library declares and expects the VM to fill in."""
    mirror["modifiers"] = klass.modifiers
    mirror["module"] = klass.module.object  # null until the library defines java.base
    if isinstance(klass, ArrayKlass):
        mirror["componentType"] = klass.component
    elif isinstance(klass, PrimitiveType):
        mirror["primitive"] = True
    if not klass.loader.is_boot:
        mirror["classLoader"] = klass.loader.object
    if protection_domain:
        mirror["protectionDomain"] = protection_domain
    if class_data:
        mirror["classData"] = class_data


def format_loader_name(loader: Handle) -> str:
    """Return the name of the ClassLoader `loader` as error messages show it."""
    name_and_id = loader["nameAndId"]
    return loader.universe.strings.read_string(name_and_id) if name_and_id else loader.klass.external_name


def create_loader_data(loader: Handle) -> ClassLoaderData:
    """Return new data for the ClassLoader `loader`."""
    klass = loader.klass
    is_platform_loader = klass.name == "jdk/internal/loader/ClassLoaders$PlatformClassLoader"
    data = ClassLoaderData(loader, format_loader_name(loader), is_privileged=is_platform_loader)
    data.is_builtin = klass.loader.is_boot and klass.name.startswith("jdk/internal/loader/ClassLoaders$")
    data.unnamed_module.handle = (module := loader["unnamedModule"]) and module.create_weak_handle()
    return data


def get_protection_domain(loader: Handle, location: str) -> Handle:
    """Return the ProtectionDomain that the built-in `loader` assigns to classes of the module at `location`."""
    load_class = loader.universe.load_boot_class
    uri_klass = load_class("java/net/URI")
    url = uri_klass.get_method("toURL")(uri_klass.get_method("create", "(Ljava/lang/String;)")(location))
    source = load_class("java/security/CodeSource").construct_instance(
        "(Ljava/net/URL;[Ljava/security/CodeSigner;)V", url, None
    )
    domain: Handle = load_class("java/security/SecureClassLoader").get_method("getProtectionDomain")(
        loader, source
    )
    return domain


def is_hidden(method: Method) -> bool:
    """Return whether `method` is in a hidden class, or is annotated as hidden."""
    return method.holder.is_hidden or not method.vm_annotations.isdisjoint((HIDDEN, COMPILED_LAMBDA_FORM))


def is_omitted_from_traces(method: Method) -> bool:
    """Return whether stack traces omit the frames of `method`. -XX:+ShowHiddenFrames includes all of them."""
    return is_hidden(method) and not method.holder.universe.options.show_hidden_frames


def is_reflection_internal(method: Method) -> bool:
    """Return whether `method` only forwards a reflective or method-handle call, and so never counts as a caller."""
    holder = method.holder
    if holder.package == "jdk/internal/reflect":
        return any(
            klass.name == "jdk/internal/reflect/MethodAccessorImpl" for klass in holder.iterate_superclasses()
        )
    is_invoke = holder.name == "java/lang/reflect/Method" and method.name == "invoke"
    return is_invoke or COMPILED_LAMBDA_FORM in method.vm_annotations


def compute_method_flags(method: Method) -> int:
    """Return the MethodFlag bits of `method`, which generated code reads when it walks a stack."""
    return (
        (MethodFlag.HIDDEN if is_omitted_from_traces(method) else 0)
        | (MethodFlag.FILLS_IN_STACK_TRACE if method.name == "fillInStackTrace" else 0)
        | (MethodFlag.CONSTRUCTOR if method.is_constructor else 0)
        | (MethodFlag.IS_REFLECTION_FRAME if is_reflection_internal(method) else 0)
    )


def box_primitive(universe: Universe, kind: Kind, value: object) -> Handle:
    """Return a new Integer, Long or other box for `kind` that holds `value`."""
    klass = universe.load_boot_class(BOXES[kind])
    klass.initialize()
    register_box_klass(klass, kind)
    boxed = universe.heap.new_instance(klass)
    boxed["value"] = bool(value) if kind is BOOLEAN else value
    return boxed


def register_box_klass(klass: Klass, kind: Kind) -> None:
    """Tell the fast paths of java.lang.reflect.Array that `klass` is the box for `kind`."""
    klass.universe.fast_paths.get_table(FastPathState.box_klasses)[kind.basic_type] = klass.address


def get_boxed_kind(obj: Handle) -> Kind | None:
    """Return the primitive kind that `obj` boxes, or None if it is not a box."""
    return _BOXED_KINDS.get(obj.klass.name)


def new_direct_buffer(universe: Universe, address: int, size: int) -> Handle:
    """Return a ByteBuffer over the `size` bytes at `address`, which it does not own."""
    return universe.load_boot_class("java/nio/DirectByteBuffer").construct_instance("(JJ)V", address, size)

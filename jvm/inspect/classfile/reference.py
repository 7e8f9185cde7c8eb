"""The help texts of the constant pool's tags and of the attributes, with their sections in the JVMS."""

from __future__ import annotations

from typing import NamedTuple

from asm.listing_text import Role, Row
from jvm.inspect.text import format_heading, format_table
from templates.layouts.metadata import Tag

_JVMS_URL = "https://docs.oracle.com/javase/specs/jvms/se25/html/jvms-4.html"


class Topic(NamedTuple):
    name: str
    section: str
    description: str
    detail: str  # a constant's items after its tag, or what an attribute belongs to
    tag: Tag | None = None


_MEMBER_ITEMS = "u2 class_index, u2 name_and_type_index"
_DYNAMIC_ITEMS = "u2 bootstrap_method_attr_index, u2 name_and_type_index"
_TWO_HALVES = "u4 high_bytes, u4 low_bytes"

POOL_TAGS = [
    Topic(name, f"4.4.{section}", description, items, tag)
    for tag, name, section, description, items in (
        (Tag.UTF8, "Utf8", 7, "Text in modified UTF-8; it becomes a symbol", "u2 length, u1 bytes[length]"),
        (Tag.INTEGER, "Integer", 4, "An int, for ldc or a ConstantValue", "u4 bytes"),
        (Tag.FLOAT, "Float", 4, "A float, for ldc or a ConstantValue", "u4 bytes"),
        (Tag.LONG, "Long", 5, "A long; it takes two indexes", _TWO_HALVES),
        (Tag.DOUBLE, "Double", 5, "A double; it takes two indexes", _TWO_HALVES),
        (Tag.CLASS, "Class", 1, "A class, an interface or an array type, by name", "u2 name_index"),
        (Tag.STRING, "String", 3, "A String literal, interned at its first use", "u2 string_index"),
        (Tag.FIELDREF, "Fieldref", 2, "A field, by class, name and descriptor", _MEMBER_ITEMS),
        (Tag.METHODREF, "Methodref", 2, "A method, looked up from a class", _MEMBER_ITEMS),
        (Tag.INTERFACE_METHODREF, "InterfaceMethodref", 2, "A method, looked up from an interface", _MEMBER_ITEMS),
        (Tag.NAME_AND_TYPE, "NameAndType", 6, "A member without its class", "u2 name_index, u2 descriptor_index"),
        (Tag.METHOD_HANDLE, "MethodHandle", 8, "A handle to a member", "u1 reference_kind, u2 reference_index"),
        (Tag.METHOD_TYPE, "MethodType", 9, "A method descriptor, as an object", "u2 descriptor_index"),
        (Tag.DYNAMIC, "Dynamic", 10, "A constant that a bootstrap method computes", _DYNAMIC_ITEMS),
        (Tag.INVOKE_DYNAMIC, "InvokeDynamic", 10, "A call site that a bootstrap method links", _DYNAMIC_ITEMS),
        (Tag.MODULE, "Module", 11, "A module, in module-info", "u2 name_index"),
        (Tag.PACKAGE, "Package", 12, "A package, in module-info", "u2 name_index"),
    )
]  # fmt: skip

_CLASS, _METHOD, _CODE = "a class", "a method", "a Code attribute"
_DECLARATION = "a class, a field or a method"
_ANNOTATED = "a class, a field, a method or a record component"
_TYPE_ANNOTATED = "a class, a field, a method, a Code attribute or a record component"

# In the order of their sections, which start at 4.7.2.
ATTRIBUTES = [
    Topic(name, f"4.7.{section}", description, owner)
    for section, (name, description, owner) in enumerate((
        ("ConstantValue", "The value that a static field gets before <clinit> runs", "a field"),
        ("Code", "The bytecodes, the frame's sizes and the exception table", _METHOD),
        ("StackMapTable", "The verifier's types at each branch target and handler", _CODE),
        ("Exceptions", "The throws clause, which the VM does not enforce", _METHOD),
        ("InnerClasses", "Each nested class that the pool names, with its modifiers in the source", _CLASS),
        ("EnclosingMethod", "Where a local or anonymous class is declared", _CLASS),
        ("Synthetic", "Marks what the compiler has added", _DECLARATION),
        ("Signature", "The generic type, for reflection and compilers", _ANNOTATED),
        ("SourceFile", "The file name in stack traces", _CLASS),
        ("SourceDebugExtension", "Data for debuggers of other languages", _CLASS),
        ("LineNumberTable", "The bci at which each source line starts", _CODE),
        ("LocalVariableTable", "The name, descriptor, slot and range of each local", _CODE),
        ("LocalVariableTypeTable", "The generic types of locals", _CODE),
        ("Deprecated", "Marks what compilers should warn about", _DECLARATION),
        ("RuntimeVisibleAnnotations", "The annotations that reflection returns", _ANNOTATED),
        ("RuntimeInvisibleAnnotations", "The annotations with CLASS retention", _ANNOTATED),
        ("RuntimeVisibleParameterAnnotations", "The parameters' annotations that reflection returns", _METHOD),
        ("RuntimeInvisibleParameterAnnotations", "The parameters' annotations with CLASS retention", _METHOD),
        ("RuntimeVisibleTypeAnnotations", "The annotations of types with RUNTIME retention", _TYPE_ANNOTATED),
        ("RuntimeInvisibleTypeAnnotations", "The annotations of types with CLASS retention", _TYPE_ANNOTATED),
        ("AnnotationDefault", "The default value of an annotation's element", _METHOD),
        ("BootstrapMethods", "The methods and arguments that link call sites and dynamic constants", _CLASS),
        ("MethodParameters", "The names and flags of the parameters", _METHOD),
        ("Module", "What a module requires, exports, opens, uses and provides", "module-info"),
        ("ModulePackages", "All packages of a module", "module-info"),
        ("ModuleMainClass", "A module's main class", "module-info"),
        ("NestHost", "The host of the nest whose private members this class may use", _CLASS),
        ("NestMembers", "The classes that may name this one as their nest host", _CLASS),
        ("Record", "The components of a record", _CLASS),
        ("PermittedSubclasses", "The classes that may extend a sealed one", _CLASS),
    ), 2)
]  # fmt: skip


def find_topics(text: str) -> list[Topic]:
    """Return the tag and the attribute called `text`, in any case. A tag may be written as CONSTANT_Class_info."""
    name = text.lower()
    tag_name = name.removeprefix("jvm_").removeprefix("constant_").removesuffix("_info")
    return [
        *(each for each in POOL_TAGS if each.name.lower() == tag_name),
        *(each for each in ATTRIBUTES if each.name.lower() == name.removesuffix("_attribute")),
    ]


def topic_help(topic: Topic) -> list[Row]:
    """Return rows for the purpose, the items or the owner, and the JVMS section of `topic`."""
    title = (
        f"CONSTANT_{topic.name}: constant-pool tag {topic.tag.value}"
        if topic.tag
        else f"{topic.name}: attribute"
    )
    cells = [
        ("items", f"u1 tag, {topic.detail}") if topic.tag else ("part of", topic.detail),
        ("JVMS", topic.section),
        ("", f"{_JVMS_URL}#jvms-{topic.section}"),
    ]
    return [
        format_heading(title),
        *format_table((Role.PLAIN,), [(f"{topic.description}.",)]),
        *format_table((Role.LABEL, Role.PLAIN), cells),
    ]


def format_topic_list(topics: list[Topic]) -> list[Row]:
    """Return a row for each of `topics`, with its tag if it has one, and its section."""
    cells = [
        (each.tag.value if each.tag else "", each.name, each.section, each.description) for each in topics
    ]
    return list(format_table((Role.OPERANDS, Role.LABEL, Role.ADDRESS, Role.PLAIN), cells))

"""The attributes that the VM reads (JVMS 4.7): where each may occur, its schema, and HotSpot's error messages.

A message is a format string whose argument is the invalid constant pool index or attribute length.
"""

from __future__ import annotations

from typing import NamedTuple

from templates.layouts.metadata import Tag


class Column(NamedTuple):
    """A column of indexes of constants that must have `tag`."""

    tag: Tag
    index_error: str
    is_optional: bool = False  # the index may be 0


class Schema:
    """The layout of an attribute that is a table of u2 values. A column without constant pool indexes is None."""

    def __init__(self, length_error: str, *columns: Column | None, count_size: int = 0) -> None:
        self.length_error = length_error
        self.column_count = len(columns)
        self.index_columns = [(index, column) for index, column in enumerate(columns) if column]
        self.count_size = count_size  # the size of the row count in bytes; if 0, there is exactly one row


class Rule(NamedTuple):
    repeat_error: str | None  # None if the attribute may repeat
    schema: Schema | None = None  # None if the attribute is not a table, or its reader checks it


type Rules = dict[str, Rule]

_ANNOTATIONS = [
    f"Runtime{visibility}{kind}Annotations"
    for visibility in ("Visible", "Invisible")
    for kind in ("", "Type")
]
_SIGNATURE = Column(Tag.UTF8, "Invalid Signature attribute at constant pool index {}")


def _allow_once(schemas: dict[str, Schema | None], scope: str = "") -> Rules:
    return {name: Rule(f"Multiple {name} attributes{scope}", schema) for name, schema in schemas.items()}


def _allow_annotations(signature: Schema, scope: str = "") -> Rules:
    return _allow_once(dict.fromkeys(_ANNOTATIONS) | {"Signature": signature}, scope)


def _allow_markers(owner: str) -> Rules:
    return {
        name: Rule(None, Schema(f"Invalid {name} {owner} attribute length {{}}"))
        for name in ("Synthetic", "Deprecated")
    }


def _allow_variables(table: str) -> Rule:
    name, signature = (
        Column(Tag.UTF8, f"{role} index {{}} in {table} has bad constant type")
        for role in ("Name", "Signature")
    )
    return Rule(None, Schema(f"{table} has wrong length", None, None, name, signature, None, count_size=2))


def _create_column(tag: Tag, item: str, *, is_optional: bool = False) -> Column:
    return Column(tag, f"{item} {{}} has bad constant type", is_optional)


IN_FIELD = _allow_markers("field") | _allow_annotations(
    Schema("Wrong size {} for field's Signature attribute", _SIGNATURE), " for field"
)
IN_STATIC_FIELD = IN_FIELD | {
    "ConstantValue": Rule(
        "Duplicate ConstantValue attribute", Schema("Invalid ConstantValue field attribute length {}", None)
    )
}

IN_METHOD = _allow_markers("method") | _allow_annotations(
    Schema("Invalid Signature attribute length {}", _SIGNATURE), " for method"
)
IN_METHOD |= _allow_once(
    dict.fromkeys(
        ("RuntimeVisibleParameterAnnotations", "RuntimeInvisibleParameterAnnotations", "AnnotationDefault")
    ),
    " for method",
)
IN_METHOD |= _allow_once(
    {
        "Code": None,
        "Exceptions": Schema(
            "Exceptions attribute has wrong length",
            Column(Tag.CLASS, "Exception name has bad type at constant pool {}"),
            count_size=2,
        ),
        # Reflection checks the names.
        "MethodParameters": Schema(
            "Invalid MethodParameters method attribute length {}", None, None, count_size=1
        ),
    }
)

IN_CODE = _allow_once({"StackMapTable": None}) | {
    "LineNumberTable": Rule(
        None, Schema("LineNumberTable attribute has wrong length", None, None, count_size=2)
    ),
    "LocalVariableTable": _allow_variables("LocalVariableTable"),
    "LocalVariableTypeTable": _allow_variables("LocalVariableTypeTable"),
}

IN_RECORD_COMPONENT = _allow_annotations(
    Schema("Invalid Signature attribute length {} in Record component", _SIGNATURE), " for Record component"
)

IN_CLASS = _allow_markers("classfile") | _allow_annotations(
    Schema(
        "Wrong Signature attribute length {}",
        Column(Tag.UTF8, "Invalid constant pool index {} in Signature attribute"),
    )
)
IN_CLASS |= _allow_once(
    {
        "SourceFile": Schema(
            "Wrong SourceFile attribute length",
            Column(Tag.UTF8, "Invalid SourceFile attribute at constant pool index {}"),
        ),
        "SourceDebugExtension": None,
        "InnerClasses": Schema(
            "Wrong InnerClasses attribute length",
            _create_column(Tag.CLASS, "inner_class_info_index"),
            _create_column(Tag.CLASS, "outer_class_info_index", is_optional=True),
            _create_column(Tag.UTF8, "inner_name_index", is_optional=True),
            None,
            count_size=2,
        ),
        "EnclosingMethod": Schema(
            "Wrong EnclosingMethod attribute length {}",
            Column(Tag.CLASS, "Invalid or out-of-bounds class index in EnclosingMethod attribute"),
            Column(
                Tag.NAME_AND_TYPE,
                "Invalid or out-of-bounds method index in EnclosingMethod attribute",
                is_optional=True,
            ),
        ),
        "BootstrapMethods": None,
        "NestHost": Schema(
            "Wrong NestHost attribute length", _create_column(Tag.CLASS, "Nest-host class_info_index")
        ),
        "NestMembers": Schema(
            "Wrong NestMembers attribute length",
            _create_column(Tag.CLASS, "Nest member class_info_index"),
            count_size=2,
        ),
        "Record": None,
        "PermittedSubclasses": Schema(
            "Wrong PermittedSubclasses attribute length",
            _create_column(Tag.CLASS, "Permitted subclass class_info_index"),
            count_size=2,
        ),
    }
)

"""Field and method descriptors."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from templates.kinds import KIND_OF, Kind

MAX_DIMENSIONS = 255

_FIELD_TYPE = re.compile(r"\[*(?:L[^;]+;|[BCDFIJSZV])")


class Signature(NamedTuple):
    parameters: tuple[str, ...]
    result: str
    parameter_kinds: tuple[Kind, ...]
    result_kind: Kind
    parameter_slots: int  # without a receiver


@lru_cache(maxsize=1 << 14)
def parse_signature(descriptor: str) -> Signature:
    """Return the parameter and result types of the method descriptor `descriptor`, which must be valid."""
    *parameters, result = _FIELD_TYPE.findall(descriptor)
    kinds = tuple([KIND_OF[parameter[0]] for parameter in parameters])
    return Signature(
        tuple(parameters), result, kinds, KIND_OF[result[0]], sum([kind.slots for kind in kinds])
    )


def get_class_names(descriptor: str) -> list[str]:
    """Return the names of the classes in `descriptor`, including the element classes of arrays."""
    return [
        field_type.lstrip("[")[1:-1]
        for field_type in _FIELD_TYPE.findall(descriptor)
        if field_type[-1] == ";"
    ]


def get_class_descriptor(class_name: str) -> str:
    """Return the field descriptor of the class or array class that has the internal name `class_name`."""
    return class_name if class_name.startswith("[") else f"L{class_name};"


def format_type_name(descriptor: str) -> str:
    """Return the field descriptor `descriptor` in Java source notation: `int[]`, `java.lang.String`."""
    element = descriptor.lstrip("[")
    name = element[1:-1].replace("/", ".") if element[0] == "L" else KIND_OF[element].name
    return name + "[]" * (len(descriptor) - len(element))


def format_method_name(class_name: str | None, name: str, descriptor: str) -> str:
    """Return a method's name as in HotSpot's messages: `int a.B.size(long, a.C)`. `class_name` may be None."""
    signature = parse_signature(descriptor)
    qualified_name = f"{class_name}.{name}" if class_name else name
    parameters = ", ".join(map(format_type_name, signature.parameters))
    return f"{format_type_name(signature.result)} {qualified_name}({parameters})"

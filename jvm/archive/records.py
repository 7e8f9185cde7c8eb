"""What the archive records about a class, besides guest memory. Other classes are identified by address."""

from typing import NamedTuple

JAVA_BASE = "java.base"


class KlassRecord(NamedTuple):
    name: str
    module: str
    access_flags: int
    super: int
    interfaces: tuple[int, ...]
    primary_supers: tuple[int, ...]
    secondary_supers: tuple[int, ...]
    component: int | str = 0  # for an array class: a Klass, or a primitive type's descriptor

    transitive_interfaces: tuple[int, ...] = ()
    has_finalizer: bool = False
    has_default_methods: bool = False
    first_method: int = 0
    class_initializer: int = 0
    attributes_position: int = 0  # in the class file
    contention: tuple[tuple[int, int], ...] = ()  # the items of FieldLayout.contention
    # These are marshaled separately, since few classes need them.
    fields: bytes = b""  # their MemberInfos
    methods: bytes = b""  # their MemberInfos, each marshaled again, since few methods are needed
    method_indexes: bytes = b""  # by name and descriptor, joined
    numbering: bytes = b""  # the Rewriter's


def encode_string_key(text: str) -> bytes:
    """Return the archive's key for `text`. Bytes unmarshal several times faster than interned strings."""
    return text.encode(errors="surrogatepass")

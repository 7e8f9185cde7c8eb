"""The contents of the class library's collections and maps, read from their fields without running Java code.

An object may be in the middle of an update, so every traversal is bounded and tolerates a null link.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import batched, chain, islice, repeat
from typing import NamedTuple

from jvm.inspect.metadata.heap_objects import ArrayElements, HeapObject, IncompleteObjectError
from jvm.inspect.metadata.values import get_mirror_address, read_bits
from jvm.oops.klass import InstanceKlass
from jvm.runtime.values import to_signed
from templates.kinds import OBJECT

_MAX_WRAPPER_DEPTH = 32


class Entry(NamedTuple):
    """The addresses of a key and its value. In a collection, both are the element."""

    key: int
    value: int


class Contents(NamedTuple):
    size: int
    iterate_from: Callable[[int], Iterator[Entry]]  # from an index; it may yield more than `size` entries
    is_map: bool = False
    iterate_bucket: Callable[[int], Iterator[Entry]] | None = (
        None  # the entries whose key can have a hash code
    )
    has_custom_equality: bool = False  # whether lookups compare keys other than by `equals`
    is_sorted: bool = (
        False  # then they use `compareTo`, which agrees with `equals` for Strings, boxes and enums
    )

    def iterate_entries(self, start: int = 0) -> Iterator[Entry]:
        """Yield the entries from the index `start`, in the order of the object's iterator if it specifies one."""
        with suppress(IncompleteObjectError):
            yield from islice(self.iterate_from(start), max(self.size - start, 0))


type _Reader = Callable[[HeapObject], Contents | None]


def read_contents(container: HeapObject, depth: int = 0) -> Contents | None:
    """Return the contents of `container`, or None unless it is a complete collection or map of a known class.

    `depth` is the number of wrappers around it.
    """
    superclasses = container.klass.iterate_superclasses() if depth < _MAX_WRAPPER_DEPTH else ()
    for klass in (each for each in superclasses if each.loader.is_boot):
        name = klass.name.removeprefix("java/util/")
        with suppress(IncompleteObjectError):
            if name in _READERS:
                return _READERS[name](container)
            if name in _WRAPPERS:
                field_name, convert = _WRAPPERS[name]
                contents = read_contents(container[field_name], depth + 1)
                return convert(container, contents) if contents else None
            continue
        break
    return None


def _from_elements(size: int, iterate: Callable[[], Iterable[int]]) -> Contents:
    return Contents(
        max(size, 0), lambda start: (Entry(each, each) for each in islice(iterate(), start, None))
    )


def _from_list(elements: list[int]) -> Contents:
    return _from_elements(len(elements), lambda: elements)


def _from_array(elements: ArrayElements, size: int | None = None) -> Contents:
    elements = elements[:size]
    return Contents(len(elements), lambda start: (Entry(each, each) for each in elements[start:]))


def _from_entries(size: int, iterate: Callable[[], Iterable[Entry]]) -> Contents:
    return Contents(max(size, 0), lambda start: islice(iterate(), start, None), is_map=True)


def _iterate_links(node: HeapObject | None, link: str = "next") -> Iterator[HeapObject]:
    visited = set()
    while node and node.address not in visited:
        visited.add(node.address)
        yield node
        node = node.find_field_object(link)


def _iterate_entries(nodes: Iterable[HeapObject], value_field: str = "value") -> Iterator[Entry]:
    return (Entry(node.read_bits("key"), node.read_bits(value_field)) for node in nodes)


def _read_static(instance: HeapObject, holder_name: str, field_name: str) -> int:
    """Return the reference in a static field of the boot class `holder_name`, which must be loaded."""
    holder = next(each for each in instance.guest.klass_at.values() if each.name == holder_name)
    assert isinstance(holder, InstanceKlass)
    return read_bits(instance.guest, OBJECT, get_mirror_address(holder) + holder.get_field(field_name).offset)


# Collections


def _read_counted_array(array_field: str, size_field: str) -> _Reader:
    return lambda each: _from_array(each[array_field].elements, each.read_int(size_field))


def _read_ring(elements: ArrayElements, head: int, size: int) -> Contents:
    return _from_elements(size, lambda: chain(elements[head:], elements[:head]))


def _read_array_deque(deque: HeapObject) -> Contents:
    elements, head = deque["elements"].elements, deque.read_int("head")
    return _read_ring(elements, head, (deque.read_int("tail") - head) % max(len(elements), 1))


def _read_linked_items(size: int, first: HeapObject | None) -> Contents:
    return _from_elements(size, lambda: (node.read_bits("item") for node in _iterate_links(first)))


def _read_concurrent_queue(queue: HeapObject) -> Contents:
    return _from_list([item for node in _iterate_links(queue["head"]) if (item := node.read_bits("item"))])


def _read_pair(collection: HeapObject) -> Contents:
    """Read a List.of or Set.of with one or two elements."""
    absent = _read_static(collection, "java/util/ImmutableCollections", "EMPTY")
    return _from_list(
        [each for name in ("e0", "e1") if (each := collection.read_bits(name)) not in (0, absent)]
    )


def _read_enum_set(enum_set: HeapObject) -> Contents:
    mask = enum_set.read_bits("elements")
    return _from_list([each for index, each in enumerate(enum_set["universe"].elements) if mask >> index & 1])


# Maps


def _read_hash_table(
    table: HeapObject | None, size: int, iterate_bin: Callable[[HeapObject, int], Iterator[Entry]]
) -> Contents:
    """Read a map whose `table` has a power of two of bins. `iterate_bin` receives the table and an index."""
    length = len(table.elements) if table else 0

    def iterate_all() -> Iterator[Entry]:
        for index, head in enumerate(table.elements) if table else ():
            yield from iterate_bin(table, index) if table and head else ()

    def iterate_bucket(hash_code: int) -> Iterator[Entry]:
        return iterate_bin(table, (hash_code ^ hash_code >> 16) % length) if table and length else iter(())

    return _from_entries(size, iterate_all)._replace(iterate_bucket=iterate_bucket)


def _find_bin(table: HeapObject, index: int) -> HeapObject | None:
    return next(table.elements[index : index + 1].iterate_objects(), None)


def _read_hash_map(hash_map: HeapObject) -> Contents:
    return _read_hash_table(
        hash_map.find_field_object("table"),
        hash_map.read_int("size"),
        lambda table, index: _iterate_entries(_iterate_links(_find_bin(table, index))),
    )


def _read_linked_hash_map(linked_map: HeapObject) -> Contents:
    head = linked_map.find_field_object("head")
    in_order = _from_entries(
        linked_map.read_int("size"), lambda: _iterate_entries(_iterate_links(head, "after"))
    )
    return in_order._replace(iterate_bucket=_read_hash_map(linked_map).iterate_bucket)


def _iterate_concurrent_bin(table: HeapObject, index: int) -> Iterator[Entry]:
    node = _find_bin(table, index)
    if node and node.klass.name.endswith("$ForwardingNode"):  # a resize has split this bin
        for new_index in (index, index + len(table.elements)):
            yield from _iterate_concurrent_bin(node["nextTable"], new_index)
        return
    if node and node.klass.name.endswith("$TreeBin"):
        node = node.find_field_object("first")
    yield from (entry for entry in _iterate_entries(_iterate_links(node), "val") if entry.key)


def _read_concurrent_map(concurrent_map: HeapObject) -> Contents:
    cells = concurrent_map.find_field_object("counterCells")
    counts = [cell.read_bits("value") for cell in cells.elements.iterate_objects()] if cells else []
    size = to_signed(concurrent_map.read_bits("baseCount") + sum(counts), 64)
    return _read_hash_table(concurrent_map.find_field_object("table"), size, _iterate_concurrent_bin)


def _read_legacy_hashtable(hashtable: HeapObject) -> Contents:
    bins = hashtable["table"].elements[::-1]
    return _from_entries(
        hashtable.read_int("count"),
        lambda: _iterate_entries(chain.from_iterable(map(_iterate_links, bins.iterate_objects()))),
    )


def _iterate_tree(node: HeapObject | None) -> Iterator[HeapObject]:
    """Yield the nodes of the tree `node` in order. During a rotation, a node can be reachable twice."""
    ancestors: list[HeapObject] = []
    visited = set()
    while True:
        while node and node.address not in visited:
            visited.add(node.address)
            ancestors.append(node)
            node = node.find_field_object("left")
        if not ancestors:
            return
        yield (node := ancestors.pop())
        node = node.find_field_object("right")


def _read_tree_map(tree_map: HeapObject) -> Contents:
    root = tree_map.find_field_object("root")
    contents = _from_entries(tree_map.read_int("size"), lambda: _iterate_entries(_iterate_tree(root)))
    return contents._replace(has_custom_equality=bool(tree_map.read_bits("comparator")), is_sorted=True)


def _read_probe_table(open_map: HeapObject) -> Contents:
    """Read a map whose table alternates between keys and values."""
    table = open_map["table"].elements
    return _from_entries(
        open_map.read_int("size"),
        lambda: (Entry(*pair) for pair in batched(table, 2, strict=True) if pair[0]),
    )


def _read_identity_map(identity_map: HeapObject) -> Contents:
    null_key = _read_static(identity_map, "java/util/IdentityHashMap", "NULL_KEY")
    contents = _read_probe_table(identity_map)
    entries = _from_entries(
        contents.size,
        lambda: (Entry(0 if key == null_key else key, value) for key, value in contents.iterate_entries()),
    )
    return entries._replace(has_custom_equality=True)


def _read_enum_map(enum_map: HeapObject) -> Contents:
    null_value = _read_static(enum_map, "java/util/EnumMap", "NULL")
    pairs = zip(enum_map["keyUniverse"].elements, enum_map["vals"].elements, strict=False)
    entries = [Entry(key, 0 if value == null_value else value) for key, value in pairs if value]
    return _from_entries(len(entries), lambda: entries)


def _read_single_entry(key_field: str, value_field: str) -> _Reader:
    return lambda each: _from_entries(
        1, lambda: [Entry(each.read_bits(key_field), each.read_bits(value_field))]
    )


# By the class's name relative to java/util. A subclass uses the reader of its nearest superclass.
_READERS: dict[str, _Reader] = {
    "ArrayList": _read_counted_array("elementData", "size"),
    "Vector": _read_counted_array("elementData", "elementCount"),
    "PriorityQueue": _read_counted_array("queue", "size"),
    "concurrent/PriorityBlockingQueue": _read_counted_array("queue", "size"),
    "Arrays$ArrayList": lambda each: _from_array(each["a"].elements),
    "concurrent/CopyOnWriteArrayList": lambda each: _from_array(each["array"].elements),
    "LinkedList": lambda each: _read_linked_items(each.read_int("size"), each.find_field_object("first")),
    "ArrayDeque": _read_array_deque,
    "concurrent/ArrayBlockingQueue": lambda each: _read_ring(
        each["items"].elements, each.read_int("takeIndex"), each.read_int("count")
    ),
    "concurrent/LinkedBlockingQueue": lambda each: _read_linked_items(
        each["count"].read_int("value"), each["head"].find_field_object("next")
    ),
    "concurrent/ConcurrentLinkedQueue": _read_concurrent_queue,
    "RegularEnumSet": _read_enum_set,
    "ImmutableCollections$List12": _read_pair,
    "ImmutableCollections$Set12": _read_pair,
    "ImmutableCollections$ListN": lambda each: _from_array(each["elements"].elements),
    "ImmutableCollections$SetN": lambda each: _from_elements(
        each.read_int("size"), lambda: filter(None, each["elements"].elements)
    ),
    "ImmutableCollections$Map1": _read_single_entry("k0", "v0"),
    "ImmutableCollections$MapN": _read_probe_table,
    "Collections$EmptyList": lambda _: _from_list([]),
    "Collections$EmptySet": lambda _: _from_list([]),
    "Collections$EmptyMap": lambda _: _from_entries(0, list),
    "Collections$SingletonList": lambda each: _from_list([each.read_bits("element")]),
    "Collections$SingletonSet": lambda each: _from_list([each.read_bits("element")]),
    "Collections$SingletonMap": _read_single_entry("k", "v"),
    "Collections$CopiesList": lambda each: _from_elements(
        each.read_int("n"), lambda: repeat(each.read_bits("element"))
    ),
    "HashMap": _read_hash_map,
    "LinkedHashMap": _read_linked_hash_map,
    "concurrent/ConcurrentHashMap": _read_concurrent_map,
    "Hashtable": _read_legacy_hashtable,
    "TreeMap": _read_tree_map,
    "IdentityHashMap": _read_identity_map,
    "EnumMap": _read_enum_map,
}


# Views of another collection or map


def _select_all(_: HeapObject, contents: Contents) -> Contents:
    return contents


def _select_keys(_: HeapObject, contents: Contents) -> Contents:
    return contents._replace(
        iterate_from=lambda start: (Entry(key, key) for key, _ in contents.iterate_from(start)), is_map=False
    )


def _select_values(_: HeapObject, contents: Contents) -> Contents:
    return Contents(
        contents.size, lambda start: (Entry(value, value) for _, value in contents.iterate_from(start))
    )


def _select_range(view: HeapObject, contents: Contents) -> Contents:
    offset = view.read_int("offset")
    return Contents(view.read_int("size"), lambda start: contents.iterate_from(offset + start))


# The field that holds the backing object, and what the view shows of that.
_WRAPPERS: dict[str, tuple[str, Callable[[HeapObject, Contents], Contents]]] = {
    **{
        f"Collections${kind}Collection": ("c", _select_all)
        for kind in ("Unmodifiable", "Synchronized", "Checked")
    },
    **{f"Collections${kind}Map": ("m", _select_all) for kind in ("Unmodifiable", "Synchronized", "Checked")},
    "Properties": ("map", _select_all),
    "concurrent/CopyOnWriteArraySet": ("al", _select_all),
    "HashSet": ("map", _select_keys),
    "TreeSet": ("m", _select_keys),
    "Collections$SetFromMap": ("m", _select_keys),
    "concurrent/ConcurrentHashMap$KeySetView": ("map", _select_keys),
    "HashMap$KeySet": ("this$0", _select_keys),
    "TreeMap$KeySet": ("m", _select_keys),
    "concurrent/ConcurrentHashMap$ValuesView": ("map", _select_values),
    "HashMap$Values": ("this$0", _select_values),
    "TreeMap$Values": ("this$0", _select_values),
    "ArrayList$SubList": ("root", _select_range),
    "ImmutableCollections$SubList": ("root", _select_range),
}

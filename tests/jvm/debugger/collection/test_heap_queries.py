"""`heap`, `roots`, `path`, `histogram`, `cards` and `remset`."""

import pickle
from collections import Counter

import pytest

import hotplate
from hotplate import DebuggerError, Reachability, SlotKind
from jvm.gc.heap_inspection import iterate_objects, read_klass
from jvm.inspect.metadata.values import format_class_name
from templates.address_map import CARD_SIZE, HANDLES, METASPACE


def read_guest_state(vm):
    regions = [
        *vm.collected_heap.list_used_regions(),
        METASPACE._replace(end=vm.metaspace.top),
        HANDLES._replace(end=vm.handles.top << 3),
    ]
    return vm.collected_heap.collector.count, [vm.memory.read(each.start, each.size) for each in regions]


def list_names(path):
    return [link.slot.name for link in path.links]


def test_paths_are_shortest_and_queries_change_nothing(open_graphs, collector):
    session = open_graphs("young()", collector)
    state = read_guest_state(session.vm)
    path = session.find_path("table[700].next.next")
    assert list_names(path) == ["list", "next"] and path.reachability is Reachability.STRONG
    assert (path.links[0].slot.kind, path.links[0].slot.frame_number) == (SlotKind.LOCAL, 0)
    assert list_names(session.find_path("table[700]")) == ["Graphs.table", "700"]
    for name, reachability in (("soft", Reachability.SOFT), ("weak", Reachability.WEAK)):
        path = session.find_path(f"{name}.referent")
        assert (list_names(path), path.reachability) == ([f"Graphs.{name}", "referent"], reachability)
    assert [root.slot.name for root in session.list_roots(3)] == ["list", "alias", "locked"]
    for expression, message in (("list.value", "of the type int"), ("locked.next", "but null"), ("", ".")):
        with pytest.raises(DebuggerError, match=message):
            session.find_path(expression)

    records = session.read_heap(), session.read_card_table(), session.count_objects(), path
    assert pickle.loads(pickle.dumps(records)) == records
    assert hotplate.command(session, "histogram Graphs").split()[-3:] == ["7", "168", "Graphs$Node"]
    for command in ("heap", "cards", "cards table", "roots", "path list", "color list"):
        assert hotplate.command(session, command)
    assert read_guest_state(session.vm) == state


def test_long_paths_are_shortened_and_dead_locals_are_no_roots(open_graphs):
    session = open_graphs("chain(5000)", "serial")
    path = session.find_path("weak.referent", limit=6)
    assert path.reachability is Reachability.STRONG and len(path.links) + path.omitted_count == 5001
    assert path.links[0].slot.kind is SlotKind.STATIC and path.links[-1].target == path.target
    assert "(4982 more references)" in hotplate.command(session, "path weak.referent")
    assert session.find_path("last").reachability is Reachability.UNREACHABLE


@pytest.mark.parametrize("model", [(), ("-XX:+UseCompactObjectHeaders",)], ids=["17", "compact"])
def test_histogram_counts_what_a_full_collection_keeps(open_graphs, collector, model):
    session = open_graphs("chain(5000)", collector, *model)
    session.break_at("gc full")
    session.resume()
    counts, sizes = Counter(), Counter()
    for usage in session.count_objects():
        counts[usage.class_name] += usage.instance_count
        sizes[usage.class_name] += usage.size
    session.step_phase(9)
    universe, spaces = session.vm.universe, session.vm.collected_heap.list_used_regions()
    survivors = (address for space in spaces for address in iterate_objects(universe, space))
    assert counts == Counter(format_class_name(read_klass(universe, address)) for address in survivors)
    assert counts["Graphs$Node"] == 5001 and sizes.total() == session.read_heap().used


def test_cards_and_remembered_sets_show_old_to_young_references(open_graphs, collector):
    session = open_graphs("young()", collector)
    cards = session.list_cards("table")
    (dirty,) = [card for card in cards if any(link.slot.kind is SlotKind.ELEMENT for link in card.links)]
    (link,) = dirty.links
    assert (
        dirty.state == "dirty"
        and link.slot.name == "700"
        and link.slot.address - dirty.start in range(CARD_SIZE)
    )
    assert cards[2].state == "clean" and dirty in session.read_card_table(limit=1000).dirty_cards
    assert session.list_cards("list")[0].state == "young"
    if collector == "serial":
        with pytest.raises(DebuggerError, match="no remembered set but its card table"):
            session.list_remembered_sets()
        return
    assert dirty.address in [entry for queue in session.read_card_table().queues for entry in queue.entries]
    session.step_phase(9)
    (survivor,) = [each for each in session.list_remembered_sets() if each.region_name.startswith("survivor")]
    (card,) = [card for card in survivor.cards if card.start == dirty.start]
    assert card.state == "clean" and card.links[0].target == session.read_object("Graphs.table[700]")
    assert f"card {card.address:#x}  clean" in hotplate.command(session, f"remset {survivor.region_index}")

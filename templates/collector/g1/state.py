"""The tables and parameters that the runtime and G1's generated code share."""

from enum import StrEnum

from asm.layout import ABSOLUTE, At, Struct, i64, u8, u32, u64
from asm.memory import K
from asm.operands import Named
from templates.address_map import COLLECTOR_STATE


class G1Stub(StrEnum):
    # Entered from Python
    MERGE_REMEMBERED_SET = "g1_merge_remembered_set"
    REFINE_CARDS = "g1_refine_cards"
    REBUILD_REMEMBERED_SETS = "g1_rebuild_remembered_sets"
    EVACUATE_ROOTS = "g1_evacuate_roots"
    SCAN_HEAP_ROOTS = "g1_scan_heap_roots"
    COPY_OBJECTS = "g1_copy_objects"
    PROCESS_YOUNG_REFERENCES = "g1_process_young_references"
    MARK_ROOTS = "g1_mark_roots"
    SCAN_ROOT_REGION = "g1_scan_root_region"
    DRAIN_SATB_BUFFERS = "g1_drain_satb_buffers"
    MARKING_STEP = "g1_marking_step"
    FINISH_MARKING = "g1_finish_marking"
    SCRUB_REGION = "g1_scrub_region"
    PREPARE_COMPACTION = "g1_prepare_compaction"
    ADJUST_ROOTS = "g1_adjust_roots"
    ADJUST_POINTERS = "g1_adjust_pointers"
    COMPACT_REGION = "g1_compact_region"
    VERIFY_ROOTS = "g1_verify_roots"
    VERIFY_REGION = "g1_verify_region"
    # Subroutines
    ADD_REFERENCE = "g1_add_reference"
    COPY_TO_SURVIVOR_SPACE = "g1_copy_to_survivor_space"
    NEW_SURVIVOR_REGION = "g1_new_survivor_region"
    NEW_OLD_REGION = "g1_new_old_region"
    DRAIN_TASKS = "g1_drain_tasks"
    PROCESS_EVACUATED_REFERENCES = "g1_process_evacuated_references"
    DRAIN_MARK_STACK = "g1_drain_mark_stack"
    PROCESS_MARKED_REFERENCES = "g1_process_marked_references"


class RegionAttribute:
    """The bits of a region's byte in the table of attributes, which is indexed by address divided by region size."""

    COLLECTED_YOUNG = Named(1, "young, in the collection set")
    COLLECTED_OLD = Named(2, "old, in the collection set")
    IN_COLLECTION_SET = Named(3, "in the collection set")
    YOUNG = Named(4, "young")  # outside the collection set. It is in the next one, so no card refers from it
    TRACKED = Named(8, "has a remembered set")
    HUMONGOUS_CANDIDATE = Named(16, "humongous, and not reached yet")
    EVACUATION_FAILED = Named(32, "evacuation failed")


class HeapRegion(Struct[At]):
    top = u64("the end of the region's objects")
    top_at_mark_start = u64("objects from here on are live without being marked; 0 if all are")
    scan_top = u64("cards are scanned up to here; 0 unless the region is old and outside the collection set")
    live_bytes = u32("the size of the marked objects")
    remembered_card_count = u32("the number of cards in the remembered set")


# A remembered set is a hash table of card numbers, with one 4-byte slot for each 128 bytes of its region.
LOG2_REGION_BYTES_PER_REMSET_BYTE = 5
REMSET_MAX_LOAD = 3 / 4
HEAP_BYTES_PER_BITMAP_BYTE = 64
STACK_ENTRY_SIZE = 4
SELF_FORWARDED = Named(0b100, "self-forwarded")  # in the mark word. It is free in a pointer to a lock too


class G1Collection(Struct[At]):
    heap_end = u64("the end of the last region")
    range_start = u64("the start of the objects, cards or entries to process")
    range_end = u64("their end")
    stack_base = u64("where the stack of objects to scan is empty")
    stack_top = u64("the end of its entries")
    marking_budget = i64("the bytes of objects that a marking step may still scan")
    card_log_top = u64("the end of the log of dirty cards")
    satb_log_top = u64("the end of the log of overwritten references")
    old_end = u64("the end of the current old region, or 0")
    free_regions = u64("a list of the regions that copies may fill, each as its bottom")
    free_regions_end = u64("the end of that list")
    survivor_regions_left = u64("how many more of them may become survivor regions")
    verifies_marks = u8("whether the verifier counts an unmarked object as dead")


G1_STATE_ADDRESS = COLLECTOR_STATE.start + 1 * K
G1_COLLECTION = G1Collection(ABSOLUTE, G1_STATE_ADDRESS)

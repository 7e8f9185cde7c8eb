"""The parameters and results that the runtime and the collector's code share."""

from asm.layout import ABSOLUTE, At, Struct, u8, u64
from templates.address_map import COLLECTOR_STATE


class Collection(Struct[At]):
    from_start = u64("the start of the spaces being emptied, which are always adjacent")
    from_size = u64("the total size of those spaces")
    survivor_start = u64("the start of the space that young objects are copied to")
    survivor_top = u64("the end of the copies in the survivor space")
    survivor_end = u64("the limit of survivor_top; equal to survivor_start in a full collection")
    survivor_scan = u64("the first copy in the survivor space that is not scanned yet")
    old_start = u64("the start of the old space")
    old_top = u64("the end of the objects in the old space")
    old_scan = u64("the first promoted object that is not scanned yet")
    cards_end = u64("old objects below this are found through dirty cards")
    tenuring_threshold = u64("the age bits at which an object is promoted")
    age_table = u64("bytes copied to the survivor space, by their objects' new age", count=16)

    roots = u64("a list of addresses of references, from frames and thread records")
    roots_end = u64("the end of the list of roots")
    handles_end = u64("the end of the handles in use")
    weak_handles_end = u64("the end of the weak handles in use")
    discovered = u64("a list of the References whose referent may be dead")
    discovered_end = u64("the end of the discovered list")
    pending_list = u64("the References that the library has not enqueued yet")
    cleared_handles = u64("the number of weak handles that were cleared")
    is_full = u8("whether this empties the old space too, and so can clear weak handles")
    weakest_kept = u8("the weakest ReferenceType that still keeps its referent alive")

    # For the heap verifier
    used_spaces = u64("start and top of eden, the survivor space and the old space", count=6)
    bad_slot = u64("the address of an invalid reference, or 0")


COLLECTION = Collection(ABSOLUTE, COLLECTOR_STATE.start)

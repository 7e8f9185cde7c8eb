"""The regions of guest memory. Generated code can encode an address below 2 GB directly in an instruction."""

from asm.memory import ADDRESS_SPACE, CODE, CPU_DATA, STATIC_DATA, G, K, M, Region

# Unicorn's TLB is direct-mapped over 1 MB at first, so the frequently used starts of these regions are offset.
GLOBALS = Region("VM globals", CPU_DATA.end + 256 * K, CPU_DATA.end + 384 * K)
COLLECTOR_STATE = Region("collector's state", GLOBALS.end, GLOBALS.end + 4 * K)
VM_STACK = Region("collector's stack", COLLECTOR_STATE.end, COLLECTOR_STATE.end + 64 * K)
BYTECODE_COUNTERS = Region("bytecode counters", VM_STACK.end, VM_STACK.end + 516 * K)
UNPROFILED_COUNTERS = Region("unprofiled counters", BYTECODE_COUNTERS.end, BYTECODE_COUNTERS.end + 4 * K)
FAST_PATH_STATE = Region(
    "state of the fast paths", UNPROFILED_COUNTERS.end, UNPROFILED_COUNTERS.end + 340 * K
)
WATCH_STATE = Region("debugger's watchpoint filters", 0x54A0_0000 + 96 * K, 0x5500_0000)
WEAK_HANDLES = Region("weak handles", 0x5500_0000 + 192 * K, 0x5900_0000)
CARD_TABLE = Region("card table", WEAK_HANDLES.end, 0x5D00_0000)
BLOCK_OFFSET_TABLE = Region("block offset table", CARD_TABLE.end, CARD_TABLE.end + 256 * M)
METASPACE = Region("metaspace", BLOCK_OFFSET_TABLE.end + 512 * K, 2 * G)

HANDLES = Region("handles", 2 * G + 128 * K, 4 * G)

# The range that a 32-bit oop shifted by 3 can address. Eden is between the survivor spaces, and those are between
# the old spaces, so the spaces that a collection evacuates form one address range.
HEAP = Region("Java heap", 4 * G, 32 * G)
YOUNG_SPACE_RESERVE, OLD_SPACE_RESERVE = 1 * G, 12 * G
_TLB_CONFLICT_OFFSET = 320 * K  # keeps an object and its copy from evicting each other from Unicorn's TLB
EDEN = Region("eden", 17 * G + _TLB_CONFLICT_OFFSET, 17 * G + _TLB_CONFLICT_OFFSET + YOUNG_SPACE_RESERVE)
SURVIVOR_SPACES = (
    Region("survivor 0", 17 * G - YOUNG_SPACE_RESERVE, 17 * G),
    Region(
        "survivor 1", EDEN.end + _TLB_CONFLICT_OFFSET, EDEN.end + _TLB_CONFLICT_OFFSET + YOUNG_SPACE_RESERVE
    ),
)
OLD_SPACES = (
    Region("old 0", SURVIVOR_SPACES[0].start - OLD_SPACE_RESERVE, SURVIVOR_SPACES[0].start),
    Region("old 1", SURVIVOR_SPACES[1].end, SURVIVOR_SPACES[1].end + OLD_SPACE_RESERVE),
)

# G1 uses the lower part of that range for its regions, and the rest for its tables, lists and logs.
G1_HEAP = Region("G1 regions", HEAP.start, HEAP.start + 12 * G)
MARK_BITMAP = Region("mark bitmap", G1_HEAP.end + 448 * K, G1_HEAP.end + 256 * M)
REMEMBERED_SETS = Region("remembered sets", MARK_BITMAP.end, MARK_BITMAP.end + 512 * M)
CARD_LOG = Region("log of dirty cards", REMEMBERED_SETS.end, REMEMBERED_SETS.end + 1 * G)
SATB_LOG = Region("SATB log", CARD_LOG.end, CARD_LOG.end + 4 * M)
FREE_REGION_LIST = Region("list of free regions", SATB_LOG.end, SATB_LOG.end + 1 * M)
QUEUE_BUFFERS = Region("buffers of the barriers' queues", FREE_REGION_LIST.end, FREE_REGION_LIST.end + 6 * M)
MARK_STACK = Region("stack of objects to scan", 18 * G + 704 * K, 25 * G)
MARKING_DISCOVERED = Region("References that marking has discovered", MARK_STACK.end, 30 * G)
REGION_TABLE = Region("table of regions", STATIC_DATA.end - 448 * K, STATIC_DATA.end - 64 * K)
REGION_ATTRIBUTES = Region("attributes of regions", REGION_TABLE.end, REGION_TABLE.end + 32 * K)
G1_REGIONS = (
    *(G1_HEAP, MARK_BITMAP, REMEMBERED_SETS, CARD_LOG, SATB_LOG, FREE_REGION_LIST, QUEUE_BUFFERS),
    *(MARK_STACK, MARKING_DISCOVERED, REGION_TABLE, REGION_ATTRIBUTES),
)

GC_WORKSPACE = Region("collector's lists", HEAP.end, HEAP.end + 8 * G)
STACKS = Region("thread stacks", GC_WORKSPACE.end, 112 * G)
C_HEAP = Region("C heap", STACKS.end, ADDRESS_SPACE.end)

# The regions that every VM has. Each CollectedHeap names its own.
REGIONS = (
    *(CODE, CPU_DATA, GLOBALS, COLLECTOR_STATE, VM_STACK, BYTECODE_COUNTERS, UNPROFILED_COUNTERS),
    *(FAST_PATH_STATE, CARD_TABLE, BLOCK_OFFSET_TABLE, METASPACE),
    *(HANDLES, WEAK_HANDLES, GC_WORKSPACE, STACKS, C_HEAP),
)

CARD_SHIFT = 9
CARD_SIZE = 1 << CARD_SHIFT
DIRTY_CARD, CLEAN_CARD = 0, 0xFF
YOUNG_CARD = 2  # under G1, each card of an eden or survivor region

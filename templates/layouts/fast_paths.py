"""The state of the fast paths, which are the intrinsics of `templates.intrinsics.fast_paths`."""

from asm.layout import ABSOLUTE, At, Struct, u32, u64
from templates.address_map import FAST_PATH_STATE

NATIVE_CALL_EVENTS = 32  # what a call of a native counts towards the time slice
LOG2_RESULT_COUNT, LOG2_INTERNED_COUNT = 11, 16
CRC_TABLE_LENGTH = 8 * 256


class CachedResult(Struct[At]):
    key = u64("the Method, and the values on which its result depends", count=3)
    result = u64("a number, or the address of an object")


class FastPathState(Struct[At]):
    # The collector does not update the addresses in the first two tables. Each pause empties them instead.
    results = u64(
        "CachedResults, by the hash of their keys", count=CachedResult.SIZE // 8 << LOG2_RESULT_COUNT
    )
    interned_strings = u32("interned Strings, by the hash of their bytes", count=1 << LOG2_INTERNED_COUNT)
    is_caching = u32("nonzero if results are to be stored in those tables")
    eetop_offset = u32(
        "the offset of Thread.eetop, which holds the JavaThread; 0 until the library has started"
    )
    clock_gettime = u64("the C function, if generated code may call it, otherwise 0")
    box_klasses = u64("Integer and the other boxes by BasicType, once the runtime has used them", count=12)
    crc32_tables = u32("filled at their first use", count=CRC_TABLE_LENGTH)
    crc32c_tables = u32("filled at their first use", count=CRC_TABLE_LENGTH)


FAST_PATHS = FastPathState(ABSOLUTE, FAST_PATH_STATE.start)

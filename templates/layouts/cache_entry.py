"""JDK 17's constant-pool cache: one array of entries for fields, methods and call sites."""

from asm.layout import At, Struct, u8, u16, u32, u64
from asm.operands import Named
from templates.layouts import metadata


class ConstantPoolCache(metadata.ConstantPoolCache[At]):
    length = u32("number of entries")
    entries = u64("the CacheEntries", count=0)


class CacheFlag:
    TOS_STATE_SHIFT = Named(28, "tos_state_shift")
    IS_FIELD_ENTRY = Named(1 << 26, "is_field_entry")
    HAS_LOCAL_SIGNATURE = Named(1 << 25, "has_local_signature")
    HAS_APPENDIX = Named(1 << 24, "has_appendix")
    IS_FORCED_VIRTUAL = Named(1 << 23, "is_forced_virtual")
    IS_FINAL = Named(1 << 22, "is_final")
    IS_VOLATILE = Named(1 << 21, "is_volatile")
    IS_VFINAL = Named(1 << 20, "is_vfinal")
    INDY_RESOLUTION_FAILED = Named(1 << 19, "indy_resolution_failed")
    CHECKS_RECEIVER = Named(1 << 18, "checks_receiver")


class CacheEntry(Struct[At]):
    """A ConstantPoolCacheEntry: four words, with overlaid fields for the parts that are read separately."""

    indices = u64("the pool index, and the bytecodes it is resolved for")
    f1 = u64("a field's holder; the Method of a direct call; an interface")
    f2 = u64("a field's offset; a vtable index; a final or interface Method; an appendix's index")
    flags = u64("TosState, CacheFlag bits, and the field's index or the size of the parameters")

    pool_index = u16("what the operand was before rewriting", offset=0)
    bytecode_1 = u8("the get or invoke that it is resolved for", offset=2)
    bytecode_2 = u8("the put or invokevirtual that it is resolved for", offset=3)
    clinit_bytecode_1 = u8("bytecode_1 for the thread that runs the holder's <clinit>", offset=4)
    clinit_bytecode_2 = u8("bytecode_2 for that thread", offset=5)
    parameter_size = u8("slots that a call pops", offset=24)

"""JDK 25's constant-pool cache: three arrays, of entries for fields, for methods and for call sites."""

from asm.layout import At, Struct, i32, u8, u16, u64
from asm.operands import Named
from templates.layouts import metadata


class ConstantPoolCache(metadata.ConstantPoolCache[At]):
    resolved_indy_entries = u64("the EntryArray of ResolvedIndyEntries, or 0")
    resolved_field_entries = u64("the EntryArray of ResolvedFieldEntries, or 0")
    resolved_method_entries = u64("the EntryArray of ResolvedMethodEntries, or 0")


class EntryArray(Struct[At]):
    """HotSpot's Array<T>, for one kind of entry."""

    length = i32("number of entries")
    data = u64("the entries", count=0)


class FieldEntryFlag:
    IS_FINAL = Named(1 << 1, "is_final")
    IS_VOLATILE = Named(1 << 0, "is_volatile")


class ResolvedFieldEntry(Struct[At]):
    field_holder = u64("the Klass that declares the field")
    field_offset = i32("the field's offset in the object, or in the mirror if it is static")
    field_index = u16("the field's position in its class")
    cpool_index = u16("what the operand was before rewriting")
    tos_state = u8("the field's type, as a TosState")
    flags = u8("is_final and is_volatile")
    get_code = u8("the getfield or getstatic that it is resolved for")
    put_code = u8("the putfield or putstatic that it is resolved for")

    # In HotSpot the last four bytes are padding.
    clinit_get_code = u8("get_code for the thread that runs the holder's <clinit>")
    clinit_put_code = u8("put_code for that thread")
    padding = u16("unused")


class MethodEntryFlag:
    CHECKS_RECEIVER = Named(1 << 6, "checks_receiver")
    HAS_RESOLVED_REF_INDEX = Named(1 << 5, "has_resolved_ref_index")
    HAS_LOCAL_SIGNATURE = Named(1 << 4, "has_local_signature")
    HAS_APPENDIX = Named(1 << 3, "has_appendix")
    IS_FORCED_VIRTUAL = Named(1 << 2, "is_forced_virtual")
    IS_FINAL = Named(1 << 1, "is_final")
    IS_VFINAL = Named(1 << 0, "is_vfinal")


class ResolvedMethodEntry(Struct[At]):
    method = u64("the Method of a direct call; a final or interface Method; an adapter")
    entry_specific = u64("a union of interface_klass, resolved_references_index and table_index")
    cpool_index = u16("what the operand was before rewriting")
    number_of_parameters = u16("slots that a call pops")
    tos_state = u8("the result's type, as a TosState")
    flags = u8("MethodEntryFlag bits")
    bytecode1 = u8("the invoke, other than invokevirtual, that it is resolved for")
    bytecode2 = u8("invokevirtual, if it is resolved for that")

    interface_klass = u64("for invokeinterface, the interface that the call names", offset=8)
    resolved_references_index = u16("for invokehandle, the index of the appendix", offset=8)
    table_index = u16("for invokevirtual, the vtable index", offset=8)


class IndyEntryFlag:
    HAS_APPENDIX = Named(1 << 1, "has_appendix")
    RESOLUTION_FAILED = Named(1 << 0, "resolution_failed")


class ResolvedIndyEntry(Struct[At]):
    method = u64("the adapter; 0 until the call site is linked")
    resolved_references_index = u16("the index of the appendix")
    cpool_index = u16("what the operand was before rewriting")
    number_of_parameters = u16("slots that a call pops, the appendix included")
    return_type = u8("the result's type, as a TosState")
    flags = u8("has_appendix and resolution_failed")

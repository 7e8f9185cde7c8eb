"""Classes, methods and constant pools in metaspace."""

from __future__ import annotations

from enum import IntEnum

from asm.layout import At, Struct, i32, i64, u8, u16, u32, u64
from asm.operands import Named
from templates.kinds import OBJECT, Kind
from templates.layouts.headers import HeaderLayout

PRIMARY_SUPER_LIMIT = 8


class Access:
    """Access flags, as in class files. Some bits mean one thing on a method and another on a field."""

    PUBLIC, PRIVATE, PROTECTED, STATIC, FINAL = 0x1, 0x2, 0x4, 0x8, 0x10
    SUPER = SYNCHRONIZED = 0x20
    VOLATILE = BRIDGE = 0x40
    TRANSIENT = VARARGS = 0x80
    NATIVE, INTERFACE, ABSTRACT, STRICT = 0x100, 0x200, 0x400, 0x800
    SYNTHETIC, ANNOTATION, ENUM, MODULE = 0x1000, 0x2000, 0x4000, 0x8000


class Tag(IntEnum):
    """The tags of constant-pool entries."""

    INVALID = 0
    UTF8 = 1
    INTEGER = 3
    FLOAT = 4
    LONG = 5
    DOUBLE = 6
    CLASS = 7
    STRING = 8
    FIELDREF = 9
    METHODREF = 10
    INTERFACE_METHODREF = 11
    NAME_AND_TYPE = 12
    METHOD_HANDLE = 15
    METHOD_TYPE = 16
    DYNAMIC = 17
    INVOKE_DYNAMIC = 18
    MODULE = 19
    PACKAGE = 20
    UNRESOLVED_CLASS = 100  # only at run time


class ClassState(IntEnum):
    ALLOCATED = 0
    LOADED = 1
    LINKED = 2
    BEING_INITIALIZED = 3
    FULLY_INITIALIZED = 4
    INITIALIZATION_ERROR = 5


class KlassKind(IntEnum):
    """How the collector finds the references in an instance. The numbers are those of HotSpot 17's KlassID."""

    INSTANCE = 0
    REFERENCE = 1
    MIRROR = 2
    TYPE_ARRAY = 4  # 3 is HotSpot's for a ClassLoader, which is a plain instance here
    OBJ_ARRAY = 5


class ReferenceType(IntEnum):
    NONE = 0
    OTHER = 1  # the abstract class Reference itself
    SOFT = 2
    WEAK = 3
    FINAL = 4
    PHANTOM = 5


class KlassFlag:
    HAS_FINALIZER = Named(1, "has finalizer")
    IS_CLONEABLE_FAST = Named(2, "can be cloned by copying")
    IS_HIDDEN = Named(4, "is hidden")
    HAS_STEPS = Named(8, "a seeded schedule counts its steps")
    INHERITS_STEPS = Named(16, "a seeded schedule counts its steps if it counts the caller's")


SLOW_PATH_BIT = Named(1, "slow path bit")


def array_layout_helper(element: Kind, header: HeaderLayout) -> int:
    """Return the Klass.layout_helper of an array class with elements of type `element`, under `header`."""
    tag = -2 if element is OBJECT else -1
    return tag << 30 | header.get_array_base(element) << 16 | element.basic_type << 8 | element.log2_size


class Klass(Struct[At]):
    layout_helper = i32("instance size, plus 1 if `new` needs the runtime; negative for arrays")
    log2_element_size = u8("for arrays, the low byte of layout_helper", offset=0)
    array_header_size = u8("for arrays, the byte of layout_helper with the offset of element 0", offset=2)
    super_check_offset = u32("the offset at which a subtype stores a pointer to this Klass")
    secondary_super_cache = u64("the secondary supertype that was found last")
    secondary_supers = u64("interfaces and deep superclasses, terminated by 0")
    primary_supers = u64("superclasses by depth, Object first", count=PRIMARY_SUPER_LIMIT)
    java_mirror = u64("a handle to the java.lang.Class")
    super = u64("the superclass")
    array_klass = u64("the class of arrays of this class, once there is one")
    element_klass = u64("for arrays of references, the class of the elements")
    constants = u64("the ConstantPool")
    init_thread = u64("the JavaThread that is running <clinit>")
    oop_maps = u64("OopMapBlocks for the references in an instance, terminated by an empty one")
    itable = u64("ItableOffsetEntries, terminated by an empty one")
    vtable_length = u32("number of vtable slots")
    access_flags = u16("as in the class file")
    misc_flags = u8("KlassFlag bits")
    init_state = u8("a ClassState")
    kind = u8("a KlassKind")
    reference_type = u8("a ReferenceType")
    vtable = u64("the Method for each virtual slot", count=0)


class OopMapBlock(Struct[At]):
    offset = u32("the offset of the first reference")
    count = u32("the number of adjacent references")


class ItableOffsetEntry(Struct[At]):
    interface = u64("an implemented interface")
    offset = u64("the offset from the Klass to this interface's Methods")


class VtableIndex:
    """The values of Method.vtable_index that are not vtable slots."""

    NONVIRTUAL = -2
    GARBAGE = -3  # not linked yet
    ITABLE_BASE = -10  # itable slot n is -10 - n


class MethodFlag:
    HIDDEN = Named(1, "omitted from stack traces")
    FILLS_IN_STACK_TRACE = Named(2, "is a fillInStackTrace")
    CONSTRUCTOR = Named(4, "is a constructor")
    IS_REFLECTION_FRAME = Named(8, "is a reflection frame")


class Method(Struct[At]):
    holder = u64("the Klass that declares it")
    from_interpreted_entry = u64("where callers jump")
    vtable_index = i32("a vtable slot, or a VtableIndex")
    access_flags = u16("as in the class file")
    flags = u8("MethodFlag bits")
    result_type = u8("the BasicType it returns")
    const_method = u64("its ConstMethod")
    i2i_entry = u64("the interpreter's entry for this kind of method")
    native_function = u64("for a native method, the code that its entry calls")
    field_offset = u64("for a getter that runs without a frame, the offset of its field")
    invocation_counter = i64("calls and backward branches in the interpreter, sampled")


class ConstMethodFlag:
    LINE_NUMBER_TABLE, CHECKED_EXCEPTIONS, LOCAL_VARIABLE_TABLE, EXCEPTION_TABLE = 1, 2, 4, 8
    GENERIC_SIGNATURE, METHOD_PARAMETERS = 16, 32
    METHOD_ANNOTATIONS, PARAMETER_ANNOTATIONS, TYPE_ANNOTATIONS, DEFAULT_ANNOTATIONS = 128, 256, 512, 1024


class ConstMethod(Struct[At]):
    """The immutable part of a method. It is followed by the bytecodes, and then by the inline tables."""

    constants = u64("the ConstantPool")
    exception_table = u64("the first ExceptionTableElement")
    exception_table_end = u64("the address after the last ExceptionTableElement")
    compiled_handlers = u64("if the method is compiled: each element's compiled handler address, or 0")
    const_method_size = u32("in words, with bytecodes and tables")
    frame_size = u32("bytes of stack that an activation needs at most")
    flags = u16("ConstMethodFlag bits")
    code_size = u16("bytes of bytecode")
    name_index = u16("the name's index in the pool")
    signature_index = u16("the descriptor's index in the pool")
    method_idnum = u16("position in the class file")
    max_stack = u16("operand slots")
    max_locals = u16("local slots, parameters included")
    size_of_parameters = u16("slots, the receiver included")
    code = u8("the bytecodes", count=0)


class ExceptionTableElement(Struct[At]):
    start_pc = u16("first bci covered")
    end_pc = u16("first bci no longer covered")
    handler_pc = u16("bci of the handler")
    catch_type_index = u16("class in the pool; 0 catches everything")


class ConstantPool(Struct[At]):
    tags = u64("one Tag per constant")
    cache = u64("the ConstantPoolCache, once the class is linked")
    pool_holder = u64("the Klass")
    java_mirror = u64("the holder's mirror handle, which every method entry needs")
    length = u32("number of constants")
    entries = u64("a number's bits, or a resolved class's Klass", count=0)


class ConstantPoolCache(Struct[At]):
    """The header that both models share. Each entry format extends it."""

    constant_pool = u64("the ConstantPool")
    resolved_references = u64("a handle to the Object[] of strings, method handles and appendixes")

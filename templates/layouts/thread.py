"""The thread record that r15 points to, and the state that all threads share."""

from asm.layout import ABSOLUTE, At, Struct, i32, i64, u8, u32, u64
from templates.address_map import BYTECODE_COUNTERS, GLOBALS
from templates.kinds import TosState
from templates.linkage import Throw

# A unit of work is a byte of bytecode executed, or anything that takes as long: about 4 ns on Unicorn.
MAX_UNCHECKED_WORK = 1 << 21


class JavaThread(Struct[At]):
    poll_countdown = i32("backward branches and method entries left until the next poll")
    runtime_call = u32("the Runtime function that the guest stopped for")
    pending_exception = u64("an exception being passed between Python and the guest")
    exception_oop = u64("the exception whose handler is being searched for")
    thread_obj = u64("the java.lang.Thread")
    scoped_value_cache = u64("the library's cache of ScopedValue bindings")
    stack_base = u64("the high end of the stack")
    stack_overflow_limit = u64("a frame that would reach below this is a StackOverflowError")
    tlab_top = u64("the next free byte of the thread-local allocation buffer")
    tlab_end = u64("the end of that buffer")
    last_java_sp = u64("rsp, while Python runs")
    last_java_fp = u64("rbp, while Python runs")
    arguments = u64("the arguments of a call into Python", count=3)
    vm_result = u64("the result of a call, in either direction")
    vm_result_fp = u64("xmm0 when a Java method returns to Python")
    callee_target = u64("the Method that Python is calling")
    remaining_events = u32("events remaining in the time slice after this countdown")
    tlab_offset = i64("added to tlab_top, it gives the bytes that the thread has allocated in all its TLABs")
    remaining_work = i64("units of work until the next check for timers and signals")
    switch_fp = u64("the frame in which an expired time slice is to end, or 0")
    switch_bcp = u64("the first bytecode before which it may end")
    step_countdown = i64("steps left until a seeded schedule switches threads")
    satb_mark_queue_active = u8("whether G1's concurrent marking is running")
    has_permit = u8("whether LockSupport.park will return at once")
    is_parked = u8("whether the thread is blocked in LockSupport.park")
    # The queues of G1's barriers. A thread is given a buffer when it first needs one.
    satb_mark_queue_index = u64("bytes free in the SATB buffer")
    satb_mark_queue_buffer = u64("the buffer for overwritten references, which fills downward")
    dirty_card_queue_index = u64("bytes free in the dirty card buffer")
    dirty_card_queue_buffer = u64("the buffer for the addresses of dirty cards, which fills downward")


THREAD_OOPS = (
    JavaThread.pending_exception,
    JavaThread.exception_oop,
    JavaThread.thread_obj,
    JavaThread.scoped_value_cache,
)

DISPATCH_TABLE_LENGTH = 256 * len(TosState)


class ExceptionPrototype(Struct[At]):
    handle = u64("a handle to an exception that has never been thrown, or 0")
    klasses = u32("the Klasses that its message names", count=2)


class Globals(Struct[At]):
    current_thread = u64("the running JavaThread")
    eden_top = u64("the next free byte of eden")
    eden_end = u64("the end of eden")
    tlab_size = u64("bytes per refill; 0 sends every allocation to the runtime")
    pretenure_size = u64("the runtime allocates an object of this size or more, in the old space")
    max_stack_trace_depth = u32("MaxJavaStackTraceDepth")
    hash_state = u32("the generator of identity hashes")
    sample_period = u32("the length of a countdown")
    unsafe_access_error = u32("set when a mapped file has been accessed past its end")
    counter_limit = i64("where a Method's invocation_counter overflows; 0 if no samples are taken")
    object_array_klass = u64("Object[]")
    type_array_klasses = u64("primitive array classes by BasicType", count=12)

    # Offsets of Java fields that generated code uses. They differ between JDKs, so the runtime fills them in.
    static_fields_offset = u32("the offset of the static fields in a mirror")
    value_offset = u32("String.value")
    coder_offset = u32("String.coder")
    hash_offset = u32("String.hash")
    hash_is_zero_offset = u32("String.hashIsZero")
    referent_offset = u32("Reference.referent")
    next_offset = u32("Reference.next")
    discovered_offset = u32("Reference.discovered")
    backtrace_offset = u32("Throwable.backtrace")
    cause_offset = u32("Throwable.cause")
    detail_message_offset = u32("Throwable.detailMessage")
    depth_offset = u32("Throwable.depth")
    form_offset = u32("MethodHandle.form")
    vmentry_offset = u32("LambdaForm.vmentry")
    method_offset = u32("MemberName.method")

    exception_prototypes = u64("an ExceptionPrototype for each Throw", count=2 * (max(Throw) + 1))

    invoke_return_entry = u64("return entries, by the result's TosState", count=len(TosState))
    invokeinterface_return_entry = u64("return entries, by the result's TosState", count=len(TosState))
    invokedynamic_return_entry = u64("return entries, by the result's TosState", count=len(TosState))
    active_table = u64("the table that dispatch uses, by TosState and opcode", count=DISPATCH_TABLE_LENGTH)
    normal_table = u64("the templates' entries", count=DISPATCH_TABLE_LENGTH)
    safept_table = u64("entries that call the runtime before each bytecode", count=DISPATCH_TABLE_LENGTH)
    wentry_point = u64("the wide forms' entries, by opcode", count=256)
    base_table = u64("where dispatch continues after a switch point", count=DISPATCH_TABLE_LENGTH)

    field_access_count = u32("under --jvmti, nonzero if field reads are to be posted")
    field_modification_count = u32("under --jvmti, nonzero if field writes are to be posted")


class BytecodeCounters(Struct[At]):
    """The bytecode counts. Only an interpreter generated with `count_bytecodes` updates them."""

    last_opcode = u64("the opcode of the template that ran last")
    pairs = u64("executions, by an opcode and the one before it", count=256 * 256)


VM_GLOBALS = Globals(ABSOLUTE, GLOBALS.start)
COUNTERS = BytecodeCounters(ABSOLUTE, BYTECODE_COUNTERS.start)


def get_prototype_address(exception: Throw) -> int:
    return GLOBALS.start + Globals.exception_prototypes.offset + ExceptionPrototype.SIZE * exception

"""Intrinsics of Object, Class, Thread and Reference."""

from asm.operands import Cond, Label, Mem, Reg64, qword
from asm.registers import al, dl, eax, ecx, edx, r15, rax, rbx, rcx, rdi, rdx, rsi
from templates.barriers.barrier_set import Decorator
from templates.intrinsics.table import IntrinsicMasm, intrinsic, intrinsic_family
from templates.kinds import INT, OBJECT
from templates.layouts.headers import HASH_XORSHIFT_DISTANCES
from templates.layouts.metadata import Access, Klass, KlassFlag
from templates.layouts.objects import Array, Mark, Mirror, Oop
from templates.layouts.thread import VM_GLOBALS
from templates.locking import get_locking_assembler
from templates.locking_modes.inflated import find_monitor
from templates.macro_assembler import THREAD


@intrinsic("getClass")
def get_class(a: IntrinsicMasm) -> None:
    """Return the mirror of an object's class."""
    a.mov(rax, *a.get_arguments(OBJECT))
    a.load_klass(rax, rax)
    a.load_mirror(rax, rax)


@intrinsic("hashCode")
def get_identity_hash(a: IntrinsicMasm) -> None:
    """Return the hash in an object's mark word, which the first call generates. The hash of null is 0."""
    done = Label("done")
    a.mov(rax, *a.get_arguments(OBJECT))
    a.jump_if_zero(rax, done)
    a.mov(rsi, rax)
    get_locking_assembler(a).locate_hash(a, a.slow_path)
    read = a.here("read")
    a.mov(rax, qword(rsi))
    a.extract_hash(rax)
    with a.rarely(Cond.ZERO, "no hash yet"):
        a.mov(eax, VM_GLOBALS.hash_state)
        for distance in HASH_XORSHIFT_DISTANCES:
            a.mov(ecx, eax)
            (a.shl if distance > 0 else a.shr)(ecx, abs(distance))
            a.xor(eax, ecx)
        a.mov(VM_GLOBALS.hash_state, eax)
        a.and_(eax, Mark.HASH_MASK)
        a.shl(rax, a.header.hash_shift)
        a.or_(qword(rsi), rax)
        a.jmp(read)
    a.bind(done)


@intrinsic("notify")
def notify(a: IntrinsicMasm) -> None:
    """Return at once if this thread holds the lock and no thread waits. Other cases take the slow path."""
    done = Label("done")
    a.mov(rax, *a.get_arguments(OBJECT))
    a.mov(rdx, Oop(rax).mark)
    a.test(dl, Mark.MONITOR)
    with a.when(Cond.NOT_ZERO):
        monitor = find_monitor(a, rax)
        a.jump_if(monitor.owner, Cond.NOT_EQUAL, r15, a.slow_path)
        a.jump_if(monitor.waiters, Cond.NOT_EQUAL, 0, a.slow_path)
        a.jmp(done)
    a.test(dl, Mark.UNLOCKED)
    a.jcc(Cond.NOT_ZERO, a.slow_path)
    get_locking_assembler(a).check_owner(a, rax, a.slow_path)
    a.bind(done)


def load_mirrored_klass(a: IntrinsicMasm, klass: Reg64, mirror: Mem, primitive: Label) -> None:
    """Load the Klass that `mirror` represents into `klass`.

    Jump to `primitive` for a primitive type, and to the slow path if `mirror` is null.
    """
    a.mov(klass, mirror)
    a.jump_if_zero(klass, a.slow_path)
    a.mov(klass.r32, Mirror(klass).mirrored_klass)
    a.jump_if_zero(klass, primitive)


def _emit_return_zero(a: IntrinsicMasm, name: str) -> Label:
    """Emit out-of-line code that returns 0, and return its label, which is called `name`."""
    label = Label(name)
    with a.out_of_line(label):
        a.zero(eax)
        a.return_to_caller()
    return label


@intrinsic("isInstance")
def is_instance(a: IntrinsicMasm) -> None:
    """Test an object as instanceof does, with a mirror for the class."""
    mirror, obj = a.get_arguments(OBJECT, OBJECT)
    return_false = _emit_return_zero(a, "false")
    load_mirrored_klass(a, rcx, mirror, return_false)
    a.mov(rdx, obj)
    a.jump_if_zero(rdx, return_false)
    a.load_klass(rdx, rdx)
    a.check_klass_subtype(rdx, rcx, return_false)
    a.mov(eax, 1)


@intrinsic("cast")
def cast(a: IntrinsicMasm) -> None:
    """Check an object as checkcast does, with a mirror for the class."""
    mirror, obj = a.get_arguments(OBJECT, OBJECT)
    a.mov(rax, obj)
    a.test(rax, rax)
    with a.when(Cond.NOT_ZERO):
        load_mirrored_klass(a, rcx, mirror, a.slow_path)
        a.load_klass(rdx, rax)
        a.check_klass_subtype(rdx, rcx, a.slow_path)


@intrinsic("isAssignableFrom")
def is_assignable_from(a: IntrinsicMasm) -> None:
    """Test for a subtype, given two mirrors. A primitive type accepts only itself."""
    supertype, subtype = a.get_arguments(OBJECT, OBJECT)
    return_false = _emit_return_zero(a, "false")
    a.mov(rax, subtype)
    a.cmp(rax, supertype)
    with a.when(Cond.NOT_EQUAL):
        load_mirrored_klass(a, rdx, subtype, return_false)
        load_mirrored_klass(a, rcx, supertype, return_false)
        a.check_klass_subtype(rdx, rcx, return_false)
    a.mov(eax, 1)


@intrinsic("getSuperclass")
def get_superclass(a: IntrinsicMasm) -> None:
    """Return the superclass's mirror, or null for Object, an interface or a primitive type."""
    return_null = _emit_return_zero(a, "null")
    load_mirrored_klass(a, rax, a.get_arguments(OBJECT)[0], primitive=return_null)
    a.test(Klass(rax).access_flags, Access.INTERFACE)
    a.jcc(Cond.NOT_ZERO, return_null)
    a.mov(rax, Klass(rax).super)
    a.jump_if_zero(rax, return_null)
    a.load_mirror(rax, rax)


@intrinsic("isHidden")
def is_hidden(a: IntrinsicMasm) -> None:
    """Return whether a class is hidden."""
    load_mirrored_klass(a, rcx, a.get_arguments(OBJECT)[0], primitive=_emit_return_zero(a, "false"))
    a.zero(eax)
    a.test(Klass(rcx).misc_flags, KlassFlag.IS_HIDDEN)
    a.setcc(Cond.NOT_ZERO, al)


@intrinsic("getClassAccessFlags")
def get_class_access_flags(a: IntrinsicMasm) -> None:
    """Return the access flags from a class's own class file."""
    load_mirrored_klass(a, rax, a.get_arguments(OBJECT)[0], primitive=a.slow_path)
    a.movzx(eax, Klass(rax).access_flags)


@intrinsic("allocateInstance", framed=True)
def allocate_instance(a: IntrinsicMasm) -> None:
    """Allocate an object without running a constructor."""
    _unsafe, mirror = a.get_arguments(OBJECT, OBJECT)
    load_mirrored_klass(a, rbx, mirror, a.slow_path)
    a.jump_if(Klass(rbx).layout_helper, Cond.LESS, 0, a.slow_path)
    a.allocate_instance(rbx, a.slow_path)


def load_array_klass(a: IntrinsicMasm, mirror: Mem) -> None:
    """Load the Klass of arrays of `mirror` into rbx, or take the slow path if there is none yet. Clobbers rax."""
    primitive = Label("primitive")
    load_mirrored_klass(a, rbx, mirror, primitive)
    a.mov(rbx, Klass(rbx).array_klass)
    with a.out_of_line(primitive):
        a.mov(rax, mirror)
        a.mov(rbx.r32, Mirror(rax).array_klass)
    a.jump_if_zero(rbx, a.slow_path)


@intrinsic("newArray", framed=True)
def new_array(a: IntrinsicMasm) -> None:
    """Allocate an array, with a mirror for the type of its elements."""
    mirror, length = a.get_arguments(OBJECT, INT)
    load_array_klass(a, mirror)
    a.mov(edx, length)
    a.allocate_array()


@intrinsic("getLength")
def get_length(a: IntrinsicMasm) -> None:
    """Return the length of an array of any type."""
    a.mov(rax, *a.get_arguments(OBJECT))
    a.jump_if_zero(rax, a.slow_path)
    a.load_klass(rcx, rax)
    a.jump_if(Klass(rcx).layout_helper, Cond.GREATER_EQUAL, 0, a.slow_path)
    a.mov(eax, Array(rax).length)


@intrinsic_family({"currentThread": THREAD.thread_obj, "scopedValueCache": THREAD.scoped_value_cache})
def get_thread_field(a: IntrinsicMasm, field: Mem) -> None:
    """Return a reference from the thread record."""
    a.mov(rax, field)


def load_referent(a: IntrinsicMasm, result: Reg64, reference: Mem, decorators: Decorator) -> None:
    """Load the referent of `reference` into `result`, with `decorators`. Clobbers rsi and rdi."""
    a.mov(rsi, reference)
    a.mov(rdi.r32, VM_GLOBALS.referent_offset)
    a.load_heap_oop(result, rsi + rdi, decorators)


@intrinsic("Reference_get0")
def get_referent(a: IntrinsicMasm) -> None:
    """Return a Reference's referent. A collector that marks concurrently must now keep it alive."""
    [reference] = a.get_arguments(OBJECT)
    load_referent(a, rax, reference, Decorator.ON_WEAK_OOP_REF)


@intrinsic("refersTo0")
def refers_to(a: IntrinsicMasm) -> None:
    """Return whether a Reference's referent is a given object."""
    reference, candidate = a.get_arguments(OBJECT, OBJECT)
    load_referent(a, rcx, reference, Decorator.AS_RAW)  # the program does not obtain the referent
    a.zero(eax)
    a.cmp(rcx, candidate)
    a.setcc(Cond.EQUAL, al)


@intrinsic("nop")
def nop(a: IntrinsicMasm) -> None:
    """Do nothing: with one CPU and no optimizer, fences and hints have no effect."""

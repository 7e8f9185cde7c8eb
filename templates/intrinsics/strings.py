"""The inner loops of strings and arrays. Each checks its ranges, and takes the slow path for an invalid one."""

from collections.abc import Sequence

from asm.operands import Cond, Label, Mem, Named, Reg64, byte, dword, qword
from asm.registers import eax, ecx, edi, edx, r8, r9, r10, r11, r12, rax, rcx, rdi, rdx, rsi
from templates.intrinsics.table import IntrinsicMasm, intrinsic, intrinsic_family
from templates.intrinsics.work import count_steps, limit_steps, truncate_search
from templates.kinds import BOOLEAN, BYTE, CHAR, INT, LONG, OBJECT, SHORT, Kind
from templates.layouts.objects import Array
from templates.layouts.thread import VM_GLOBALS
from templates.macro_assembler import CallArgument


def load_range(
    a: IntrinsicMasm, cursor: Reg64, kind: Kind, array: Mem, start: CallArgument, count: Reg64
) -> None:
    """Point `cursor` at element `start` of `array`, whose elements are of type `kind`. Clobbers r10 and r11.

    Take the slow path if `array` is null or has fewer than `count` elements from there.
    """
    a.mov(cursor, array)
    a.jump_if_zero(cursor, a.slow_path)
    a.mov(r10.r32, start)  # unsigned, like the count, so negative ones are out of range too
    a.mov(r11.r32, Array(cursor).length)
    a.sub(r11, r10)
    a.jump_if(count, Cond.GREATER, r11, a.slow_path)
    a.lea(cursor, Array(cursor).element(kind, r10))


def load_string_value(a: IntrinsicMasm, string: Reg64 | Mem) -> None:
    """Load the byte[] of `string` into rsi, and its coder into ecx: 0 for Latin-1, 1 for UTF-16. Clobbers rax."""
    a.mov(rsi, string)
    a.mov(ecx, VM_GLOBALS.coder_offset)
    a.movzx(ecx, byte(rsi + rcx).named("String.coder"))
    a.mov(eax, VM_GLOBALS.value_offset)
    a.load_heap_oop(rsi, dword(rsi + rax).named("String.value"))
    a.jump_if_zero(rsi, a.slow_path)


@intrinsic("stringLength")
def get_string_length(a: IntrinsicMasm) -> None:
    """Return the number of chars in a String."""
    load_string_value(a, *a.get_arguments(OBJECT))
    a.mov(eax, Array(rsi).length)
    a.shr(eax, rcx.sized(1))


@intrinsic("charAt")
def get_char_at(a: IntrinsicMasm) -> None:
    """Return one char of a String. The library's code for this is six calls deep."""
    string, index = a.get_arguments(OBJECT, INT)
    load_string_value(a, string)
    a.mov(eax, index)
    a.mov(edx, Array(rsi).length)
    a.shr(edx, rcx.sized(1))
    a.jump_if(eax, Cond.ABOVE_EQUAL, edx, a.slow_path)
    a.test(ecx, ecx)
    with a.rarely(Cond.NOT_ZERO, "UTF-16"):
        a.load_tos(CHAR, Array(rsi).element(CHAR, rax))
        a.return_to_caller()
    a.movzx(eax, Array(rsi).element(BYTE, rax))


@intrinsic("stringHashCode")
def get_string_hash_code(a: IntrinsicMasm) -> None:
    """Return a String's hash, and cache it in the String.

    A hash of 0 takes the slow path, because the library caches that in `hashIsZero`.
    """
    (string,) = a.get_arguments(OBJECT)
    cached = dword(r8).named("String.hash")
    a.mov(r8.r32, VM_GLOBALS.hash_offset)
    a.add(r8, string)
    a.mov(eax, cached)
    a.test(eax, eax)
    with a.rarely(Cond.ZERO, "no hash yet"):
        a.mov(eax, VM_GLOBALS.hash_is_zero_offset)
        a.add(rax, string)
        a.jump_if(byte(rax).named("String.hashIsZero"), Cond.NOT_EQUAL, 0, a.slow_path)
        load_string_value(a, string)
        a.mov(r9.r32, ecx)
        a.mov(edi, Array(rsi).length)
        a.shr(edi, rcx.sized(1))
        a.mov(ecx, edi)
        a.add(rsi, Array.SIZE)
        a.zero(edx)
        for kind in a.cases(r9, {0: BOOLEAN, 1: CHAR}, "UTF-16"):
            _hash_elements(a, kind)
        a.jump_if_zero(eax, a.slow_path)
        a.mov(cached, eax)


@intrinsic("checkIndex")
def check_index(a: IntrinsicMasm) -> None:
    """Return an index if it is in bounds for a length. Otherwise the slow path throws."""
    index, length, _exception_factory = a.get_arguments(INT, INT, OBJECT)
    a.mov(eax, index)
    a.movsx(rdx, length)
    a.jump_if(rax, Cond.GREATER_EQUAL, rdx, a.slow_path)


@intrinsic_family({f"hash{kind.name.title()}s": kind for kind in (BOOLEAN, BYTE, CHAR, SHORT, INT)})
def compute_polynomial_hash(a: IntrinsicMasm, kind: Kind) -> None:
    """Compute 31 * hash + element over a range. "Booleans" are unsigned bytes, as in Latin-1 strings."""
    initial, array, start, length = a.get_arguments(INT, OBJECT, INT, INT)
    a.mov(ecx, length)
    load_range(a, rsi, kind, array, start, rcx)
    a.mov(edx, initial)
    _hash_elements(a, kind)


def _hash_elements(a: IntrinsicMasm, kind: Kind) -> None:
    """Continue the hash in edx over ecx elements of type `kind` at rsi, and leave it in eax.

    Clobbers rcx, rdx, rsi and rdi.
    """
    done = Label("done")
    count_steps(a, rcx, limit=True)
    a.mov(edi, 31)
    a.jump_if_zero(ecx, done)
    loop = a.here()
    a.load_tos(kind, Mem(rsi))
    a.imul(edx, edi)
    a.add(edx, eax)
    a.add(rsi, kind.size)
    a.sub(ecx, 1)
    a.jcc(Cond.NOT_ZERO, loop)
    a.bind(done)
    a.mov(eax, edx)


def _find_mismatch(a: IntrinsicMasm, different: Label) -> None:
    """Compare rcx bytes at rsi and rdi, and fall through if they are equal. Clobbers rax and rdx.

    Otherwise jump to `different`, with the index of the first difference in rax.
    """
    tail, equal = Label("the last bytes"), Label("equal")
    limit_steps(a, rcx, log2_step_size=3)
    a.zero(eax)
    next_word = a.here("eight at a time")
    a.lea(rdx, rax + 8)
    a.jump_if(rdx, Cond.ABOVE, rcx, tail)
    a.mov(r10, qword(rsi + rax))
    a.cmp(r10, qword(rdi + rax))
    a.cmov(Cond.EQUAL, rax, rdx)
    a.jcc(Cond.EQUAL, next_word)
    a.bind(tail)
    count_steps(a, rax, log2_step_size=3)
    loop = a.here()
    a.jump_if(rax, Cond.EQUAL, rcx, equal)
    a.movzx(edx, byte(rsi + rax))
    a.jump_if(rdx.sized(1), Cond.NOT_EQUAL, byte(rdi + rax), different)
    a.add(rax, 1)
    a.jmp(loop)
    a.bind(equal)


def _load_byte_arrays(a: IntrinsicMasm, arrays: Sequence[Reg64 | Mem]) -> None:
    """Point rsi and rdi at the elements of the two byte `arrays`, and load their lengths into r8 and r9."""
    for cursor, length, array in zip((rsi, rdi), (r8, r9), arrays, strict=True):
        if array is not cursor:
            a.mov(cursor, array)
        a.jump_if_zero(cursor, a.slow_path)
        a.mov(length.r32, Array(cursor).length)
        a.add(cursor, Array.SIZE)


@intrinsic("equalsL")
def test_arrays_equal(a: IntrinsicMasm) -> None:
    """Return whether two byte arrays are equal."""
    _test_bytes_equal(a, a.get_arguments(OBJECT, OBJECT), Label("different"))


@intrinsic("stringEquals")
def test_strings_equal(a: IntrinsicMasm) -> None:
    """Return whether an object is a String with the same coder and bytes."""
    string, other = a.get_arguments(OBJECT, OBJECT)
    different = Label("different")
    a.mov(rsi, other)
    a.jump_if_zero(rsi, different)
    a.mov(rdi, string)
    a.cmp(rsi, rdi)
    with a.when(Cond.EQUAL):
        a.mov(eax, 1)
        a.return_to_caller()
    a.load_klass(rdi, rdi)
    a.cmp_klass(rdi, rsi)
    a.jcc(Cond.NOT_EQUAL, different)
    load_string_value(a, other)
    a.mov(rdi, rsi)
    a.mov(edx, ecx)
    load_string_value(a, string)
    a.jump_if(ecx, Cond.NOT_EQUAL, edx, different)
    _test_bytes_equal(a, (rsi, rdi), different)


def _test_bytes_equal(a: IntrinsicMasm, arrays: Sequence[Reg64 | Mem], different: Label) -> None:
    """Set eax to 1 if the two byte `arrays` are equal. Otherwise jump to `different`, which sets it to 0."""
    _load_byte_arrays(a, arrays)
    a.jump_if(r8, Cond.NOT_EQUAL, r9, different)
    a.mov(rcx, r8)
    _find_mismatch(a, different)
    a.mov(eax, 1)
    with a.out_of_line(different):
        a.zero(eax)


@intrinsic("compareToL")
def compare_to(a: IntrinsicMasm) -> None:
    """Compare two Latin-1 strings lexicographically."""
    different = Label("different")
    _load_byte_arrays(a, a.get_arguments(OBJECT, OBJECT))
    a.mov(rcx, r8)
    a.cmp(r8, r9)
    a.cmov(Cond.ABOVE, rcx, r9)
    _find_mismatch(a, different)
    with a.out_of_line(different):
        a.movzx(r8.r32, byte(rsi + rax))
        a.movzx(r9.r32, byte(rdi + rax))
    a.mov(eax, r8.r32)
    a.sub(eax, r9.r32)


@intrinsic("vectorizedMismatch")
def find_vectorized_mismatch(a: IntrinsicMasm) -> None:
    """Return the index at which two ranges of memory first differ, or -1."""
    left, left_offset, right, right_offset, length, log2_size = a.get_arguments(
        OBJECT, LONG, OBJECT, LONG, INT, INT
    )
    different = Label("different")
    for cursor, base, offset in ((rsi, left, left_offset), (rdi, right, right_offset)):
        a.mov(cursor, base)
        a.add(cursor, offset)
    a.mov(ecx, log2_size)
    a.mov(eax, length)
    a.shl(rax, rcx.sized(1))
    a.mov(rcx, rax)
    _find_mismatch(a, different)
    a.mov(eax, -1)
    with a.out_of_line(different):
        a.mov(ecx, log2_size)
        a.shr(rax, rcx.sized(1))
    a.check_unsafe_access()


def _scan_bytes(a: IntrinsicMasm, stop_at: Cond, value: Reg64 | int, matched: Label) -> None:
    """Search rcx bytes at rsi for the first whose comparison with `value` satisfies `stop_at`.

    Jump to `matched` with its index in rax, or fall through with the length in rax. rcx may be truncated.
    """
    end = Label("end")
    truncate_search(a, rcx)
    a.mov(rax, -1)
    loop = a.here()
    a.add(rax, 1)
    a.jump_if(rax, Cond.EQUAL, rcx, end)
    a.jump_if(byte(rsi + rax), ~stop_at, value if isinstance(value, int) else value.sized(1), loop)
    a.bind(end)
    count_steps(a, rax, limit=True)
    a.jump_if(rax, Cond.NOT_EQUAL, rcx, matched)


@intrinsic("indexOfCharL")
def find_char(a: IntrinsicMasm) -> None:
    """Return the index of the first occurrence of a byte in a range, or -1."""
    array, character, start, end = a.get_arguments(OBJECT, INT, INT, INT)
    matched = Label("matched")
    a.mov(ecx, end)
    a.sub(ecx, start)
    load_range(a, rsi, BYTE, array, start, rcx)
    a.mov(edx, character)
    _scan_bytes(a, Cond.EQUAL, rdx, matched)
    a.mov(eax, -1)
    with a.out_of_line(matched):
        a.add(eax, start)


@intrinsic("indexOfL")
def find_substring(a: IntrinsicMasm) -> None:
    """Return the index of the first occurrence of one byte sequence in another, or -1."""
    text, text_length, pattern, pattern_length, start = a.get_arguments(OBJECT, INT, OBJECT, INT, INT)
    no_match, partial_match = Label("no match"), Label("a partial match")
    compared_count = r12
    a.mov(ecx, pattern_length)
    a.jump_if_zero(ecx, a.slow_path)
    load_range(a, rdi, BYTE, pattern, 0, rcx)
    a.mov(r9.r32, text_length)
    a.sub(r9.r32, start)
    load_range(a, rsi, BYTE, text, start, r9)
    a.sub(r9, rcx)
    truncate_search(a, r9)
    a.zero(compared_count)
    a.add(r9, rsi)  # the last address at which the pattern fits
    a.mov(r8, rsi)
    a.movzx(r11.r32, byte(rdi).named("the pattern's first byte"))
    a.sub(rsi, 1)
    loop = a.here("next index")
    a.add(rsi, 1)
    a.jump_if(rsi, Cond.ABOVE, r9, no_match)
    a.jump_if(byte(rsi), Cond.NOT_EQUAL, r11.sized(1), loop)
    _find_mismatch(a, partial_match)
    with a.out_of_line(partial_match):
        a.lea(compared_count, compared_count + rax + 4)
        limit_steps(a, compared_count)
        a.jmp(loop)
    a.mov(rax, rsi)
    a.sub(rax, r8)
    a.add(eax, start)
    with a.out_of_line(no_match):
        a.mov(eax, -1)
    a.sub(rsi, r8)
    count_steps(a, rsi, limit=True)


@intrinsic_family({f"fill{kind.name.title()}s": kind for kind in (BOOLEAN, BYTE, CHAR, SHORT, INT, LONG)})
def fill_array(a: IntrinsicMasm, kind: Kind) -> None:
    """Set all the elements of an array."""
    array, value = a.get_arguments(OBJECT, kind)
    done = Label("done")
    a.mov(rsi, array)
    a.jump_if_zero(rsi, a.slow_path)
    a.load(rax, value)
    if kind is BOOLEAN:
        a.narrow(kind)
    a.mov(ecx, Array(rsi).length)
    count_steps(a, rcx, limit=True)
    loop = a.here()
    a.sub(ecx, 1)
    a.jcc(Cond.BELOW, done)
    a.mov(Array(rsi).element(kind, rcx), rax.sized(kind.size))
    a.jmp(loop)
    a.bind(done)


@intrinsic("countPositives")
def count_positives(a: IntrinsicMasm) -> None:
    """Count the ASCII bytes at the start of a range."""
    array, start, length = a.get_arguments(OBJECT, INT, INT)
    done = Label("done")
    a.mov(ecx, length)
    load_range(a, rsi, BYTE, array, start, rcx)
    _scan_bytes(a, Cond.LESS, 0, done)
    a.bind(done)


@intrinsic_family({"inflateStringC": (BYTE, CHAR), "compressStringC": (CHAR, BYTE)})
def convert_encoding(a: IntrinsicMasm, kinds: tuple[Kind, Kind]) -> None:
    """Copy Latin-1 bytes into chars, or chars into bytes while they fit, and return the number copied."""
    source_kind, target_kind = kinds
    source, source_start, target, target_start, length = a.get_arguments(OBJECT, INT, OBJECT, INT, INT)
    done = Label("done")
    a.mov(ecx, length)
    load_range(a, rsi, source_kind, source, source_start, rcx)
    load_range(a, rdi, target_kind, target, target_start, rcx)
    count_steps(a, rcx, limit=True)
    a.zero(eax)
    loop = a.here()
    a.jump_if(eax, Cond.EQUAL, ecx, done)
    a.movzx(edx, Mem(rsi, size=source_kind.size).element(rax))
    if source_kind is CHAR:
        a.jump_if(edx, Cond.ABOVE, Named(0xFF, "Latin-1"), done)
    a.mov(Mem(rdi, size=target_kind.size).element(rax), rdx.sized(target_kind.size))
    a.add(eax, 1)
    a.jmp(loop)
    a.bind(done)

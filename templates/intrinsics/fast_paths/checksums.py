"""CRC32, CRC32C and Adler32."""

from asm.assembler import phase
from asm.operands import Cond, Label, Mem, Named, byte, dword, qword
from asm.registers import al, dl, eax, ecx, edi, edx, r8, r8d, r9, r9d, rax, rcx, rdi, rdx, rsi
from templates.interp_masm import Masm
from templates.intrinsics.strings import load_range
from templates.intrinsics.table import IntrinsicMasm, fast_path_family
from templates.intrinsics.work import count_steps
from templates.kinds import BYTE, INT, LONG, OBJECT, Kind
from templates.layouts.fast_paths import CRC_TABLE_LENGTH, FAST_PATHS
from templates.linkage import Stub

_CRC32_POLYNOMIAL = Named(0xEDB8_8320, "the CRC-32 polynomial")
_CRC32C_POLYNOMIAL = Named(0x82F6_3B78, "the CRC-32C polynomial")
_ADLER_MODULUS = Named(65521, "the Adler-32 modulus")
_MAX_NATIVE_LENGTH = 4096  # for more bytes, zlib makes up for the call into Python
_TABLE_SIZE = 256 * 4


def update_crc(a: Masm) -> None:
    """Update the reflected CRC in eax with the rcx bytes at rsi, eight at a time.

    Takes the address of eight tables in r8, and in r9d the polynomial with which to fill them at their first use.
    Entry b of table n is the CRC of the byte b and n zero bytes. Clobbers rcx, rdx, rsi and rdi.
    """
    a.bind_entry(Stub.UPDATE_CRC)
    a.cmp(dword(r8).element(CRC_TABLE_LENGTH - 1), 0)
    with a.rarely(Cond.EQUAL, "first use"):
        fill_crc_tables(a)
    next_byte, done = Label("next byte"), Label("done")
    next_word = a.here("next word")
    a.jump_if(rcx, Cond.BELOW, 8, next_byte)
    a.mov(edx, eax)
    a.xor(rdx, qword(rsi))
    for index in range(8):
        a.movzx(edi, dl)
        (a.xor if index else a.mov)(eax, dword(r8 + (7 - index) * _TABLE_SIZE).element(rdi))
        a.shr(rdx, 8)
    a.add(rsi, 8)
    a.sub(rcx, 8)
    a.jmp(next_word)

    a.bind(next_byte)
    a.jump_if_zero(rcx, done)
    a.xor(al, byte(rsi))
    a.movzx(edi, al)
    a.shr(eax, 8)
    a.xor(eax, dword(r8).element(rdi))
    a.add(rsi, 1)
    a.sub(rcx, 1)
    a.jmp(next_byte)
    a.bind(done)
    a.ret()


@phase
def fill_crc_tables(a: Masm) -> None:
    """Fill the tables at r8 for the polynomial in r9d. Clobbers rdx and rdi."""
    a.zero(edi)
    next_entry = a.here("next entry")
    a.mov(edx, edi)
    a.cmp(edi, 256)
    with a.when(Cond.ABOVE_EQUAL):
        a.mov(edx, dword(r8 - _TABLE_SIZE).element(rdi))
    for _ in range(8):
        a.shr(edx, 1)
        with a.when(Cond.BELOW):  # the carry flag has the bit that was shifted out
            a.xor(edx, r9d)
    a.mov(dword(r8).element(rdi), edx)
    a.add(edi, 1)
    a.jump_if(edi, Cond.BELOW, CRC_TABLE_LENGTH, next_entry)


def _call_crc_stub(a: IntrinsicMasm, tables: Mem, polynomial: int) -> None:
    a.lea(r8, tables)
    a.mov(r9d, polynomial)
    a.call(a.entry(Stub.UPDATE_CRC))


def _load_bytes(a: IntrinsicMasm, source_kind: Kind, source: Mem, offset: Mem) -> None:
    """Point rsi at the rcx bytes from `offset` in `source`: a byte[] if `source_kind` is OBJECT, else an address."""
    if source_kind is OBJECT:
        load_range(a, rsi, BYTE, source, offset, rcx)
    else:
        a.movsx(rsi, offset)
        a.add(rsi, source)


def _load_native_arguments(a: IntrinsicMasm, source_kind: Kind) -> None:
    """Load a native's checksum into eax, and its rcx bytes at rsi. An INT as `source_kind` is a single byte."""
    if source_kind is INT:
        checksum, value = a.get_arguments(INT, INT)
        a.lea(rsi, value)
        a.mov(ecx, 1)
    else:
        checksum, source, offset, length = a.get_arguments(INT, source_kind, INT, INT)
        a.mov(ecx, length)
        a.jump_if(ecx, Cond.ABOVE, _MAX_NATIVE_LENGTH, a.slow_path)
        _load_bytes(a, source_kind, source, offset)
    a.mov(eax, checksum)


@fast_path_family({"updateCRC32": INT, "updateBytesCRC32": OBJECT, "updateByteBufferCRC32": LONG})
def update_crc32(a: IntrinsicMasm, source_kind: Kind) -> None:
    """Update a CRC-32 with a byte, or with a range of an array or of native memory."""
    _load_native_arguments(a, source_kind)
    a.not_(eax)
    _call_crc_stub(a, FAST_PATHS.crc32_tables, _CRC32_POLYNOMIAL)
    a.not_(eax)
    if source_kind is LONG:
        a.check_unsafe_access()


@fast_path_family({"updateBytesCRC32C": OBJECT, "updateDirectByteBufferCRC32C": LONG})
def update_crc32c(a: IntrinsicMasm, source_kind: Kind) -> None:
    """Update a CRC-32C with a range of an array or of native memory. The library inverts the bits."""
    checksum, source, offset, end = a.get_arguments(INT, source_kind, INT, INT)
    a.mov(ecx, end)
    a.sub(ecx, offset)
    _load_bytes(a, source_kind, source, offset)
    count_steps(a, rcx, limit=True)
    a.mov(eax, checksum)
    _call_crc_stub(a, FAST_PATHS.crc32c_tables, _CRC32C_POLYNOMIAL)
    if source_kind is LONG:
        a.check_unsafe_access()


@fast_path_family({"updateAdler32": INT, "updateBytesAdler32": OBJECT, "updateByteBufferAdler32": LONG})
def update_adler32(a: IntrinsicMasm, source_kind: Kind) -> None:
    """Update an Adler-32 with a byte, or with a range of an array or of native memory."""
    _load_native_arguments(a, source_kind)
    low_sum, high_sum, reduce = r8, r9, Label("reduce")
    a.movzx(r8d, rax.sized(2))
    a.shr(eax, 16)
    a.mov(r9d, eax)
    a.jump_if_zero(ecx, reduce)
    next_byte = a.here("next byte")
    a.movzx(eax, byte(rsi))
    a.add(low_sum, rax)
    a.add(high_sum, low_sum)
    a.add(rsi, 1)
    a.sub(ecx, 1)
    a.jcc(Cond.NOT_ZERO, next_byte)
    a.bind(reduce)
    a.mov(ecx, _ADLER_MODULUS)
    for total in (low_sum, high_sum):
        a.mov(rax, total)
        a.zero(edx)
        a.div(rcx)
        a.mov(total, rdx)
    a.shl(edx, 16)
    a.lea(eax, rdx + low_sum)
    if source_kind is LONG:
        a.check_unsafe_access()

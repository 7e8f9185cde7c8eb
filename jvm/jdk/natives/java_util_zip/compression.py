"""The natives of Inflater and Deflater. Their `address` field holds the id of a ZStream in `vm.resources`."""

from __future__ import annotations

import zlib
from ctypes import c_void_p

from jvm.jdk.native_registry import Natives
from jvm.jdk.natives.java_util_zip.z_stream import Span, Status, ZStream
from jvm.oops.handles import Handle
from jvm.oops.universe import check_native_range
from jvm.throwables import (
    IllegalArgumentException,
    InternalError,
    JavaError,
    OutOfMemoryError,
    get_throwable_type,
)
from jvm.vm import VM

INFLATER, DEFLATER = "java/util/zip/Inflater", "java/util/zip/Deflater"
inflaters, deflaters, zlib_streams = Natives(INFLATER), Natives(DEFLATER), Natives(INFLATER, DEFLATER)
inflaters.declare_no_ops("initIDs()V")

DataFormatException = get_throwable_type("java/util/zip/DataFormatException")


def _get_native_span(vm: VM, address: int, size: int) -> Span:
    check_native_range(vm.memory, address, size)
    # zlib rejects a null pointer even for 0 bytes.
    return Span(vm.memory.get_host_address(address) or 1, size)


def _get_array_span(vm: VM, array: Handle, offset: int, size: int) -> Span:
    if offset < 0 or not 0 <= size <= array.length - offset:  # zlib does no bounds check
        raise InternalError(f"{size} bytes at offset {offset} are outside an array of length {array.length}")
    return _get_native_span(vm, array.address + vm.header.byte_array_base + offset, size)


def _get_stream(vm: VM, stream_id: int) -> ZStream:
    return vm.resources.get(stream_id, ZStream)


def _create_error(stream: ZStream, status: int, usage_error_type: type[JavaError]) -> JavaError:
    """Return the Java exception for zlib's `status`. `usage_error_type` is used for invalid input or state."""
    if status == Status.MEM_ERROR:
        return OutOfMemoryError()
    return (usage_error_type if status in (Status.STREAM_ERROR, Status.DATA_ERROR) else InternalError)(
        stream.message
    )


def _open_stream(vm: VM, direction: str, *parameters: int) -> int:
    stream = ZStream()
    if status := stream.open(direction, *parameters):
        raise _create_error(stream, status, IllegalArgumentException)
    return vm.resources.add(stream)


def _get_window_bits(nowrap: bool) -> int:
    return -zlib.MAX_WBITS if nowrap else zlib.MAX_WBITS  # negative for no header and no checksum


@inflaters("init(Z)J")
def init_inflater(vm: VM, nowrap: bool) -> int:
    return _open_stream(vm, "inflate", _get_window_bits(nowrap))


@deflaters("init(IIZ)J")
def init_deflater(vm: VM, level: int, strategy: int, nowrap: bool) -> int:
    return _open_stream(
        vm, "deflate", level, zlib.DEFLATED, _get_window_bits(nowrap), zlib.DEF_MEM_LEVEL, strategy
    )


def _set_dictionary(stream: ZStream, dictionary: Span) -> None:
    if status := stream.call("SetDictionary", c_void_p(dictionary.address), dictionary.size):
        if stream.direction == "deflate":
            raise IllegalArgumentException("unknown error in checkSetDictionaryResult")
        raise _create_error(stream, status, IllegalArgumentException)


@zlib_streams("setDictionary(J[BII)V")
def set_dictionary(vm: VM, stream_id: int, array: Handle, offset: int, size: int) -> None:
    _set_dictionary(_get_stream(vm, stream_id), _get_array_span(vm, array, offset, size))


@zlib_streams("setDictionaryBuffer(JJI)V")
def set_dictionary_buffer(vm: VM, stream_id: int, address: int, size: int) -> None:
    _set_dictionary(_get_stream(vm, stream_id), _get_native_span(vm, address, size))


@zlib_streams("getAdler(J)I")
def get_adler(vm: VM, stream_id: int) -> int:
    return int(_get_stream(vm, stream_id).adler)


@zlib_streams("reset(J)V")
def reset(vm: VM, stream_id: int) -> None:
    _get_stream(vm, stream_id).call("Reset")


@zlib_streams("end(J)V")
def end(vm: VM, stream_id: int) -> None:
    vm.resources.release(stream_id, ZStream)


def _pack_result(read_count: int, written_count: int, *, is_finished: bool, needs_retry: bool) -> int:
    """Pack the result of inflating or deflating into the long that the library decodes.

    `needs_retry` means that an Inflater needs a dictionary, or that a Deflater must set its parameters again.
    """
    return read_count | written_count << 31 | is_finished << 62 | needs_retry << 63


def _inflate(vm: VM, inflater: Handle, stream_id: int, source: Span, target: Span) -> int:
    stream = _get_stream(vm, stream_id)
    status, read_count, written_count = stream.process(source, target, "", zlib.Z_SYNC_FLUSH)
    if status < 0 and status != Status.BUF_ERROR:
        inflater["inputConsumed"], inflater["outputConsumed"] = read_count, written_count
        raise _create_error(stream, status, DataFormatException)
    return _pack_result(
        read_count,
        written_count,
        is_finished=status == Status.STREAM_END,
        needs_retry=status == Status.NEED_DICT,
    )


def _deflate(vm: VM, stream_id: int, source: Span, target: Span, flush: int, parameters: int) -> int:
    """Compress `source` into `target`. If bit 0 of `parameters` is set, apply the level and strategy in it."""
    stream = _get_stream(vm, stream_id)
    if is_changing_parameters := bool(parameters & 1):
        level, strategy = parameters >> 3, parameters >> 1 & 3
        status, read_count, written_count = stream.process(source, target, "Params", level, strategy)
    else:
        status, read_count, written_count = stream.process(source, target, "", flush)
    if status < 0 and status != Status.BUF_ERROR:
        raise InternalError(stream.message)
    is_change_pending = is_changing_parameters and status == Status.BUF_ERROR
    return _pack_result(
        read_count, written_count, is_finished=status == Status.STREAM_END, needs_retry=is_change_pending
    )


# Input and output are each in an array or in a direct buffer, which makes four natives per direction.
# fmt: off


@inflaters("inflateBytesBytes(J[BII[BII)J")
def inflate_bytes_bytes(
    vm: VM, inflater: Handle, stream_id: int, source: Handle, source_offset: int, source_size: int,
    target: Handle, target_offset: int, target_size: int,
) -> int:
    source_span = _get_array_span(vm, source, source_offset, source_size)
    target_span = _get_array_span(vm, target, target_offset, target_size)
    return _inflate(vm, inflater, stream_id, source_span, target_span)


@inflaters("inflateBytesBuffer(J[BIIJI)J")
def inflate_bytes_buffer(
    vm: VM, inflater: Handle, stream_id: int, source: Handle, source_offset: int, source_size: int,
    target_address: int, target_size: int,
) -> int:
    source_span = _get_array_span(vm, source, source_offset, source_size)
    target_span = _get_native_span(vm, target_address, target_size)
    return _inflate(vm, inflater, stream_id, source_span, target_span)


@inflaters("inflateBufferBytes(JJI[BII)J")
def inflate_buffer_bytes(
    vm: VM, inflater: Handle, stream_id: int, source_address: int, source_size: int,
    target: Handle, target_offset: int, target_size: int,
) -> int:
    source_span = _get_native_span(vm, source_address, source_size)
    target_span = _get_array_span(vm, target, target_offset, target_size)
    return _inflate(vm, inflater, stream_id, source_span, target_span)


@inflaters("inflateBufferBuffer(JJIJI)J")
def inflate_buffer_buffer(
    vm: VM, inflater: Handle, stream_id: int, source_address: int, source_size: int,
    target_address: int, target_size: int,
) -> int:
    source_span = _get_native_span(vm, source_address, source_size)
    target_span = _get_native_span(vm, target_address, target_size)
    return _inflate(vm, inflater, stream_id, source_span, target_span)


@deflaters("deflateBytesBytes(J[BII[BIIII)J")
def deflate_bytes_bytes(
    vm: VM, _deflater: Handle, stream_id: int, source: Handle, source_offset: int, source_size: int,
    target: Handle, target_offset: int, target_size: int, flush: int, parameters: int,
) -> int:
    source_span = _get_array_span(vm, source, source_offset, source_size)
    target_span = _get_array_span(vm, target, target_offset, target_size)
    return _deflate(vm, stream_id, source_span, target_span, flush, parameters)


@deflaters("deflateBytesBuffer(J[BIIJIII)J")
def deflate_bytes_buffer(
    vm: VM, _deflater: Handle, stream_id: int, source: Handle, source_offset: int, source_size: int,
    target_address: int, target_size: int, flush: int, parameters: int,
) -> int:
    source_span = _get_array_span(vm, source, source_offset, source_size)
    target_span = _get_native_span(vm, target_address, target_size)
    return _deflate(vm, stream_id, source_span, target_span, flush, parameters)


@deflaters("deflateBufferBytes(JJI[BIIII)J")
def deflate_buffer_bytes(
    vm: VM, _deflater: Handle, stream_id: int, source_address: int, source_size: int,
    target: Handle, target_offset: int, target_size: int, flush: int, parameters: int,
) -> int:
    source_span = _get_native_span(vm, source_address, source_size)
    target_span = _get_array_span(vm, target, target_offset, target_size)
    return _deflate(vm, stream_id, source_span, target_span, flush, parameters)


@deflaters("deflateBufferBuffer(JJIJIII)J")
def deflate_buffer_buffer(
    vm: VM, _deflater: Handle, stream_id: int, source_address: int, source_size: int,
    target_address: int, target_size: int, flush: int, parameters: int,
) -> int:
    source_span = _get_native_span(vm, source_address, source_size)
    target_span = _get_native_span(vm, target_address, target_size)
    return _deflate(vm, stream_id, source_span, target_span, flush, parameters)

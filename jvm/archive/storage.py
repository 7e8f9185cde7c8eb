"""The archive's file: its name, its key, and how it is written and checked."""

from __future__ import annotations

import marshal
import struct
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any, BinaryIO, NamedTuple

from asm.memory import PAGE_SIZE, Memory, align_up
from jvm.host.cache import SOURCE_ROOT, CacheFile, get_file_stamp, get_owner_id, list_source_stamps
from jvm.host.jdk.locate import Jdk
from jvm.options import VmOptions, select_strategies
from templates.interpreter import GeneratorOptions, Interpreter

_HEADER = struct.Struct("<8sIII")  # magic, key, checksum of the remainder, offset of the sections
_MAGIC = b"HOTPLATE"
_CHUNK_SIZE = 256 << 10
_MAX_AGE = 30 * 24 * 3600  # seconds


class Section(NamedTuple):
    """Whole pages of guest memory."""

    address: int
    size: int


class ArchiveContents(NamedTuple):
    """An archive whose sections are mapped into guest memory."""

    tables: dict[str, Any]  # what `jvm.jdk.archive_builder` has recorded about them
    module: str  # the module whose classes it holds besides the common ones

    def install_interpreter(self, options: GeneratorOptions, memory: Memory) -> Interpreter:
        """Write the archived code into `memory`, and return its Interpreter."""
        code, *fields = self.tables["interpreter"]
        interpreter = Interpreter(options, *fields)
        memory.write(interpreter.end - len(code), code)
        return interpreter


def map_archive(jdk: Jdk, options: VmOptions, main_module: str, memory: Memory) -> ArchiveContents | None:
    """Map the archive of `main_module`, or else the common one, into `memory`. Return None if neither is valid."""
    for module in dict.fromkeys((main_module, "")):
        if index := ArchiveFile(jdk, options, module).map(memory):
            return ArchiveContents(index, module)
    return None


class ArchiveFile(CacheFile):
    """One file for each user, JDK, main module, installation and set of flags. A rebuild replaces a stale file."""

    def __init__(self, jdk: Jdk, options: VmOptions, module: str = "") -> None:
        self.module = module  # the module whose classes it holds besides the common ones
        flags = options.rewrite_bytecodes, options.rewrite_frequent_pairs, select_strategies(options)
        self._jdk = jdk
        self._identity = get_owner_id(), jdk.home, module, SOURCE_ROOT, flags, sys.version
        super().__init__(f"jdk-{jdk.version}-{_compute_checksum(self._identity):08x}.archive")

    @cached_property
    def _key(self) -> int:
        sources = list_source_stamps()
        return _compute_checksum((self._identity, *get_file_stamp(self._jdk.modules), PAGE_SIZE, sources))

    def write(self, index: dict[str, Any], sections: list[Section], memory: Memory) -> None:
        """Replace the file with one that holds `index` and the `sections` of `memory`."""
        encoded_index = marshal.dumps((index, list(map(tuple, sections))))
        body = encoded_index.ljust(
            align_up(_HEADER.size + len(encoded_index), PAGE_SIZE) - _HEADER.size, b"\0"
        )
        start = _HEADER.size + len(body)
        body += b"".join(memory.read(*section) for section in sections)
        self.replace_contents(_HEADER.pack(_MAGIC, self._key, zlib.crc32(body, start), start) + body)

    def remove_expired_archives(self) -> None:
        """Delete old archives, since their JDK or installation may be gone. One that is still needed is rebuilt."""
        self.remove_old_files(r"jdk-.*\.archive", _MAX_AGE)

    @contextmanager
    def _open_validated(self) -> Iterator[tuple[BinaryIO, int]]:
        """Yield the file and the offset of its sections. Raise OSError or ValueError unless the file is valid."""
        expected = _MAGIC, self._key  # even without a file, so that a builder's key predates its work
        with self.open_for_reading() as file:
            magic, key, checksum, start = _HEADER.unpack(file.read(_HEADER.size).ljust(_HEADER.size))
            if (magic, key) != expected or checksum != _checksum_remainder(file, start):
                raise ValueError("stale or damaged")
            yield file, start

    def is_valid(self) -> bool:
        with suppress(OSError, ValueError), self._open_validated():
            return True
        return False

    def map(self, memory: Memory) -> dict[str, Any] | None:
        """Map the sections over `memory` and return the index, or return None if the file is not valid."""
        with suppress(OSError, ValueError), self._open_validated() as (file, offset):
            file.seek(_HEADER.size)
            index, sections = marshal.loads(file.read(offset - _HEADER.size))
            for address, size in sections:
                memory.map_file(address, size, file.fileno(), offset)
                offset += size
            return dict(index)
        return None


def _checksum_remainder(file: BinaryIO, checksum: int) -> int:
    """Continue `checksum` over the remainder of `file`. Read in chunks, it adds little to a small run's memory."""
    while chunk := file.read(_CHUNK_SIZE):
        checksum = zlib.crc32(chunk, checksum)
    return checksum


def _compute_checksum(value: object) -> int:
    return zlib.crc32(ascii(value).encode())

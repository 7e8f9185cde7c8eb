"""The application cache: the memos of the class files that a program has defined, kept for its next run.

A memo is keyed by the digest of its class file, so it applies to those bytes from any path and in any loader.
The program's name only selects the file in which to look.
"""

from __future__ import annotations

import marshal
import struct
import sys
import zlib
from contextlib import suppress
from functools import cached_property
lazy from hashlib import sha256

from asm.memory import K, M
from jvm.host.cache import (
    APPLICATION_FILES,
    SOURCE_ROOT,
    CacheFile,
    get_file_stamp,
    get_owner_id,
    list_source_stamps,
)
from jvm.options import VmOptions, select_strategies
lazy from jvm.classfile.memo import ClassMemo
lazy from jvm.host.jdk.locate import Jdk

MIN_CLASS_BYTES = 16 * K  # a run's first class files are processed faster than the file is opened
MAX_CLASS_BYTES, MAX_CLASS_COUNT = 64 * M, 20_000  # of one run; the memos outlive unloaded classes
MAX_FILE_SIZE = 32 * M
MAX_TOTAL_SIZE, MAX_FILE_COUNT = 256 * M, 400  # of one user, lock files included
MAX_FILE_AGE = 30 * 24 * 3600  # seconds since the last use
MAX_UNUSED_WRITES = 16  # a memo is evicted when this many writers in a row have not used it

_HEADER = struct.Struct("<8s32sI")  # magic, key, checksum of the remainder
_MAGIC = b"HOTPLAPP"
_ENTRY_OVERHEAD = 64  # bytes that an entry adds to its encoded memo, at most

# By digest: the number of writers in a row that have not used the memo, and the encoded memo.
type Entries = dict[bytes, tuple[int, bytes]]


class ApplicationFile(CacheFile):
    """One file for each user, JDK, installation, set of flags and program."""

    def __init__(self, jdk: Jdk, options: VmOptions, program_name: str) -> None:
        flags = options.rewrite_bytecodes, options.rewrite_frequent_pairs, select_strategies(options)
        self._jdk = jdk
        self._identity = get_owner_id(), jdk.home, SOURCE_ROOT, flags, sys.version
        name = _compute_digest((self._identity, program_name)).hex()[:16]
        super().__init__(f"application-{name}.classes")

    @cached_property
    def _key(self) -> bytes:
        return _compute_digest((self._identity, get_file_stamp(self._jdk.modules), list_source_stamps()))

    def read_entries(self) -> Entries:
        """Return the file's entries, or none if it is missing, stale, damaged or not private."""
        with suppress(OSError):
            expected = _MAGIC, self._key  # even without a file, so that a writer's key predates its work
            data = self.read_contents(MAX_FILE_SIZE)
            magic, key, checksum = _HEADER.unpack(data[: _HEADER.size].ljust(_HEADER.size))
            body = memoryview(data)[_HEADER.size :]
            if (magic, key) == expected and body and checksum == zlib.crc32(body):
                return dict(marshal.loads(body))
        return {}

    def update_entries(self, used_memos: dict[bytes, bytes]) -> None:
        """Merge `used_memos` (encoded, by digest) into the file, and evict old entries and files.

        Raise OSError if the directory is not writable, or another process is writing this file.
        """
        with self.hold_lock(wait=False):
            candidates = {digest: (0, memo) for digest, memo in used_memos.items()}
            for digest, (unused_count, memo) in self.read_entries().items():
                if unused_count + 1 < MAX_UNUSED_WRITES:
                    candidates.setdefault(digest, (unused_count + 1, memo))
            entries, size = {}, _HEADER.size + _ENTRY_OVERHEAD
            for digest, entry in candidates.items():  # the most recently used come first
                if (size := size + len(entry[1]) + _ENTRY_OVERHEAD) > MAX_FILE_SIZE:
                    break
                entries[digest] = entry
            body = marshal.dumps(entries)
            self.replace_contents(_HEADER.pack(_MAGIC, self._key, zlib.crc32(body)) + body)
            self.remove_old_files(APPLICATION_FILES, MAX_FILE_AGE, MAX_TOTAL_SIZE, MAX_FILE_COUNT)


class ApplicationCache:
    """The memos of one run of the program `program_name`, with the JDK `jdk` and `options`."""

    def __init__(self, jdk: Jdk, options: VmOptions, program_name: str) -> None:
        self._file_arguments = jdk, options, program_name
        self._memos: dict[bytes, ClassMemo] = {}  # by digest
        self._class_bytes = 0

    @cached_property
    def _file(self) -> ApplicationFile:
        return ApplicationFile(*self._file_arguments)

    @cached_property
    def _stored_entries(self) -> Entries:
        return self._file.read_entries()

    def find_memo(self, data: bytes, is_library: bool, is_trusted: bool) -> ClassMemo | None:
        """Return the memo of the class file `data`, which is empty if that is new, or None if it gets no memo.

        `is_library` and `is_trusted` change how a class is checked and rewritten, so they are part of the key.
        """
        self._class_bytes += len(data)
        if not MIN_CLASS_BYTES < self._class_bytes <= MAX_CLASS_BYTES or len(self._memos) >= MAX_CLASS_COUNT:
            return None
        digest = sha256(data).digest() + bytes((is_library, is_trusted))
        if digest not in self._memos:
            entry = self._stored_entries.get(digest)
            self._memos[digest] = ClassMemo(entry[1] if entry else None)
        return self._memos[digest]

    def save(self) -> None:
        """Write the memos if this run has added to them. A failure is ignored, since the cache is optional."""
        with suppress(OSError, MemoryError):
            if any(memo.is_modified for memo in self._memos.values()):
                self._file.update_entries(
                    {
                        digest: memo.encode() if memo.is_modified else self._stored_entries[digest][1]
                        for digest, memo in self._memos.items()
                        if memo.results
                    }
                )
            elif self._memos:
                self._file.mark_used()


def _compute_digest(value: object) -> bytes:
    return sha256(ascii(value).encode()).digest()

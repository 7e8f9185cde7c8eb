"""The log of the host's results. It is a temporary file, which all of the debuggee's processes share.

Calls are numbered. A call that returns what the previous call of the same operation returned has no entry, so polling
a clock or a flag adds almost nothing. The file is a sequence of blocks, each a pickled list of entries.
"""

from __future__ import annotations

import os
import pickle
import struct
import sys
import tempfile
from typing import Any, NamedTuple

from jvm.errors import VmFault

_BLOCK_HEADER = struct.Struct("Q")  # the size of the pickled list
_MAX_BLOCK_SIZE = 1 << 18  # as estimated before pickling
_ENTRY_SIZE = 32

type _Entry = tuple[int, str, Any]  # the call's number, its operation, and its outcome


class LogEnd(NamedTuple):
    call_count: int
    size: int  # of the file


class ReplayDivergedError(VmFault):
    """A replay has not done what the recorded run did."""

    def __init__(self, detail: str) -> None:
        super().__init__(f"the replay differs from the recorded run: {detail}")


class HostLog:
    """A cursor in the log. It replays while `call_count` is below `end.call_count`, and appends from there on."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self.call_count = 0  # the calls that this process has made or replayed
        self.recorded_call_count = 0  # as of the last flush
        self.next_entry_number = sys.maxsize  # of the call that `take_entry` is for
        self._size = 0
        self._block_offset = self._next_block_offset = 0
        self._unread: list[_Entry] = []  # the rest of the block at `_block_offset`, last first
        self._unwritten: list[_Entry] = []
        self._unwritten_size = 0

    def append(self, operation: str, outcome: object, data_size: int = 0) -> None:
        """Add the `outcome` of the current call of `operation`, which includes `data_size` bytes of data."""
        self._unwritten.append((self.call_count, operation, outcome))
        self._unwritten_size += _ENTRY_SIZE + data_size
        if self._unwritten_size > _MAX_BLOCK_SIZE:
            self.flush()

    def flush(self) -> LogEnd:
        """Write the new entries to the file, and return the end of the log."""
        if self._unwritten:
            data = pickle.dumps(self._unwritten)
            block = memoryview(_BLOCK_HEADER.pack(len(data)) + data)
            try:
                while block:
                    written_count = os.pwrite(self._file.fileno(), block, self._size)
                    block, self._size = block[written_count:], self._size + written_count
            except OSError as error:
                directory = tempfile.gettempdir()
                raise VmFault(f"cannot write the history to {directory}: {error.strerror}") from None
            self._block_offset = self._next_block_offset = self._size
            self._unwritten, self._unwritten_size = [], 0
        self.recorded_call_count = max(self.recorded_call_count, self.call_count)
        return LogEnd(self.recorded_call_count, self._size)

    def reload(self, end: LogEnd) -> None:
        """Prepare to replay up to `end`. Another process may have rewritten the log beyond the cursor."""
        self.recorded_call_count, self._size = end
        self._unread, self._next_block_offset = [], self._block_offset
        self._find_next_entry()

    def take_entry(self, operation: str) -> Any:
        """Return the outcome of the call `next_entry_number`, which must be one of `operation`."""
        _, recorded_operation, outcome = self._unread.pop()
        if operation != recorded_operation:
            raise ReplayDivergedError(f"it calls {operation}, not {recorded_operation}")
        self._find_next_entry()
        return outcome

    def _find_next_entry(self) -> None:
        while not self._unread and self._next_block_offset < self._size:
            self._block_offset = self._next_block_offset
            entries, self._next_block_offset = self._read_block(self._block_offset)
            self._unread = [entry for entry in reversed(entries) if entry[0] > self.call_count]
        self.next_entry_number = self._unread[-1][0] if self._unread else sys.maxsize

    def _read_block(self, offset: int) -> tuple[list[_Entry], int]:
        """Return the entries of the block at `offset`, and the offset of the next block."""
        fd, start = self._file.fileno(), offset + _BLOCK_HEADER.size
        (size,) = _BLOCK_HEADER.unpack(os.pread(fd, _BLOCK_HEADER.size, offset))
        return pickle.loads(os.pread(fd, size, start)), start + size

    def truncate(self) -> None:
        """Remove the calls after the current one."""
        if self._unread:
            entries, _ = self._read_block(self._block_offset)
            self._unwritten = [entry for entry in entries if entry[0] <= self.call_count]
            self._size = self._next_block_offset = self._block_offset
            self._file.truncate(self._size)
        self._unread, self.next_entry_number = [], sys.maxsize
        self.recorded_call_count = self.call_count
        self.flush()

    def clear(self) -> None:
        """Remove all entries. The cursor must be at the end."""
        self._unwritten, self._unwritten_size = [], 0
        self._size = self._block_offset = self._next_block_offset = 0
        self._file.truncate(0)

    def close(self) -> None:
        self._file.close()

"""Messages between the debugger's processes, which can carry descriptors."""

from __future__ import annotations

import pickle
import select
import socket
import struct
from collections.abc import Sequence
from typing import Any

_HEADER = struct.Struct("Q")  # the size of the pickled message
_MAX_FD_COUNT = 250  # the kernel's limit for one message is 253
_RECEIVE_SIZE = 1 << 16


class Channel:
    """One end of a socket pair. The ends take turns, so at most one message is in transit."""

    def __init__(self, fd: int) -> None:
        self._socket = socket.socket(fileno=fd)
        self._socket.set_inheritable(False)

    @staticmethod
    def create_pair() -> tuple[Channel, Channel]:
        first, second = socket.socketpair()
        return Channel(first.detach()), Channel(second.detach())

    def fileno(self) -> int:
        return self._socket.fileno()

    def send(self, message: object, fds: Sequence[int] = ()) -> None:
        """Send `message` and duplicates of `fds`. Raise ConnectionError if the other end is closed."""
        data = pickle.dumps(message)
        data = _HEADER.pack(len(data)) + data
        sent_count = socket.send_fds(self._socket, [data], fds) if fds else 0
        if sent_count < len(data):
            self._socket.sendall(memoryview(data)[sent_count:])

    def receive(self) -> Any:
        """Return the next message, which has no descriptors. Raise ConnectionError if the other end is closed."""
        return self._read_message(self._socket.recv(_RECEIVE_SIZE))

    def receive_with_fds(self) -> tuple[Any, list[int]]:
        """Like `receive`, and also return the message's descriptors, which the caller must close."""
        start, fds, _, _ = socket.recv_fds(self._socket, _RECEIVE_SIZE, _MAX_FD_COUNT)
        return self._read_message(start), fds

    def _read_message(self, start: bytes) -> Any:
        data = bytearray(start)
        while len(data) < _HEADER.size or len(data) < _HEADER.size + _HEADER.unpack_from(data)[0]:
            if not (chunk := self._socket.recv(16 * _RECEIVE_SIZE)):
                raise ConnectionResetError("the other end of the channel is closed")
            data += chunk
        return pickle.loads(memoryview(data)[_HEADER.size :])

    def is_readable(self, timeout: float | None = 0) -> bool:
        """Return whether a message has arrived or the other end is closed, within `timeout` seconds."""
        poll = select.poll()
        poll.register(self._socket, select.POLLIN)
        return bool(poll.poll(None if timeout is None else 1000 * timeout))

    def close(self) -> None:
        self._socket.close()

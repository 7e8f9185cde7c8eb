"""A reader for the JDK's `lib/modules`, which holds every class of the library, indexed by a perfect hash table."""

from __future__ import annotations

import mmap
import struct
from pathlib import Path

from jvm.errors import LaunchError

_MAGIC, _VERSION = 0xCAFEDADA, 0x0001_0000
_HEADER = struct.Struct("<7I")
_HASH_MULTIPLIER = 0x0100_0193

# The attributes of a location.
_END, _MODULE, _PARENT, _BASE, _EXTENSION, _OFFSET, _COMPRESSED_SIZE, _SIZE = range(8)


class UnusableImage(LaunchError):
    """A module image that is unreadable, damaged or compressed."""

    def __init__(self, path: Path, problem: str) -> None:
        super().__init__(f"{path} {problem}; reinstall that JDK, or name another with --jdk")
        self.reason = f"its lib/modules {problem}"


class ModuleImage:
    """The memory-mapped module image at `path`. Its methods raise UnusableImage if it is damaged."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            with path.open("rb") as file:
                self._data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            magic, version, _, _, self._entry_count, locations_size, strings_size = _HEADER.unpack_from(
                self._data
            )
        except (OSError, ValueError, struct.error) as error:
            raise self.create_error(f"cannot be read ({error})") from None
        self._offsets_start = _HEADER.size + 4 * self._entry_count
        self._locations_start = self._offsets_start + 4 * self._entry_count
        self._strings_start = self._locations_start + locations_size
        self._contents_start = self._strings_start + strings_size
        if (
            (magic, version) != (_MAGIC, _VERSION)
            or not self._entry_count
            or self._contents_start > len(self._data)
        ):
            raise self.create_error("is not a module image, or is damaged")

    def create_error(self, problem: str) -> UnusableImage:
        """Return an UnusableImage for this image. `problem` continues a sentence whose subject is the file."""
        return UnusableImage(self.path, problem)

    def read(self, name: str) -> bytes | None:
        """Return the contents of the entry `name`, such as `/java.base/java/lang/Object.class`, or None."""
        key = name.encode(errors="replace")
        try:
            location = self._find_location(key)
        except IndexError, struct.error:
            raise self.create_error("is damaged") from None
        if location is None:
            return None
        if location[_COMPRESSED_SIZE]:
            raise self.create_error("is compressed, which Hotplate cannot read")
        start = self._contents_start + location[_OFFSET]
        if start + location[_SIZE] > len(self._data):
            raise self.create_error("is truncated")
        return self._data[start : start + location[_SIZE]]

    def find_modules(self, package: str) -> list[str]:
        """Return the modules that have `package`, such as `java/sql`, or a subpackage of it."""
        entries = self.read(f"/packages/{package.replace('/', '.')}") or b""
        return [
            self._read_string(offset).decode() for _is_empty, offset in struct.iter_unpack("<II", entries)
        ]

    def _find_location(self, key: bytes) -> list[int] | None:
        """Return the attributes of the entry named `key`, or None if there is none."""
        (redirect,) = struct.unpack_from(
            "<i", self._data, _HEADER.size + 4 * self._compute_hash(key, _HASH_MULTIPLIER)
        )
        if not redirect:
            return None
        index = -1 - redirect if redirect < 0 else self._compute_hash(key, redirect)
        location = self._read_location(index)
        return location if self._read_name(location) == key else None

    def list_names(self) -> list[str]:
        """Return the names of all entries."""
        return [self._read_name(self._read_location(index)).decode() for index in range(self._entry_count)]

    def _read_name(self, location: list[int]) -> bytes:
        module, parent, base, extension = map(self._read_string, location[_MODULE:_OFFSET])
        return b"/" + module + b"/" + (parent and parent + b"/") + base + (extension and b"." + extension)

    def _compute_hash(self, key: bytes, seed: int) -> int:
        for byte in key:
            seed = (seed * _HASH_MULTIPLIER ^ byte) & 0x7FFF_FFFF
        return int(seed % self._entry_count)

    def _read_location(self, index: int) -> list[int]:
        data, attributes = self._data, [0] * 8
        position = self._locations_start + struct.unpack_from("<I", data, self._offsets_start + 4 * index)[0]
        while kind := data[position] >> 3:
            end = position + 2 + (data[position] & 7)
            attributes[kind], position = int.from_bytes(data[position + 1 : end], "big"), end
        return attributes

    def _read_string(self, offset: int) -> bytes:
        start = self._strings_start + offset
        return self._data[start : self._data.find(b"\0", start)]

    def close(self) -> None:
        self._data.close()

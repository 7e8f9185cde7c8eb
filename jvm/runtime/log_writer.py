"""One output of -Xlog: its decorations, and the rotation of its files."""

from __future__ import annotations

from contextlib import suppress

from jvm.errors import LaunchError
from jvm.host.attributes import S_IFLNK, S_IFREG, FileStatus
from jvm.host.flags import O_APPEND, O_CREAT, O_TRUNC, O_WRONLY
from jvm.options import LogLevel, LogOutput
from jvm.runtime.output import write_text
lazy from jvm.host.interface import Host

_STREAMS = {"stdout": 1, "stderr": 2}
_NANOS_PER_MILLI, _NANOS_PER_SECOND = 10**6, 10**9


class LogWriter:
    def __init__(self, host: Host, start_time: float, name: str, output: LogOutput) -> None:
        """Open the output `name`, which is stdout, stderr or file=PATH, with the settings `output`."""
        self._host, self._start_time = host, start_time
        self.levels = dict(output.levels)
        self._widths = dict.fromkeys(output.decorators, 0)  # a column is as wide as its widest value so far
        self._stream = _STREAMS.get(name)
        self._file = None if self._stream else _LogFile(host, name.removeprefix("file="), output)

    def accepts(self, tag_set: str, level: LogLevel) -> bool:
        """Return whether this output receives messages of `tag_set` at `level`."""
        return level >= self.levels.get(tag_set, LogLevel.WARNING)

    def write(self, tag_set: str, message: str, level: LogLevel, elapsed: float) -> None:
        """Write `message` as one decorated line, for an event that occurred `elapsed` seconds ago."""
        prefix = ""
        for decorator, width in self._widths.items():
            text = self._format_decoration(decorator, tag_set, level, int(elapsed * _NANOS_PER_SECOND))
            self._widths[decorator] = max(width, len(text))
            prefix += f"[{text:{width}}]" if width else f"[{text}]"
        line = f"{prefix} {message}\n" if prefix else f"{message}\n"
        if self._file:
            self._file.write(line.encode(errors="replace"))
        elif self._stream:
            write_text(self._host, self._stream, line)

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _format_decoration(self, decorator: str, tag_set: str, level: LogLevel, elapsed_ns: int) -> str:
        clock, system = self._host.clock, self._host.system
        monotonic_ns = clock.get_monotonic_ns() - elapsed_ns
        uptime_ns = monotonic_ns - int(self._start_time * _NANOS_PER_SECOND)
        epoch_ms = (clock.get_epoch_ns() - elapsed_ns) // _NANOS_PER_MILLI
        match decorator:
            case "time" | "utctime":
                pattern = f"%Y-%m-%dT%H:%M:%S.{epoch_ms % 1000:03}%z"
                return clock.format_time(pattern, epoch_ms // 1000, utc=decorator == "utctime")
            case "uptime":
                return f"{uptime_ns / _NANOS_PER_SECOND:.3f}s"
            case "timemillis":
                return f"{epoch_ms}ms"
            case "uptimemillis":
                return f"{uptime_ns // _NANOS_PER_MILLI}ms"
            case "timenanos":
                return f"{monotonic_ns}ns"
            case "uptimenanos":
                return f"{uptime_ns}ns"
            case "hostname":
                return system.get_host_name()
            case "pid":
                return str(system.get_process_id())
            case "tid":
                return str(system.get_thread_id())
            case "level":
                return level.name.lower()
            case _:
                return tag_set


class _LogFile:
    """A log file. When it reaches the output's `file_size`, it is renamed to PATH.0, PATH.1 and so on, in a cycle."""

    def __init__(self, host: Host, pattern: str, output: LogOutput) -> None:
        self._host = host
        values = {
            "%p": str(host.system.get_process_id()),
            "%t": host.clock.format_time("%Y-%m-%d_%H-%M-%S"),
            "%hn": host.system.get_host_name(),
        }
        for placeholder, value in values.items():
            pattern = pattern.replace(placeholder, value, 1)
        self._path = path = host.environment.encode_system_text(pattern)
        self._max_size, self._size = output.file_size, 0
        digit_count = len(str(output.file_count - 1))
        self._archives = [b"%s.%0*d" % (path, digit_count, index) for index in range(output.file_count)]
        try:
            exists = self._find_status(path) is not None
            if exists and host.attributes.get_status(path, follow_links=False).file_type != S_IFREG:
                self._archives = []  # a device, pipe or link, such as /dev/stdout, is never renamed
            elif self._archives and exists:
                self._rotate_file()
            self._open_file()
        except OSError as error:
            raise LaunchError(f"cannot open the log file '{pattern}': {error.strerror}") from None

    def _find_status(self, path: bytes, *, follow_links: bool = True) -> FileStatus | None:
        with suppress(OSError):
            return self._host.attributes.get_status(path, follow_links=follow_links)
        return None

    def _open_file(self) -> None:
        status = self._find_status(self._path, follow_links=False)
        flags = O_WRONLY | O_CREAT | O_APPEND | (0 if status and status.file_type == S_IFLNK else O_TRUNC)
        self._fd, self._size = self._host.files.open(self._path, flags), 0

    def _rotate_file(self) -> None:
        """Rename the file to the first unused archive name, or else over the oldest archive."""
        target = min(
            self._archives,
            key=lambda path: status.modification_time_ns if (status := self._find_status(path)) else 0,
        )
        self._host.files.rename(self._path, target)

    def write(self, data: bytes) -> None:
        with suppress(OSError):  # a full disk does not stop the program
            self._size += self._host.descriptors.write(self._fd, (data,))
            if self._archives and 0 < self._max_size <= self._size:
                self._rotate_file()
                full_fd = self._fd
                self._open_file()
                self._host.descriptors.close(full_fd)

    def close(self) -> None:
        self._host.descriptors.close(self._fd)

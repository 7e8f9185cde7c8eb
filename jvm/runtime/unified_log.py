"""HotSpot's unified logging: a message has a tag set and a level, and goes to each output that selects it."""

from __future__ import annotations

from collections.abc import Callable

from jvm.options import LogLevel, LogOutput, VmOptions
lazy from jvm.host.interface import Host
lazy from jvm.runtime.log_writer import LogWriter


class UnifiedLog:
    """A tag set is written as in a log line: "gc,heap". `options.LOG_TAG_SETS` lists them."""

    def __init__(self, options: VmOptions, host: Host, start_time: float) -> None:
        self._host = host
        self._start_time = start_time
        self.configuration_listeners: list[Callable[[], None]] = []  # called by `set_verbose`
        self._writers = {
            name: LogWriter(host, start_time, name, output) for name, output in options.log_outputs.items()
        }

    def is_enabled(self, tag_set: str, level: LogLevel = LogLevel.INFO) -> bool:
        """Return whether any output receives messages of `tag_set` at `level`."""
        return any(writer.accepts(tag_set, level) for writer in self._writers.values())

    def write(
        self, tag_set: str, message: str, level: LogLevel = LogLevel.INFO, uptime: float | None = None
    ) -> None:
        """Log `message`. `uptime` is the time of its event in seconds since the VM started, if not now."""
        for writer in self._writers.values():
            if writer.accepts(tag_set, level):
                elapsed = (
                    0
                    if uptime is None
                    else self._host.clock.get_monotonic_seconds() - self._start_time - uptime
                )
                writer.write(tag_set, message, level, elapsed)

    def is_verbose(self, tag_set: str) -> bool:
        """Return whether stdout receives `tag_set`, as under -verbose."""
        return "stdout" in self._writers and self._writers["stdout"].accepts(tag_set, LogLevel.INFO)

    def set_verbose(self, *tag_sets: str, is_verbose: bool) -> None:
        """Switch `tag_sets` on or off for stdout, while the program runs."""
        if "stdout" not in self._writers:
            self._writers["stdout"] = LogWriter(self._host, self._start_time, "stdout", LogOutput())
        self._writers["stdout"].levels |= dict.fromkeys(
            tag_sets, LogLevel.INFO if is_verbose else LogLevel.OFF
        )
        for listener in self.configuration_listeners:
            listener()

    def close(self) -> None:
        for writer in self._writers.values():
            writer.close()

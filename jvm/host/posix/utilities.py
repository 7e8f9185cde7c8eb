"""The output of `ps` and `mount`. POSIX has no functions for the process table or the mount table."""

from __future__ import annotations

import calendar
import re
import subprocess
from typing import NamedTuple

from jvm.host.processes import ProcessStatus

_ENVIRONMENT = {"PATH": "/bin:/usr/bin:/sbin:/usr/sbin", "LC_ALL": "C", "TZ": "UTC0"}
_PS_COLUMNS = "pid", "ppid", "uid", "vsz", "time", "lstart"
_MONTHS = b"JanFebMarAprMayJunJulAugSepOctNovDec"
# `DEVICE on DIRECTORY type TYPE (OPTIONS)` on Linux, and `DEVICE on DIRECTORY (TYPE, OPTIONS)` on BSD.
_MOUNT_LINE = re.compile(rb"(.+?) on (/.*?) (?:type (\S+) \(|\(([^,()]+),? ?)([^()]*)\)(?: \[.*\])?")


class ProcessRow(NamedTuple):
    status: ProcessStatus
    user_id: int


def _run_utility(*command: str) -> tuple[int, bytes]:
    """Return the pid and the output of `command`."""
    null = subprocess.DEVNULL
    with subprocess.Popen(
        command, stdin=null, stdout=subprocess.PIPE, stderr=null, env=_ENVIRONMENT
    ) as child:
        return child.pid, child.communicate()[0]


def read_process_table(pid: int | None = None) -> list[ProcessRow]:
    """Return the row of `pid` if there is one, or by default every row."""
    selection = ("-A",) if pid is None else ("-p", str(pid))
    ps_pid, output = _run_utility("ps", *selection, *(f"-o{column}=" for column in _PS_COLUMNS))
    return [row for row in parse_process_table(output) if row.status.pid != ps_pid]


def read_command_text(pid: int) -> bytes:
    """Return the command and the arguments of `pid`, joined by spaces."""
    return _run_utility("ps", "-ww", "-p", str(pid), "-oargs=")[1].removesuffix(b"\n")


def parse_process_table(output: bytes) -> list[ProcessRow]:
    """Return the rows in the `output` of ps, whose start times are in UTC."""
    rows = []
    for line in output.splitlines():
        pid, parent_pid, user_id, size_kb, cpu_time, _, month, day, clock_time, year = line.split()
        midnight = calendar.timegm((int(year), _MONTHS.index(month) // 3 + 1, int(day), 0, 0, 0))
        start_time_ms = midnight * 1000 + _parse_duration_ms(clock_time)
        cpu_time_ns = _parse_duration_ms(cpu_time) * 10**6
        status = ProcessStatus(int(pid), int(parent_pid), start_time_ms, cpu_time_ns, int(size_kb) * 1024)
        rows.append(ProcessRow(status, int(user_id) & 0xFFFF_FFFF))
    return rows


def _parse_duration_ms(text: bytes) -> int:
    """Return the milliseconds in `text`, which is [[DAYS-]HOURS:]MINUTES:SECONDS[.FRACTION]."""
    parts = reversed(re.split(rb"[-:]", text))
    return round(
        1000 * sum(float(part) * unit for part, unit in zip(parts, (1, 60, 3600, 86400), strict=False))
    )


def read_mount_table() -> bytes:
    """Return the mounted file systems in the format of /proc/mounts."""
    return convert_mount_table(_run_utility("mount")[1])


def convert_mount_table(output: bytes) -> bytes:
    """Return the `output` of mount in the format of /proc/mounts."""
    lines = []
    for match in filter(None, map(_MOUNT_LINE.fullmatch, output.splitlines())):
        device, directory, linux_type, bsd_type, options = match.groups()
        if bsd_type:
            names = options.split(b", ") if options else []
            options = b",".join([b"ro" if b"read-only" in names else b"rw", *names])
        columns = device, directory, linux_type or bsd_type, options, b"0", b"0"
        lines.append(b" ".join(map(_escape_column, columns)) + b"\n")
    return b"".join(lines)


def _escape_column(column: bytes) -> bytes:
    return re.sub(rb"[\s\\]", lambda character: b"\\%03o" % ord(character[0]), column)

import pytest

from asm.memory import G, M
from jvm.cli.java_options import parse_command_line
from jvm.host.memory_limits import MemoryLimits, read_cgroup_limit

VERSION_1 = "cgroup cgroup rw,memory"
VERSION_2 = "cgroup2 cgroup2 rw,nsdelegate"


@pytest.mark.parametrize(
    ("file_system", "root", "membership", "files", "expected"),
    [
        (VERSION_2, "/", "0::/", {"memory.max": 100}, 100),
        (VERSION_2, "/", "0::/a/b", {"a/memory.max": 100, "a/b/memory.max": "max"}, 100),
        (VERSION_2, "/", "0::/a/b", {"a/memory.max": 100, "a/b/memory.max": 50, "c/memory.max": 1}, 50),
        (VERSION_2, "/", "0::/a", {"a/memory.max": "max"}, None),
        (VERSION_1, "/docker/x", "4:memory:/docker/x\n0::/", {"memory.limit_in_bytes": 100}, 100),
        (VERSION_1, "/docker/x", "4:cpu,memory:/other", {"memory.limit_in_bytes": 100}, 100),
        (VERSION_1, "/", "4:memory:/a:b", {"a:b/memory.limit_in_bytes": 100}, 100),
        (VERSION_1, "/", "4:memory:/", {"memory.limit_in_bytes": (1 << 63) - 4096}, None),
    ],
)
def test_the_lowest_cgroup_limit_applies(tmp_path, file_system, root, membership, files, expected):
    mount_point = tmp_path / "sys"
    (tmp_path / "cgroup").write_text(f"{membership}\n")
    (tmp_path / "mountinfo").write_text(f"40 36 0:36 {root} {mount_point} rw shared:4 - {file_system}\n")
    for name, value in files.items():
        (mount_point / name).parent.mkdir(parents=True, exist_ok=True)
        (mount_point / name).write_text(f"{value}\n")
    assert read_cgroup_limit(str(tmp_path)) == expected


def test_there_is_no_cgroup_limit_without_proc(tmp_path):
    assert read_cgroup_limit(str(tmp_path)) is None


@pytest.mark.parametrize(
    ("limits", "options", "expected"),
    [
        (MemoryLimits(), "", 4 * G),
        (MemoryLimits(container=64 * G), "", 4 * G),
        (MemoryLimits(container=1 * G), "", 256 * M),
        (MemoryLimits(container=1 * G), "-Xms512m", 512 * M),
        (MemoryLimits(container=1 * G), "-XX:MaxRAMPercentage=75", 768 * M),
        (MemoryLimits(address_space=2 * G, data=1 * G), "", 256 * M),
        (MemoryLimits(address_space=2 * G), "-XX:MaxRAM=16g", 512 * M),
        (MemoryLimits(address_space=2 * G), "-Xmx8g", 8 * G),
    ],
)
def test_the_maximum_heap_size_follows_the_limits(monkeypatch, limits, options, expected):
    monkeypatch.setattr("jvm.cli.ergonomics.read_memory_limits", lambda: limits)
    assert parse_command_line(options.split()).options.max_heap_size == expected

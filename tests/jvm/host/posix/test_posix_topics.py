"""The topics of the posix back end, called directly."""

import ctypes
import os
import subprocess
import sys
import time
from contextlib import closing

import pytest

from asm.memory import PAGE_SIZE
from asm.virtual_memory import map_free_pages, unmap_pages
from jvm.errors import LaunchError
from jvm.host import errno
from jvm.host.factory import create_host
from jvm.host.files import FileRange
from jvm.host.flags import O_CREAT, O_RDWR, POLLIN
from jvm.host.posix.utilities import convert_mount_table, parse_process_table

ADD, MODIFY, ONESHOT = 1, 3, 1 << 30
TRY_LOCK = "import fcntl, sys; fcntl.lockf(open(sys.argv[1], 'r+'), fcntl.LOCK_EX | fcntl.LOCK_NB)"
HOLD_LOCK = "import fcntl, sys; fcntl.lockf(file := open(sys.argv[1], 'w'), fcntl.LOCK_EX); print(flush=True); input()"


@pytest.fixture(params=["posix", "linux"] if sys.platform == "linux" else ["posix"])
def host(request, monkeypatch):
    """Each back end, so that the kernel's behavior confirms what is expected of the emulation."""
    monkeypatch.setenv("HOTPLATE_HOST", request.param)
    with closing(create_host()) as host:
        yield host


def test_unknown_back_end_is_an_error(monkeypatch):
    monkeypatch.setenv("HOTPLATE_HOST", "bsd")
    with pytest.raises(LaunchError, match=r"HOTPLATE_HOST is 'bsd', but .* posix"):
        create_host()


def test_poll_set_disarms_one_shot_members_and_starves_none(host):
    polling = host.polling
    set_fd, fds = polling.create_poll_set(), [polling.create_event_fd() for _ in range(3)]
    for fd, events in zip(fds, (POLLIN | ONESHOT, POLLIN, POLLIN), strict=True):
        polling.update_poll_set(set_fd, ADD, fd, events)
    assert not host.events.is_ready(set_fd, POLLIN)
    for fd in fds:
        polling.set_event_fd(fd)
    assert [polling.take_ready_members(set_fd, 1)[0][0] for _ in range(5)] == [*fds, *fds[1:]]
    for fd in fds[1:]:
        host.descriptors.close(fd)
    assert polling.take_ready_members(set_fd, 9) == ()
    with pytest.raises(FileExistsError):
        polling.update_poll_set(set_fd, ADD, fds[0], POLLIN)
    polling.update_poll_set(set_fd, MODIFY, fds[0], POLLIN)
    host.events.set_interest(set_fd, POLLIN)
    assert host.events.wait(60) == ((set_fd, POLLIN),)
    for fd in set_fd, fds[0]:
        host.descriptors.close(fd)


def test_waiting_for_a_lock_can_be_interrupted(host, tmp_path):
    command = sys.executable, "-c", HOLD_LOCK, tmp_path / "file"
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        with open(tmp_path / "file", "r+") as file:
            host.tasks.interrupt(task := host.files.start_lock(file.fileno(), FileRange(), shared=False))
            with pytest.raises(InterruptedError) as raised:
                host.tasks.take_result(task)
        holder.communicate(b"\n")
    assert raised.value.errno == errno.EINTR


def test_unmapping_a_file_keeps_its_lock(host, tmp_path):
    fd = host.files.open(bytes(tmp_path / "file"), O_RDWR | O_CREAT)
    host.descriptors.truncate(fd, PAGE_SIZE)
    host.files.lock(fd, FileRange(), shared=False)
    pages = memoryview((ctypes.c_char * PAGE_SIZE).from_address(address := map_free_pages(PAGE_SIZE)))
    host.mappings.map_file(pages, fd, 0, shared=True)
    host.mappings.release_file(pages)
    unmap_pages(address, PAGE_SIZE)
    outcome = subprocess.run([sys.executable, "-c", TRY_LOCK, tmp_path / "file"], capture_output=True)
    host.descriptors.close(fd)
    assert b"BlockingIOError" in outcome.stderr


def test_status_of_this_process(host):
    status = host.processes.get_status(os.getpid())
    assert (status.pid, status.parent_pid) == (os.getpid(), os.getppid())
    assert 0 < time.time() - status.start_time_ms / 1000 + 2 < 86400
    assert {each.pid: each.start_time_ms for each in host.processes.list_processes()}[
        os.getpid()
    ] == status.start_time_ms
    assert host.processes.get_user_id(os.getpid()) == os.geteuid()
    assert host.processes.get_status(2**22 + 1) is None


def test_birth_time_is_that_of_the_file_system(tmp_path):
    (path := tmp_path / "file").touch()
    os.utime(path, (time.time() + 1000,) * 2)
    command = ("stat", "-c", "%W") if sys.platform == "linux" else ("stat", "-f", "%B")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("HOTPLATE_HOST", raising=False)
        with closing(create_host()) as host:
            birth_time = host.attributes.get_birth_time(bytes(path)) or 0
    assert birth_time // 10**9 == int(subprocess.check_output([*command, path]))


@pytest.mark.parametrize(
    ("line", "cpu_seconds"),
    [
        (b"  412     1   501 410079568   61:02.50 Fri Jan  8 14:17:27 2027    ", 3662.5),  # macOS
        (b"412 1 501 410079568 1-01:01:02 Fri Jan  8 14:17:27 2027", 90062),  # procps
    ],
)
def test_process_table_formats(line, cpu_seconds):
    assert parse_process_table(line) == [
        ((412, 1, 1799417847000, cpu_seconds * 10**9, 410079568 * 1024), 501)
    ]


def test_mount_table_formats():
    output = (
        b"/dev/disk3s1s1 on / (apfs, sealed, local, read-only, journaled)\n"
        b"map auto_home on /System/Volumes/Data/home (autofs, automounted, nobrowse)\n"
        b"/dev/disk5s1 on /Volumes/My Disk (2) (exfat, local, mounted by ada)\n"
        b"/dev/vda1 on /mnt/a b type ext4 (rw,relatime)\n"
    )
    assert convert_mount_table(output).splitlines() == [
        rb"/dev/disk3s1s1 / apfs ro,sealed,local,read-only,journaled 0 0",
        rb"map\040auto_home /System/Volumes/Data/home autofs rw,automounted,nobrowse 0 0",
        rb"/dev/disk5s1 /Volumes/My\040Disk\040(2) exfat rw,local,mounted\040by\040ada 0 0",
        rb"/dev/vda1 /mnt/a\040b ext4 rw,relatime 0 0",
    ]

"""Accesses to a truncated mapped file. They are not compared with HotSpot, which crashes on some of them."""

import signal
import sys

import pytest

from tests.support import process
from tests.support.in_process import create_test_vm

PROGRAM = """
import java.io.RandomAccessFile;
import java.lang.foreign.*;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel.MapMode;
import java.util.zip.*;

public class Main {
    public static void main(String[] args) throws Exception {
        int size = 1 << 20;
        var file = new RandomAccessFile(args[0], "rw");
        MemorySegment segment = file.getChannel().map(MapMode.READ_WRITE, 0, size, Arena.global());
        ByteBuffer buffer = segment.asByteBuffer();
        Runnable[] accesses = {
            () -> ValueLayout.JAVA_INT.varHandle().compareAndSet(segment, size / 2L, 0, 1),
            () -> buffer.mismatch(ByteBuffer.allocate(size)),
            () -> new CRC32().update(buffer.duplicate()),
            () -> segment.fill((byte) 1),
            () -> { for (int i = 0; ; i++) buffer.get(i < 2_000_000 ? 0 : size - 1); }, // compiled by then
        };
        file.setLength(100);
        for (Runnable access : accesses) {
            try {
                access.run();
                System.out.println("passed");
            } catch (InternalError e) {
                System.out.println(e.getMessage());
            }
        }
        buffer.put(99, (byte) 42);
        file.seek(99);
        System.out.println(file.read());
    }
}
"""

FOREIGN_FAULT_SCRIPT = """
import mmap, sys
from jvm.options import VmOptions
from jvm.vm import VM

with open(sys.argv[1], "w+b") as file:
    file.truncate(4096)
    for cpu in "unicorn", sys.argv[2]:
        vm = VM(VmOptions(jdk=sys.argv[3], cpu=cpu))
        vm.mapped_files.map(file.fileno(), 0, 4096, shared=True)
    mapping = mmap.mmap(file.fileno(), 4096)
    file.truncate(0)
    mapping[0]
"""

CLOSE_OLDER_VM_SCRIPT = """
import sys
from jvm.options import VmOptions
from jvm.vm import VM

older, newer = (VM(VmOptions(jdk=sys.argv[3], cpu=cpu)) for cpu in (sys.argv[2], "unicorn"))
with open(sys.argv[1], "w+b") as file:
    file.truncate(4096)
    address = newer.mapped_files.map(file.fileno(), 0, 4096, shared=True)
    older.close()
    file.truncate(0)
    print(list(newer.memory.read(address, 2)), newer.globals.unsafe_access_error)
"""


@pytest.mark.parametrize("options", [(), ("-Xint",)], ids=["default", "-Xint"])
@pytest.mark.slow_when(cpu="unicorn", options=("-Xint",))
def test_every_kind_of_access_throws_internal_error(toolchain, cpu, tmp_path, options):
    classes = toolchain.compile_source(PROGRAM)
    outcome = toolchain.hotplate(cpu, *options, "-cp", classes, "Main", tmp_path / "file")
    expected = ["a fault occurred in an unsafe memory access operation"] * 5 + ["42"]
    assert outcome.stdout.splitlines() == expected, outcome.stderr


def test_sigbus_outside_guest_memory_terminates_the_process(jdk, cpu, tmp_path):
    outcome = process.run(sys.executable, "-c", FOREIGN_FAULT_SCRIPT, tmp_path / "file", cpu, jdk.home)
    assert outcome.exit_code == -signal.SIGBUS, outcome.stderr


def test_closing_one_vm_keeps_the_fault_handler_of_another(jdk, cpu, tmp_path):
    outcome = process.run(sys.executable, "-c", CLOSE_OLDER_VM_SCRIPT, tmp_path / "file", cpu, jdk.home)
    assert outcome == ("[0, 0] 1\n", "", 0)


def test_mapping_fails_below_the_kernel_limit(jdk, monkeypatch, tmp_path):
    monkeypatch.setattr("jvm.host.linux.mappings.LinuxMappings.get_max_mapping_count", lambda _: 4096 + 20)
    (path := tmp_path / "mapped").write_bytes(bytes(4096))
    with create_test_vm(jdk, tmp_path, archive_module="") as vm, path.open("r+b") as file:

        def map_until_failure(gap_size):
            addresses = []
            with pytest.raises(OSError, match="Cannot allocate memory"):
                while len(addresses) < 100:
                    addresses.append(vm.mapped_files.map(file.fileno(), 0, 4096, shared=True))
                    if gap_size:
                        vm.c_heap.allocate_pages(gap_size)
            return addresses

        for address in (adjacent_addresses := map_until_failure(gap_size=0)):
            vm.mapped_files.unmap(address)
        assert (len(adjacent_addresses), len(map_until_failure(gap_size=4096))) == (19, 10)

"""Programs on the posix back end, with 16 KB pages and without the calls that only Linux has."""

from pathlib import Path

import pytest

from tests.support.process import assert_same

PROGRAMS = Path(__file__).parents[3] / "programs"
SOURCES = [source for name in ("library", "threads") for source in sorted((PROGRAMS / name).glob("*.java"))]

EMULATION_PROGRAM = """
import static java.nio.file.StandardOpenOption.*;
import static java.nio.file.StandardWatchEventKinds.*;
import java.io.RandomAccessFile;
import java.net.*;
import java.nio.*;
import java.nio.channels.*;
import java.nio.channels.FileChannel.MapMode;
import java.nio.file.*;
import java.util.*;

public class Main {
    static final InetSocketAddress LOOPBACK = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);

    public static void main(String[] args) throws Exception {
        Path root = Files.createTempDirectory("emulation");
        selectInVirtualThread();
        readAsynchronously();
        watchOtherProcess(Files.createDirectory(root.resolve("watched")));
        keepPrivatePages(root.resolve("mapped"));
        Files.delete(root);
    }

    /** The selector's poll set becomes a member of the poller's. */
    static void selectInVirtualThread() throws Exception {
        try (Selector selector = Selector.open()) {
            Pipe pipe = Pipe.open();
            pipe.source().configureBlocking(false).register(selector, SelectionKey.OP_READ);
            Thread thread = Thread.startVirtualThread(() -> {
                try {
                    System.out.println("selected " + selector.select());
                } catch (Exception e) {
                    System.out.println(e);
                }
            });
            Thread.sleep(50);
            pipe.sink().write(ByteBuffer.allocate(1));
            thread.join();
            pipe.source().read(ByteBuffer.allocate(1));
            selector.selectedKeys().clear();
            System.out.println("woken " + selector.wakeup().select() + " " + selector.select(20));
        }
    }

    static void readAsynchronously() throws Exception {
        try (var server = AsynchronousServerSocketChannel.open().bind(LOOPBACK); var client = new Socket()) {
            var accepted = server.accept();
            client.connect(server.getLocalAddress());
            for (int size = 1; size <= 3; size++) {
                var count = accepted.get().read(ByteBuffer.allocate(8));
                client.getOutputStream().write(new byte[size]);
                System.out.println("read " + count.get());
            }
        }
    }

    static void watchOtherProcess(Path directory) throws Exception {
        try (WatchService service = directory.getFileSystem().newWatchService()) {
            WatchKey key = directory.register(service, ENTRY_CREATE, ENTRY_MODIFY, ENTRY_DELETE);
            String[][] steps = {{"mkdir 'a b'", "CREATE"}, {"chmod 701 'a b'", "MODIFY"}, {"rmdir 'a b'", "DELETE"}};
            for (String[] step : steps) {
                new ProcessBuilder("sh", "-c", step[0]).directory(directory.toFile()).start().waitFor();
                service.take().pollEvents().forEach(e -> System.out.println(e.kind() + " " + e.context()));
                key.reset();
            }
            Files.delete(directory);
            System.out.println("valid " + service.take().isValid());
        }
    }

    static void keepPrivatePages(Path path) throws Exception {
        try (var file = new RandomAccessFile(path.toFile(), "rw")) {
            file.setLength(1 << 20);
            ByteBuffer buffer = file.getChannel().map(MapMode.PRIVATE, 4097, 1 << 19).put(0, (byte) 7);
            file.setLength(1 << 16);
            try {
                buffer.get(1 << 18, new byte[4096]);
                Thread.sleep(1);
            } catch (InternalError e) {
                System.out.println("fault");
            }
            file.seek(4097 + (1 << 18));
            file.write(9);
            System.out.println("mapped " + buffer.get(0) + " " + buffer.get(1 << 18));
        }
        Files.delete(path);
    }
}
"""


@pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.stem)
def test_program_behaves_as_on_hotspot(toolchain, run_posix_only, fastest_cpu, source):
    args = "-cp", toolchain.compile_directory(source.parent), source.stem
    assert_same(run_posix_only("run", "--cpu", fastest_cpu, "-Xshare:on", *args), toolchain.java(*args))


def test_emulated_files_and_mappings(toolchain, run_posix_only, cpu):
    outcome = run_posix_only("run", "--cpu", cpu, "-cp", toolchain.compile_source(EMULATION_PROGRAM), "Main")
    assert outcome.stdout.splitlines() == [
        *("selected 1", "woken 0 0", "read 1", "read 2", "read 3"),
        *("ENTRY_CREATE a b", "ENTRY_MODIFY a b", "ENTRY_DELETE a b", "valid false", "fault", "mapped 7 9"),
    ], outcome.stderr


def test_linux_paths_are_refused(toolchain, run_posix_only, fastest_cpu):
    source = "class Main { public static void main(String[] a) throws Exception { new java.io.FileReader(a[0]); } }"
    outcome = run_posix_only(
        "run", "--cpu", fastest_cpu, "-cp", toolchain.compile_source(source), "Main", "/proc/self/stat"
    )
    assert "FileNotFoundException" in outcome.stderr

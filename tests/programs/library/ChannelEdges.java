import static java.nio.channels.FileChannel.MapMode.*;
import static java.nio.file.StandardOpenOption.*;

import java.io.*;
import java.nio.*;
import java.nio.channels.*;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.*;

/** File channels, mapped and direct buffers, and pipes whose blocked threads are interrupted or closed on. */
public class ChannelEdges {
    static Path first, second;

    static void show(String label, Callable<?> operation) {
        try {
            System.out.println(label + ": " + operation.call());
        } catch (Exception | OutOfMemoryError e) {
            System.out.println(label + ": " + e);
        }
    }

    static ByteBuffer toBuffer(String text) { return ByteBuffer.wrap(text.getBytes()); }

    static String toText(ByteBuffer buffer) {
        byte[] bytes = new byte[buffer.flip().remaining()];
        buffer.get(bytes);
        return new String(bytes);
    }

    public static void main(String[] args) throws Exception {
        first = Files.createTempFile("channel", null);
        second = Files.createTempFile("channel", null);
        try (var channel = FileChannel.open(first, READ, WRITE)) {
            checkPositions(channel);
            checkTransfers(channel);
            checkLocks(channel);
            checkMappings(channel);
        }
        try (var channel = AsynchronousFileChannel.open(first, READ, WRITE)) {
            show("asynchronous", () -> channel.write(toBuffer("xy"), 1).get() + " " + channel.lock().get().isValid());
        }
        checkPipes();
        show("interrupted already", () -> {
            Thread.currentThread().interrupt();
            return FileChannel.open(first).size();
        });
        Thread.interrupted();
        Files.delete(first);
        Files.delete(second);
    }

    static void checkPositions(FileChannel channel) {
        ByteBuffer direct = ByteBuffer.allocateDirect(4), heap = ByteBuffer.allocate(20);
        show("gather", () -> channel.write(new ByteBuffer[] {toBuffer("hello "), toBuffer(""), toBuffer("world")}));
        show("scatter", () -> channel.position(0).read(new ByteBuffer[] {direct, heap}) + toText(direct) + "|" + toText(heap));
        show("end", () -> channel.read(heap.clear()) + " " + channel.read(heap, 99) + " " + channel.read(heap.limit(0)));
        show("at", () -> channel.write(toBuffer("W"), 6) + " " + channel.read(heap.clear(), 5) + toText(heap));
        show("read far", () -> channel.read(heap.clear(), Long.MAX_VALUE));
        show("write far", () -> channel.write(toBuffer("far"), Long.MAX_VALUE - 1));
        show("truncate", () -> channel.truncate(10).position() + " " + channel.size());
        show("force", () -> { channel.force(true); channel.force(false); return channel.isOpen(); });
        show("available", () -> Channels.newInputStream(channel.position(3)).available());
        show("many buffers", () -> {
            ByteBuffer[] buffers = new ByteBuffer[1100];
            Arrays.setAll(buffers, i -> direct.clear().slice(0, 1));
            try (var sink = FileChannel.open(Path.of("/dev/null"), WRITE)) {
                return sink.write(buffers);
            }
        });
    }

    static void checkTransfers(FileChannel channel) throws IOException {
        try (var other = FileChannel.open(second, READ, WRITE); var appending = FileChannel.open(second, APPEND)) {
            show("to", () -> channel.transferTo(6, Long.MAX_VALUE, other) + " " + other.position());
            show("to appending", () -> channel.transferTo(0, 2, appending));
            show("from", () -> other.transferFrom(channel.position(1), 6, 3) + " " + other.position() + " " + channel.position());
            show("from, past the end", () -> other.transferFrom(channel, 12, 2));
            show("from, appending", () -> appending.transferFrom(channel.position(0), 0, 2));
            show("to itself", () -> other.transferTo(0, 3, other.position(other.size())));
            show("result", () -> Arrays.toString(Files.readAllBytes(second)));
        }
        Pipe pipe = Pipe.open();
        ByteBuffer heap = ByteBuffer.allocate(20);
        show("to pipe", () -> channel.transferTo(0, 5, pipe.sink()) + " " + pipe.source().read(heap) + toText(heap));
    }

    static void checkLocks(FileChannel channel) throws IOException {
        try (FileLock lock = channel.lock(2, 4, false)) {
            show("overlap", () -> channel.tryLock());
            show("beside", () -> { try (FileLock other = channel.tryLock(6, Long.MAX_VALUE - 6, true)) { return other; } });
            show("other channel", () -> { try (var other = FileChannel.open(first, WRITE)) { return other.lock(); } });
        }
        show("whole", () -> { try (FileLock lock = channel.lock()) { return lock; } });
    }

    static void checkMappings(FileChannel channel) throws IOException {
        MappedByteBuffer shared = channel.map(READ_WRITE, 0, 70_000), copy = channel.map(PRIVATE, 1, 5000);
        try (var readOnly = FileChannel.open(first)) {
            MappedByteBuffer view = readOnly.map(READ_ONLY, 4099, 100);
            show("before", () -> view.getInt(1));
            shared.putInt(4100, 0xCAFE);
            show("after", () -> view.getInt(1) + " " + view.load().isLoaded() + " " + channel.size());
            show("read-only", () -> view.put((byte) 1));
            show("past the end", () -> readOnly.map(READ_ONLY, 0, 80_000));
        }
        copy.put(0, (byte) '!');
        shared.force().force(4100, 4);
        show("private", () -> (char) copy.get(0) + " " + (char) shared.get(1));
        show("in the file", () -> ByteBuffer.wrap(Files.readAllBytes(first)).getInt(4100));
        show("empty", () -> channel.map(READ_ONLY, 5, 0).load().capacity());
        show("device", () -> FileChannel.open(Path.of("/dev/null"), READ, WRITE).map(READ_WRITE, 0, 10));
        show("swapped", () -> {
            long[] longs = new long[20];
            shared.position(4096).slice().asLongBuffer().get(longs);
            return longs[0];
        });
    }

    /** Applies `action` to a thread that is blocked in `call`, and returns how the call ended. */
    static Object runWhileBlocked(Callable<?> call, java.util.function.Consumer<Thread> action) throws Exception {
        var task = new FutureTask<>(call);
        Thread thread = new Thread(task);
        thread.start();
        while (Arrays.stream(thread.getStackTrace()).noneMatch(frame -> frame.getMethodName().matches("(read|write)0"))) {
            Thread.sleep(1);
        }
        action.accept(thread);
        try {
            return task.get();
        } catch (ExecutionException e) {
            return e.getCause();
        }
    }

    static void close(Channel channel) {
        try {
            channel.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static void checkPipes() throws Exception {
        Pipe interrupted = Pipe.open(), closed = Pipe.open(), ended = Pipe.open(), busy = Pipe.open();
        ByteBuffer buffer = ByteBuffer.allocateDirect(1 << 20);
        show("interrupt", () -> runWhileBlocked(() -> interrupted.source().read(buffer), Thread::interrupt));
        show("broken", () -> interrupted.sink().write(toBuffer("x")));
        show("close", () -> runWhileBlocked(() -> closed.source().read(buffer), thread -> close(closed.source())));
        show("end", () -> runWhileBlocked(() -> ended.source().read(buffer), thread -> close(ended.sink())));

        var writer = new FutureTask<>(() -> {
            try (var sink = busy.sink()) {
                return sink.write(ByteBuffer.allocateDirect(1 << 20).put(999_999, (byte) 7));
            }
        });
        new Thread(writer).start();
        while (buffer.hasRemaining()) busy.source().read(buffer);
        show("more than fits", () -> writer.get() + " " + buffer.get(999_999));

        Pipe eager = Pipe.open();
        eager.source().configureBlocking(false);
        eager.sink().configureBlocking(false);
        show("nothing yet", () -> eager.source().read(buffer.clear()));
        show("fills up", () -> (eager.sink().write(buffer) < buffer.capacity()) + " " + eager.sink().write(buffer));
    }
}

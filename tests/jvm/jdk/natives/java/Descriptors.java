import static java.nio.file.StandardOpenOption.*;

import java.io.*;
import java.lang.foreign.Arena;
import java.net.*;
import java.nio.channels.*;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.*;

/** Each argument names a check. The working directory has a FIFO named "fifo". */
public class Descriptors {
    static final List<Object> REACHABLE = new ArrayList<>();

    public static void main(String[] args) throws Exception {
        for (String check : args) {
            switch (check) {
                case "closeWhileWriting" -> closeWhileWriting();
                case "closeWhileReading" -> closeWhileReading();
                case "transferWithinFile" -> transferWithinFile();
                case "growMapping" -> growMapping();
                case "openManyFiles" -> openManyFiles();
                case "exhaustDescriptors" -> exhaustDescriptors();
                case "lock0" -> lockBoth(0);
                case "lock1" -> lockBoth(1);
                case "useStandardStreams" -> useStandardStreams();
                case "leaveOpen" -> leaveOpen();
                default -> throw new IllegalArgumentException(check);
            }
        }
    }

    /** Starts `task` on a thread, and returns once that is inside a native read or write. */
    static <T> Future<T> startBlocked(Callable<T> task) throws Exception {
        var future = new FutureTask<>(task);
        var thread = new Thread(future);
        thread.start();
        StackTraceElement[] frames;
        do {
            frames = thread.getStackTrace();
            Thread.sleep(50);
        } while (frames.length == 0 || !frames[0].isNativeMethod() || !frames[0].getClassName().contains(".File"));
        return future;
    }

    static void closeWhileWriting() throws Exception {
        try (var reader = new RandomAccessFile("fifo", "rw")) {
            var pipe = new FileOutputStream("fifo");
            var data = new byte[200_000];
            var writer = startBlocked(() -> { pipe.write(data); return "written"; });
            pipe.close();
            try (var other = new FileOutputStream("other")) {
                other.write("hello".getBytes());
                reader.readFully(new byte[data.length]);
                System.out.println(writer.get() + " " + Files.size(Path.of("other")));
            }
        }
    }

    static void closeWhileReading() throws Exception {
        Files.writeString(Path.of("other"), "wrong");
        try (var writer = new RandomAccessFile("fifo", "rw")) {
            var pipe = new FileInputStream("fifo");
            var reader = startBlocked(pipe::read);
            pipe.close();
            try (var other = new FileInputStream("other")) {
                writer.write('R');
                System.out.println((char) (int) reader.get() + " " + other.available());
            }
        }
        // The deferred close has happened by now: only a FIFO that nobody has open loses its contents.
        try (var first = new RandomAccessFile("fifo", "rw")) {
            first.write(1);
        }
        try (var second = new RandomAccessFile("fifo", "rw")) {
            System.out.println(new FileInputStream(second.getFD()).available());
        }
    }

    static void transferWithinFile() throws IOException {
        Path path = Files.writeString(Path.of("records"), "AAAABBBBCCCC");
        try (var channel = FileChannel.open(path, READ, WRITE)) {
            long count = channel.position(8).transferFrom(channel, 0, 4);
            System.out.println(count + " " + channel.position() + " " + Files.readString(path));
            count = channel.transferTo(4, 4, channel);
            System.out.println(count + " " + channel.position() + " " + Files.readString(path));
            count = channel.position(2).transferFrom(channel, 0, 4);
            System.out.println(count + " " + channel.position() + " " + Files.readString(path));
        }
    }

    static void growMapping() throws IOException {
        try (var channel = FileChannel.open(Path.of("sparse"), CREATE, READ, WRITE, DELETE_ON_CLOSE)) {
            for (long size = 16 << 20; size <= 2000L << 20; size += 16 << 20) {
                try (var arena = Arena.ofConfined()) {
                    channel.map(FileChannel.MapMode.READ_WRITE, 0, size, arena);
                }
            }
            System.out.println(channel.size() >> 20);
        }
    }

    static void openManyFiles() throws IOException {
        while (REACHABLE.size() < 300) REACHABLE.add(new FileInputStream("/dev/null"));
        System.out.println(REACHABLE.size());
    }

    /** The first string concatenation makes the VM import modules, for which it needs a descriptor. */
    static void exhaustDescriptors() {
        try {
            while (true) REACHABLE.add(new FileInputStream("/dev/null"));
        } catch (IOException e) {
            System.out.println("caught " + e.getMessage());
        }
    }

    /** Locks byte `index`, waits until another process has the other byte, and locks that too. */
    static void lockBoth(int index) throws Exception {
        try (var channel = FileChannel.open(Path.of("locked"), CREATE, WRITE)) {
            channel.lock(index, 1, false);
            Files.createFile(Path.of("ready" + index));
            while (!Files.exists(Path.of("ready" + (1 - index)))) Thread.sleep(10);
            channel.lock(1 - index, 1, false);
            System.out.println("locked");
        } catch (IOException e) {
            System.out.println(e.getMessage());
        }
    }

    static void useStandardStreams() throws IOException {
        try (var report = new PrintStream("report")) {
            try {
                report.println(System.in.read());
            } catch (IOException e) {
                report.println(e.getMessage());
            }
            for (var stream : List.of(System.out, System.err)) {
                stream.println("lost");
                report.println(stream.checkError());
            }
        }
    }

    static void leaveOpen() throws IOException {
        var channel = FileChannel.open(Path.of("locked"), CREATE, WRITE);
        var server = ServerSocketChannel.open(StandardProtocolFamily.UNIX).bind(UnixDomainSocketAddress.of("socket"));
        Collections.addAll(REACHABLE, channel.lock(), server, SocketChannel.open(server.getLocalAddress()));
        Collections.addAll(REACHABLE, server.accept(), Pipe.open(), Selector.open(), DatagramChannel.open());
        Collections.addAll(REACHABLE, new FileInputStream("locked"), Files.newDirectoryStream(Path.of(".")));
        REACHABLE.add(FileSystems.getDefault().newWatchService());
    }
}

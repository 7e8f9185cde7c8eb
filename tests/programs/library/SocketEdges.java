import static java.net.StandardSocketOptions.*;

import java.io.*;
import java.net.*;
import java.nio.*;
import java.nio.channels.*;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.*;
import jdk.net.ExtendedSocketOptions;

/** TCP, UDP and Unix-domain sockets, selectors and asynchronous channels, all within this program. */
public class SocketEdges {
    static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();
    static final InetSocketAddress ANY_PORT = new InetSocketAddress(LOOPBACK, 0);

    interface Action { void run() throws Exception; }

    static void show(String label, Callable<?> operation) {
        try {
            System.out.println(label + ": " + operation.call());
        } catch (Exception e) {
            System.out.println(label + ": " + (e instanceof ExecutionException ? e.getCause() : e));
        }
    }

    static void attempt(String label, Action action) {
        show(label, () -> { action.run(); return "done"; });
    }

    static <T> Future<T> startTask(Callable<T> work) {
        var task = new FutureTask<>(work);
        new Thread(task).start();
        return task;
    }

    /** Starts `work`. Once that is inside `method`, closes `toClose`, or interrupts the thread if that is null. */
    static void cancelWhileIn(String method, Callable<?> work, Closeable toClose) throws Exception {
        var task = new FutureTask<>(work);
        var thread = new Thread(task);
        thread.start();
        while (thread.isAlive() && !Arrays.toString(thread.getStackTrace()).contains(method)) Thread.sleep(2);
        if (toClose == null) thread.interrupt(); else toClose.close();
        show((toClose == null ? "interrupted in " : "closed in ") + method, task::get);
    }

    static ByteBuffer toBuffer(String text) { return ByteBuffer.wrap(text.getBytes()); }

    static String toText(ByteBuffer buffer) { return new String(buffer.array(), 0, buffer.position()); }

    public static void main(String[] args) throws Exception {
        checkNames();
        checkStreams();
        checkOptions();
        checkSelectors();
        checkDatagrams();
        checkUnixDomain();
        checkAsynchronous();
    }

    static void checkNames() throws Exception {
        show("localhost", () -> InetAddress.getByName("localhost"));
        show("reverse", () -> InetAddress.getByName("127.0.0.1").getHostName());
        var lo = NetworkInterface.getByInetAddress(LOOPBACK);
        show("interface", () -> List.of(lo, lo.getIndex(), lo.isUp(), lo.isLoopback(), lo.isPointToPoint(),
                lo.supportsMulticast(), lo.getMTU(), lo.getInterfaceAddresses()) + " " + lo.getHardwareAddress());
        show("found again", () -> lo.equals(NetworkInterface.getByName(lo.getName()))
                && lo.equals(NetworkInterface.getByIndex(lo.getIndex()))
                && NetworkInterface.networkInterfaces().anyMatch(lo::equals));
        show("no such interface", () -> NetworkInterface.getByName("no such"));
    }

    static void checkStreams() throws Exception {
        try (var server = new ServerSocket(0, 5, LOOPBACK); var notListening = new Socket()) {
            attempt("port in use", () -> new ServerSocket(server.getLocalPort(), 5, LOOPBACK));
            notListening.bind(ANY_PORT);
            attempt("refused", () -> new Socket(LOOPBACK, notListening.getLocalPort()));
            attempt("refused in time", () -> new Socket().connect(notListening.getLocalSocketAddress(), 5000));
            server.setSoTimeout(10);
            show("accept", server::accept);
            server.setSoTimeout(0);

            var client = new Socket(LOOPBACK, server.getLocalPort());
            var peer = server.accept();
            show("peers", () -> peer.getRemoteSocketAddress().equals(client.getLocalSocketAddress()));
            client.setSoTimeout(10);
            show("read", () -> client.getInputStream().read());
            client.setSoTimeout(0);
            peer.getOutputStream().write(new byte[] {1, 2, 3});
            show("available", () -> client.getInputStream().read() + " " + client.getInputStream().available());
            peer.setOOBInline(true);
            client.sendUrgentData(9);
            show("urgent", () -> peer.getInputStream().read());
            cancelWhileIn("SocketDispatcher.read0", () -> peer.getInputStream().read(), peer);
            client.close();

            var second = new Socket(LOOPBACK, server.getLocalPort());
            try (var abrupt = server.accept()) {
                abrupt.setSoLinger(true, 0);
            }
            show("reset", () -> second.getInputStream().read());
            attempt("write after reset", () -> second.getOutputStream().write(1));
            server.setSoTimeout(100_000); // only then is the library sure to wait in poll
            cancelWhileIn("Net.poll", server::accept, server);
        }
        try (var server = ServerSocketChannel.open().bind(ANY_PORT);
                var client = SocketChannel.open(server.getLocalAddress());
                var peer = server.accept()) {
            client.setOption(SO_SNDBUF, 1);
            var parts = new ByteBuffer[] {ByteBuffer.allocateDirect(300_000), ByteBuffer.allocateDirect(1_700_001)};
            var writer = startTask(() -> client.write(parts) + " " + client.shutdownOutput().isOpen());
            long total = 0;
            for (var into = ByteBuffer.allocateDirect(65536); peer.read(into.clear()) >= 0; ) total += into.position();
            System.out.println("more than the buffers hold: " + writer.get() + " " + total);
            cancelWhileIn("SocketDispatcher.read0", () -> client.read(ByteBuffer.allocate(1)), null);
        }
    }

    static void checkOptions() throws Exception {
        try (var channel = SocketChannel.open(); var datagrams = DatagramChannel.open(StandardProtocolFamily.INET)) {
            show("default linger", () -> channel.getOption(SO_LINGER));
            checkRoundTrip(channel, SO_LINGER, 7);
            checkRoundTrip(channel, SO_RCVBUF, 20_000);
            checkRoundTrip(channel, SO_KEEPALIVE, true);
            checkRoundTrip(channel, SO_REUSEPORT, true);
            checkRoundTrip(channel, TCP_NODELAY, true);
            checkRoundTrip(channel, ExtendedSocketOptions.TCP_KEEPIDLE, 77);
            checkRoundTrip(datagrams, IP_TOS, 0x11);
            checkRoundTrip(datagrams, SO_BROADCAST, true);
            checkRoundTrip(datagrams, IP_MULTICAST_TTL, 200);
            checkRoundTrip(datagrams, IP_MULTICAST_LOOP, false);
            checkRoundTrip(datagrams, IP_MULTICAST_IF, NetworkInterface.getByInetAddress(LOOPBACK));
            checkRoundTrip(datagrams, ExtendedSocketOptions.IP_DONTFRAGMENT, true);
        }
    }

    static <T> void checkRoundTrip(NetworkChannel channel, SocketOption<T> option, T value) {
        show(option.name(), () -> channel.setOption(option, value).getOption(option));
    }

    static void checkSelectors() throws Exception {
        try (var selector = Selector.open();
                var server = ServerSocketChannel.open().bind(ANY_PORT);
                var client = SocketChannel.open()) {
            server.configureBlocking(false).register(selector, SelectionKey.OP_ACCEPT);
            show("nothing yet", () -> selector.selectNow() + " " + selector.select(10) + " " + server.accept());
            var sleeper = startTask(selector::select);
            Thread.sleep(10);
            selector.wakeup();
            show("woken", sleeper::get);

            client.configureBlocking(false);
            client.connect(server.getLocalAddress());
            show("acceptable", () -> selector.select(key -> System.out.println(key.readyOps())));
            try (var peer = server.accept()) {
                while (!client.finishConnect()) Thread.sleep(1);
                var buffer = ByteBuffer.allocate(9);
                show("would block", () -> client.read(buffer));
                client.register(selector, SelectionKey.OP_READ);
                startTask(() -> peer.write(toBuffer("selected")));
                show("readable", () -> selector.select() + " " + client.read(buffer) + " " + toText(buffer));
                while (client.write(ByteBuffer.allocateDirect(1 << 20)) > 0) { }
                System.out.println("a full socket takes nothing");
            }
        }
    }

    static void checkDatagrams() throws Exception {
        try (var one = DatagramChannel.open().bind(ANY_PORT);
                var two = DatagramChannel.open().bind(ANY_PORT);
                var old = new DatagramSocket(ANY_PORT)) {
            var buffer = ByteBuffer.allocate(4);
            one.send(toBuffer("too long"), two.getLocalAddress());
            show("cut short", () -> two.receive(buffer).equals(one.getLocalAddress()) + " " + toText(buffer));
            show("too large", () -> one.send(ByteBuffer.allocate(70_000), two.getLocalAddress()));

            var packet = new DatagramPacket(new byte[9], 9);
            old.setSoTimeout(10);
            attempt("receive", () -> old.receive(packet));
            old.setSoTimeout(0);
            one.send(toBuffer(""), old.getLocalSocketAddress());
            old.receive(packet);
            System.out.println("empty: " + packet.getLength() + " from " + packet.getAddress());

            one.connect(two.getLocalAddress());
            two.connect(one.getLocalAddress());
            one.write(new ByteBuffer[] {toBuffer("a"), toBuffer("bc")});
            show("gathered", () -> two.read(buffer.clear()) + " " + toText(buffer));
            old.connect(two.getLocalAddress()); // which listens only to `one`
            old.send(new DatagramPacket(new byte[1], 1));
            old.setSoTimeout(5000);
            attempt("unreachable", () -> old.receive(packet));
            show("disconnected", () -> one.disconnect().isConnected());
            cancelWhileIn("receive0", () -> one.receive(buffer.clear()), one);
        }
    }

    static void checkUnixDomain() throws Exception {
        Path directory = Files.createTempDirectory("socket"), path = directory.resolve("s");
        var address = UnixDomainSocketAddress.of(path);
        attempt("no such file", () -> SocketChannel.open(address));
        try (var server = ServerSocketChannel.open(StandardProtocolFamily.UNIX)) {
            attempt("long path", () -> server.bind(UnixDomainSocketAddress.of(directory.resolve("s".repeat(110)))));
            server.bind(address);
            try (var client = SocketChannel.open(address); var peer = server.accept()) {
                var buffer = ByteBuffer.allocate(9);
                client.write(toBuffer("local"));
                show("unix", () -> peer.read(buffer) + " " + toText(buffer) + " " + peer.getLocalAddress().equals(address)
                        + " '" + peer.getRemoteAddress() + "'");
                show("peer", () -> peer.getOption(ExtendedSocketOptions.SO_PEERCRED).user().equals(Files.getOwner(path)));
            }
        }
        Files.delete(path);
        Files.delete(directory);
    }

    static void checkAsynchronous() throws Exception {
        try (var server = AsynchronousServerSocketChannel.open().bind(ANY_PORT);
                var client = AsynchronousSocketChannel.open()) {
            var accepted = server.accept();
            client.connect(server.getLocalAddress()).get();
            var buffer = ByteBuffer.allocate(9);
            var read = accepted.get().read(buffer);
            client.write(toBuffer("later")).get();
            show("asynchronous", () -> read.get() + " " + toText(buffer));
        }
    }
}

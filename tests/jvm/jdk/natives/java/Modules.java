import com.sun.management.HotSpotDiagnosticMXBean;
import com.sun.net.httpserver.HttpServer;
import java.io.*;
import java.lang.foreign.*;
import java.lang.management.ManagementFactory;
import java.net.*;
import java.net.http.*;
import java.nio.ByteBuffer;
import java.nio.channels.*;
import java.nio.file.*;
import java.rmi.server.UnicastRemoteObject;
import java.util.*;
import java.util.concurrent.*;
import java.util.prefs.Preferences;
import javax.management.*;

/** One use of each larger part of the library. Each argument names a method to call. */
public class Modules {
    static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();

    static void printResult(Callable<?> action) {
        try {
            System.out.println(action.call());
        } catch (Exception | LinkageError e) {
            System.out.println(e);
        }
    }

    public static void main(String[] checks) throws Exception {
        for (String check : checks) Modules.class.getDeclaredMethod(check).invoke(null);
    }

    static void checkHttp() throws Exception {
        var server = HttpServer.create(new InetSocketAddress(LOOPBACK, 0), 0);
        server.createContext("/", exchange -> {
            byte[] body = new String(exchange.getRequestBody().readAllBytes()).toUpperCase().getBytes();
            exchange.sendResponseHeaders(201, 0);
            exchange.getResponseBody().write(body);
            exchange.close();
        });
        server.start();
        var uri = URI.create("http://127.0.0.1:" + server.getAddress().getPort() + "/");
        try (var client = HttpClient.newBuilder().proxy(HttpClient.Builder.NO_PROXY).build()) {
            var request = HttpRequest.newBuilder(uri).POST(HttpRequest.BodyPublishers.ofString("hello")).build();
            var response = client.send(request, HttpResponse.BodyHandlers.ofString());
            System.out.println(response.statusCode() + " " + response.body());
        }
        System.out.println(((HttpURLConnection) uri.toURL().openConnection(Proxy.NO_PROXY)).getResponseCode());
        server.stop(0);
    }

    static void checkVirtualThreads() throws Exception {
        try (var server = new ServerSocket(0, 50, LOOPBACK); var threads = Executors.newVirtualThreadPerTaskExecutor()) {
            var results = new ArrayList<Future<Integer>>();
            for (int i = 0; i < 10; i++)
                results.add(threads.submit(() -> new Socket(LOOPBACK, server.getLocalPort()).getInputStream().read()));
            for (int i = 0; i < 10; i++) threads.submit(() -> server.accept()).get().getOutputStream().write(i);
            int sum = 0;
            for (var result : results) sum += result.get();
            System.out.println(sum);
        }
    }

    static void checkSelector() throws Exception {
        var pipe = Pipe.open();
        try (var selector = Selector.open()) {
            pipe.source().configureBlocking(false).register(selector, SelectionKey.OP_READ);
            System.out.println(selector.getClass() + " " + selector.select(5));
            var selection = CompletableFuture.runAsync(() -> printResult(selector::select));
            pipe.sink().write(ByteBuffer.allocate(1));
            selection.get();
        }
        try (var server = new ServerSocket(0, 1, LOOPBACK); var client = new Socket(LOOPBACK, server.getLocalPort())) {
            System.out.println(server.accept().getInetAddress() + " " + client.getLocalAddress());
        }
    }

    static void listInterfaces() throws Exception {
        for (var device : Collections.list(NetworkInterface.getNetworkInterfaces())) {
            var addresses = device.getInterfaceAddresses().stream().map(Object::toString).sorted().toList();
            System.out.println(device + " " + addresses + Arrays.toString(device.getHardwareAddress()));
        }
    }

    static void checkIpv6() {
        printResult(() -> {
            var address = InetAddress.getByName("::1");
            try (var server = new ServerSocket(0, 1, address); var client = new Socket(address, server.getLocalPort())) {
                return server.accept().getInetAddress() + " " + client.getLocalAddress();
            } catch (SocketException e) {
                return e.getClass(); // the message differs between updates of the JDK
            }
        });
    }

    public interface Greeter extends java.rmi.Remote { String greet() throws IOException; }

    static void checkRemoteCall() throws Exception {
        System.setProperty("java.rmi.server.hostname", "127.0.0.1");
        Greeter greeter = () -> "hello";
        var stub = UnicastRemoteObject.exportObject(greeter, 0, null, port -> new ServerSocket(port, 5, LOOPBACK));
        System.out.println(((Greeter) stub).greet() + " " + UnicastRemoteObject.unexportObject(greeter, true));
    }

    static void checkBeanServer() throws Exception {
        var server = ManagementFactory.getPlatformMBeanServer();
        System.out.println(server.getAttribute(new ObjectName("java.lang:type=Memory"), "Verbose"));
        var flags = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
        printResult(() -> flags.getVMOption("ObjectAlignmentInBytes").getValue());
        printResult(() -> flags.getVMOption("NoSuchFlag"));
    }

    static void checkPreferences() throws Exception {
        var node = Preferences.userRoot().node("some/node");
        node.putInt("runs", node.getInt("runs", 0) + 1);
        node.sync();
        Path root = Path.of(System.getProperty("java.util.prefs.userRoot"));
        System.out.println(Files.readString(root.resolve(".java/.userPrefs/some/node/prefs.xml")));
        node.removeNode();
    }

    static void checkFileSystems() throws Exception {
        Path zip = Files.createTempDirectory("zip").resolve("a.zip");
        try (var files = FileSystems.newFileSystem(zip, Map.of("create", "true"))) {
            Files.copy(Path.of(URI.create("jrt:/java.base/java/lang/Object.class")), files.getPath("copy"));
        }
        try (var files = FileSystems.newFileSystem(zip)) {
            System.out.println(Arrays.hashCode(Files.readAllBytes(files.getPath("copy"))));
        }
        Files.delete(zip);
        Files.delete(zip.getParent());
    }

    @SuppressWarnings("removal")
    static void checkSmallModules() throws Exception {
        printResult(() -> java.sql.DriverManager.getConnection("jdbc:none:"));
        printResult(() -> java.sql.Timestamp.valueOf("2020-02-29 01:02:03.4"));
        printResult(() -> new com.sun.security.auth.module.UnixSystem().getUsername());
        printResult(System::inheritedChannel);
        var field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        var unsafe = (sun.misc.Unsafe) field.get(null);
        long address = unsafe.allocateMemory(8);
        unsafe.putLong(address, 0x0102);
        System.out.println(unsafe.getByte(address + 1) + " " + unsafe.allocateInstance(BitSet.class).getClass());
        unsafe.freeMemory(address);
        unsafe.invokeCleaner(ByteBuffer.allocateDirect(1));
    }

    static void checkSharedArena() throws Exception {
        var arena = Arena.ofShared();
        var segment = arena.allocate(8);
        segment.set(ValueLayout.JAVA_INT, 0, 7);
        var reading = new CountDownLatch(1);
        var reader = CompletableFuture.runAsync(() -> printResult(() -> {
            while (segment.get(ValueLayout.JAVA_INT, 0) == 7) reading.countDown();
            return "read freed memory";
        }));
        reading.await();
        arena.close();
        reader.get();
    }

    static void printEnvironment() throws Exception {
        System.out.println(System.getenv("LC_CTYPE") + " " + System.getenv("GREETING"));
        new ProcessBuilder("sh", "-c", "echo $LC_CTYPE $GREETING").inheritIO().start().waitFor();
    }

    static void writeToInheritedChannel() throws Exception {
        ((SocketChannel) System.inheritedChannel()).write(ByteBuffer.wrap("inherited".getBytes()));
    }

    static void printUntilError() {
        while (!System.out.checkError()) System.out.println("line");
    }

    static void printAndExit() {
        Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.print("hook")));
        for (int i = 0; i < 2000; i++) (i % 2 == 0 ? System.out : System.err).println(i);
        System.out.print("x".repeat(200_000));
        System.exit(4);
    }

    static void useUnsupportedFeatures() {
        String library = System.getProperty("library");
        printResult(() -> { System.load(library); return "loaded"; });
        printResult(Linker::nativeLinker);
        printResult(() -> SymbolLookup.libraryLookup(library, Arena.global()));
        printResult(() -> new java.awt.image.BufferedImage(1, 1, 1));
        printResult(java.awt.Toolkit::getDefaultToolkit);
    }
}

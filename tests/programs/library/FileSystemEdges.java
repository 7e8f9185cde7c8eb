import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardCopyOption.*;
import static java.nio.file.StandardWatchEventKinds.*;

import java.io.*;
import java.nio.ByteBuffer;
import java.nio.file.*;
import java.nio.file.attribute.*;
import java.time.Instant;
import java.util.*;
import java.util.concurrent.Callable;

/** java.io.File and java.nio.file, including their error messages. */
public class FileSystemEdges {
    interface Action { void run() throws Exception; }

    static Path root;

    static void show(String title, Callable<?> operation) {
        Object result;
        try {
            result = operation.call();
        } catch (Exception e) {
            result = e;
        }
        System.out.println(title + ": " + String.valueOf(result).replace(root.toString(), "ROOT"));
    }

    static void attempt(String title, Action action) {
        show(title, () -> { action.run(); return "done"; });
    }

    static Path resolvePath(String name) { return root.resolve(name); }

    static File resolveFile(String name) { return new File(root + "/" + name); }

    public static void main(String[] args) throws Exception {
        root = Files.createTempDirectory("edges").toRealPath();
        Files.writeString(resolvePath("a"), "alpha");
        Files.createDirectories(resolvePath("d/e"));
        checkLinks();
        checkFailures();
        checkCopies();
        checkAttributes();
        checkExtendedAttributes();
        checkDirectories();
        checkFileClass();
        checkStreams();
        checkWatchService();
        try (var paths = Files.walk(root)) {
            for (Path path : paths.sorted(Comparator.reverseOrder()).toList()) Files.delete(path);
        }
        show("left", () -> Files.exists(root));
    }

    static void checkLinks() {
        show("symlink", () -> Files.readSymbolicLink(Files.createSymbolicLink(resolvePath("s"), Path.of("a"))));
        show("dangling", () -> Files.exists(Files.createSymbolicLink(resolvePath("dangling"), Path.of("nowhere"))));
        show("loop", () -> Files.size(Files.createSymbolicLink(resolvePath("loop"), Path.of("loop"))));
        show("hard", () -> Files.getAttribute(Files.createLink(resolvePath("h"), resolvePath("a")), "unix:nlink"));
        show("hard to soft", () -> Files.isSymbolicLink(Files.createLink(resolvePath("hs"), resolvePath("s"))));
        show("same", () -> Files.isSameFile(resolvePath("h"), resolvePath("s")));
        show("not a link", () -> Files.readSymbolicLink(resolvePath("a")));
        for (String name : List.of("s", "d/e/../../s", "a/..", "dangling", "loop", "d/x/../y", "s/x")) {
            show("real " + name, () -> resolvePath(name).toRealPath());
            show("canonical " + name, () -> resolveFile(name).getCanonicalPath());
        }
        show("canonical above root", () -> new File("/no such/../..").getCanonicalPath());
        show("open no follow", () -> Files.newInputStream(resolvePath("s"), NOFOLLOW_LINKS));
    }

    static void checkFailures() {
        for (String name : List.of("missing", "a/b", "d", "x".repeat(300), "y/".repeat(3000))) {
            String label = name.substring(0, Math.min(7, name.length()));
            List<Action> actions = List.of(
                () -> Files.readAllBytes(resolvePath(name)), () -> Files.delete(resolvePath(name)),
                () -> Files.createFile(resolvePath(name + "/p/q")), () -> new FileInputStream(resolveFile(name)).close(),
                () -> resolveFile(name).getCanonicalPath(), () -> root.getFileSystem().provider().checkAccess(resolvePath(name)));
            for (Action action : actions) {
                show(label, () -> {
                    try {
                        action.run();
                        return "done";
                    } catch (IOException e) {
                        return e.toString().replaceAll("[xy/]{99,}", "...");
                    }
                });
            }
        }
        show("exists", () -> Files.createFile(resolvePath("a")));
        show("directory exists", () -> Files.createDirectory(resolvePath("d")));
        show("write directory", () -> Files.writeString(resolvePath("d"), ""));
        show("nul", () -> new FileOutputStream(resolveFile("a\0b")));
        show("lone surrogate", () -> resolveFile("u\ud800v\udc80").createNewFile() + " " + resolveFile("u?v?").delete());
    }

    static void checkCopies() throws IOException {
        Files.setLastModifiedTime(resolvePath("a"), FileTime.from(Instant.parse("2001-02-03T04:05:06.123456789Z")));
        show("copy", () -> Files.getLastModifiedTime(Files.copy(resolvePath("a"), resolvePath("b"), COPY_ATTRIBUTES)));
        show("copy again", () -> Files.copy(resolvePath("a"), resolvePath("b")));
        show("replace", () -> Files.readString(Files.copy(resolvePath("s"), resolvePath("b"), REPLACE_EXISTING)));
        show("copy link", () -> Files.readSymbolicLink(Files.copy(resolvePath("s"), resolvePath("s2"), NOFOLLOW_LINKS, COPY_ATTRIBUTES)));
        show("copy empty", () -> Files.size(Files.copy(Files.createFile(resolvePath("empty")), resolvePath("empty2"))));
        show("copy directory", () -> Files.isDirectory(Files.copy(resolvePath("d"), resolvePath("d2"), COPY_ATTRIBUTES)));
        show("move", () -> Files.readString(Files.move(resolvePath("b"), resolvePath("d/b"), ATOMIC_MOVE)));
        show("move onto full", () -> Files.move(resolvePath("d2"), resolvePath("d"), REPLACE_EXISTING));
        show("move into itself", () -> Files.move(resolvePath("d"), resolvePath("d/e/f")));
        try (var big = new RandomAccessFile(resolveFile("big"), "rw")) {
            big.seek(9_000_000);
            big.writeInt(7);
        }
        show("copy big", () -> Files.size(Files.copy(resolvePath("big"), resolvePath("big2"))));
    }

    static void checkAttributes() {
        Path a = resolvePath("a");
        show("permissions", () -> new TreeSet<>(Files.getPosixFilePermissions(
            Files.setPosixFilePermissions(a, PosixFilePermissions.fromString("rwxr---w-")))));
        show("executable", () -> Files.isExecutable(a) + " " + Files.isExecutable(resolvePath("empty")));
        show("mode", () -> Files.getAttribute(Files.setAttribute(resolvePath("empty"), "unix:mode", -1), "unix:mode"));
        show("link mode", () -> Files.setAttribute(resolvePath("s"), "unix:mode", 0600, NOFOLLOW_LINKS));
        show("owner", () -> Files.getOwner(Files.setOwner(a, Files.getOwner(a))));
        show("group", () -> Files.readAttributes(a, PosixFileAttributes.class).group());
        show("odd owner", () -> Files.getOwner(Files.setAttribute(resolvePath("empty2"), "unix:uid", -7)));
        var names = root.getFileSystem().getUserPrincipalLookupService();
        for (String name : List.of("root", "no such", "", "12345", "a\0b")) {
            show("user", () -> names.lookupPrincipalByName(name).hashCode());
            show("group", () -> names.lookupPrincipalByGroupName(name).hashCode());
        }
        for (long millis : new long[] {0, -1000, -1500, 1L << 41, Long.MAX_VALUE, Long.MIN_VALUE}) {
            show("time", () -> Files.getLastModifiedTime(Files.setLastModifiedTime(a, FileTime.fromMillis(millis))));
        }
        show("link time", () -> Files.getLastModifiedTime(
            Files.setAttribute(resolvePath("s"), "lastModifiedTime", FileTime.fromMillis(5), NOFOLLOW_LINKS), NOFOLLOW_LINKS));
        show("creation time is recent, or the modification time on a host without birth times", () -> {
            var time = (FileTime) Files.getAttribute(a, "creationTime");
            return time.toMillis() > 1L << 40 || time.equals(Files.getLastModifiedTime(a));
        });
        show("device", () -> new TreeMap<>(Files.readAttributes(Path.of("/dev/null"), "unix:isOther,rdev,size")));
        show("store", () -> Files.getFileStore(a) + " " + Files.getFileStore(a).type());
        show("space", () -> Files.getFileStore(a).getTotalSpace() == resolveFile("a").getTotalSpace());
        show("proc", () -> Files.getFileStore(Path.of("/proc/self")).type());
    }

    static void checkExtendedAttributes() {
        var view = Files.getFileAttributeView(resolvePath("a"), UserDefinedFileAttributeView.class);
        show("xattr write", () -> view.write("colour", ByteBuffer.wrap("green".getBytes())));
        show("xattr empty", () -> view.write("none", ByteBuffer.allocate(0)));
        show("xattr list", () -> new TreeSet<>(view.list()) + " " + view.size("colour"));
        show("xattr no room", () -> view.read("colour", ByteBuffer.allocateDirect(2)));
        show("xattr copied", () -> new String(
            (byte[]) Files.getAttribute(Files.copy(resolvePath("a"), resolvePath("x"), COPY_ATTRIBUTES), "user:colour")));
        attempt("xattr delete", () -> view.delete("colour"));
        attempt("xattr delete again", () -> view.delete("colour"));
        show("dos", () -> Files.getAttribute(Files.setAttribute(resolvePath("a"), "dos:hidden", true), "dos:hidden"));
    }

    static void checkDirectories() throws IOException {
        show("list file", () -> Files.newDirectoryStream(resolvePath("a")));
        try (var stream = (SecureDirectoryStream<Path>) Files.newDirectoryStream(root, "[a-d]*")) {
            var names = new TreeSet<Path>();
            stream.forEach(path -> names.add(path.getFileName()));
            show("glob", () -> names);
            try (var inner = stream.newDirectoryStream(Path.of("d"))) {
                attempt("move at", () -> inner.move(Path.of("b"), stream, Path.of("moved")));
                attempt("delete file at", () -> inner.deleteFile(Path.of("e")));
                attempt("delete directory at", () -> inner.deleteDirectory(Path.of("e")));
            }
            show("open at", () -> stream.newByteChannel(Path.of("moved"), Set.of()).size());
            show("stat at", () -> stream.getFileAttributeView(Path.of("s"), BasicFileAttributeView.class, NOFOLLOW_LINKS)
                .readAttributes().isSymbolicLink());
            attempt("times at", () -> stream.getFileAttributeView(Path.of("moved"), BasicFileAttributeView.class)
                .setTimes(FileTime.fromMillis(9000), null, null));
            show("times", () -> resolveFile("moved").lastModified());
        }
    }

    static void checkFileClass() {
        File f = resolveFile("old");
        show("create", () -> f.createNewFile() + " " + f.createNewFile());
        show("create below file", () -> resolveFile("old/x").createNewFile());
        show("flags", () -> List.of(f.isFile(), f.isDirectory(), f.canExecute(), f.setExecutable(true), f.canExecute()));
        show("far future", () -> f.setLastModified(Long.MAX_VALUE) + " " + f.lastModified());
        show("list file", () -> f.list());
        show("rename", () -> f.renameTo(resolveFile("d/new")) + " " + f.renameTo(resolveFile("d/new")));
        show("list", () -> Arrays.toString(resolveFile("d").list()));
        show("delete", () -> resolveFile("d").delete() + " " + resolveFile("d/new").delete() + " " + resolveFile("d").delete());
        show("missing", () -> List.of(f.length(), f.lastModified(), f.getFreeSpace(), f.setReadOnly()));
    }

    static void checkStreams() throws IOException {
        try (var in = new FileInputStream(resolveFile("moved"))) {
            show("skip", () -> List.of(in.skip(2), in.available(), in.skip(100), in.available(), in.read()));
            show("skip back", () -> in.skip(-1000));
            show("skip far", () -> in.skip(Long.MAX_VALUE));
            show("bounds", () -> in.read(new byte[4], 2, Integer.MAX_VALUE));
            in.close();
            show("closed", () -> in.read());
            attempt("sync closed", () -> in.getFD().sync());
        }
        try (var random = new RandomAccessFile(resolveFile("moved"), "r")) {
            attempt("write read-only", () -> random.write(1));
            attempt("grow read-only", () -> random.setLength(9));
        }
        try (var random = new RandomAccessFile(resolveFile("moved"), "rwd")) {
            attempt("negative length", () -> random.setLength(-1));
            random.seek(4);
            random.setLength(2);
            show("shrunk", () -> random.getFilePointer() + " " + random.length());
        }
        attempt("disk full", () -> new FileOutputStream("/dev/full").write(new byte[10_000]));
        show("no descriptor", () -> new FileInputStream(new FileDescriptor()).read());
        show("no descriptor's channel", () -> new FileInputStream(new FileDescriptor()).getChannel().size());
        show("sizeless", () -> new String(new FileInputStream("/proc/sys/kernel/ostype").readAllBytes()).trim());
        show("random", () -> !Arrays.equals(new java.security.SecureRandom().generateSeed(16), new byte[16]));
    }

    static void checkWatchService() throws Exception {
        try (WatchService service = root.getFileSystem().newWatchService()) {
            WatchKey key = resolvePath("d2").register(service, ENTRY_CREATE, ENTRY_DELETE);
            show("watch file", () -> resolvePath("a").register(service, ENTRY_CREATE));
            Files.delete(Files.createFile(resolvePath("d2/seen")));
            var events = new ArrayList<String>();
            while (events.size() < 2) {
                service.take().pollEvents().forEach(event -> events.add(event.kind() + " " + event.context()));
                key.reset();
            }
            key.cancel();
            show("events", () -> events + " " + key.isValid());
        }
    }
}

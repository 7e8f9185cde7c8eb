import java.io.*;
import java.nio.*;
import java.nio.channels.FileChannel.MapMode;

/** A file that shrinks under its mappings causes errors, and loses none of the bytes that remain. */
public class TruncatedMappings {
    static final int SIZE = 8 << 20, KEPT = 64 << 10, FAR = 4 << 20;

    static void attempt(String title, Runnable access) throws InterruptedException {
        try {
            access.run();
            Thread.sleep(20); // HotSpot may throw after the access has returned
            System.out.println(title + ": passed");
        } catch (InternalError e) {
            System.out.println(title + ": " + e.getMessage().contains("unsafe memory access"));
        }
    }

    public static void main(String[] args) throws Exception {
        File path = File.createTempFile("mapped", null);
        try (var file = new RandomAccessFile(path, "rw")) {
            file.setLength(SIZE);
            MappedByteBuffer shared = file.getChannel().map(MapMode.READ_WRITE, 0, SIZE);
            MappedByteBuffer readOnly = file.getChannel().map(MapMode.READ_ONLY, 0, SIZE);
            MappedByteBuffer own = file.getChannel().map(MapMode.PRIVATE, 0, SIZE - 5);
            shared.put(7, (byte) 42);
            own.put(7, (byte) 43);
            file.setLength(KEPT);

            attempt("within the file", () -> shared.get(KEPT - 1));
            attempt("get", () -> shared.get(FAR));
            attempt("get again", () -> shared.getLong(FAR));
            attempt("across the end", () -> shared.getLong(KEPT - 4));
            attempt("put", () -> shared.putDouble(FAR, 1));
            attempt("read-only", () -> readOnly.getInt(FAR));
            attempt("private", () -> own.put(SIZE - 6, (byte) 1));
            attempt("short copy", () -> shared.get(FAR, new byte[100]));
            attempt("long copy", () -> shared.get(0, new byte[FAR]));
            attempt("copy into", () -> shared.put(KEPT, new byte[FAR]));
            attempt("copy between", () -> shared.put(KEPT, readOnly, FAR, 50_000));
            attempt("swapping copy", () -> shared.asIntBuffer().get(new int[FAR / 4]));
            System.out.println(shared.get(7) + " " + readOnly.get(7) + " " + own.get(7));

            file.setLength(SIZE);
            shared.put(FAR, (byte) 44);
            file.seek(FAR);
            System.out.println(file.read() + " " + readOnly.get(FAR));
        } finally {
            path.delete();
        }
    }
}

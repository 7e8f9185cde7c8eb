import java.lang.ref.*;
import java.lang.reflect.Array;
import java.nio.*;
import java.time.Instant;
import java.util.*;
import java.util.concurrent.locks.LockSupport;
import java.util.zip.*;

/** The library methods that have fast paths in machine code. Each is called again, after its slow path has run. */
public class FastPaths {
    record Point(int x) {}
    static class Lazy { static { System.out.println("initialized"); } }
    static class Broken { static { if (true) throw new IllegalStateException(); } }
    interface Call { Object run() throws Throwable; }

    static final Random random = new Random(19);

    static String describe(Call call) {
        try {
            Object result = call.run();
            return result == null ? "null" : result.getClass().getSimpleName() + Arrays.deepToString(new Object[] {result});
        } catch (Throwable e) {
            return e.getClass().getSimpleName();
        }
    }

    static void checkFusedMultiplyAdd() {
        double[] edges = {0.0, -0.0, 1, -1, 0.1, 1 + 0x1p-52, 0x1p-450, 0x1.8p450, 0x1p1000, Double.MIN_VALUE,
                Double.MAX_VALUE, Double.POSITIVE_INFINITY, Double.NaN};
        long hash = 0;
        for (int i = 0; i < 300; i++) {
            double a = edges[random.nextInt(edges.length)], b = edges[random.nextInt(edges.length)], c = edges[random.nextInt(edges.length)];
            hash = 31 * hash + Double.doubleToLongBits(Math.fma(a, b, c)) + Float.floatToIntBits(Math.fma((float) a, (float) b, (float) c));
        }
        System.out.println(hash);
        for (int i = 0; i < 4000; i++) {
            // Few significant bits give ties, and an addend near the product gives cancellation.
            double a = Math.scalb((double) (random.nextLong() >> random.nextInt(60) | 1), random.nextInt(80) - 80);
            double b = Math.scalb((double) (random.nextLong() >> random.nextInt(60) | 1), random.nextInt(80) - 80);
            double c = i % 3 == 0 ? -a * b : Math.scalb(a * b * (random.nextInt(9) - 4), random.nextInt(240) - 120);
            hash = 31 * hash + Double.doubleToLongBits(Math.fma(a, b, c)) + Float.floatToIntBits(Math.fma((float) a, (float) b, (float) c));
        }
        System.out.println(hash);
        // Rounding twice gives another result for these.
        System.out.println(Math.fma(0x1.000002p0f, 0x1.fffffcp-25f, 0x1.000002p0f) + " " + Math.fma(1 + 0x1p-52, 0x1p-53 - 0x1p-105, 1 + 0x1p-52));
    }

    static void checkChecksums() {
        byte[] bytes = new byte[4200];
        new Random(1).nextBytes(bytes);
        Arrays.fill(bytes, 100, 4000, (byte) -1);
        ByteBuffer direct = ByteBuffer.allocateDirect(bytes.length).put(bytes);
        for (Checksum checksum : List.of(new CRC32(), new CRC32C(), new Adler32())) {
            for (int length : new int[] {0, 1, 7, 8, 9, 16, 31, 4096, 4097}) {
                checksum.update(bytes, length & 7, length);
                checksum.update(-length);
                checksum.update(direct.slice(3, length + 2).position(2));
                System.out.print(checksum.getValue() + " ");
            }
            System.out.println();
        }
    }

    static void checkArrays() {
        Object[] values = {null, "a", true, 'c', (byte) -2, (short) -3, -4, Long.MAX_VALUE, 0.1f, 0.2};
        Object[] arrays = {null, "no array", new boolean[2], new char[2], new byte[2], new short[2], new int[2],
                new long[2], new float[2], new double[2], new String[2], new Comparable[2], new Number[2]};
        for (Object array : arrays) {
            StringBuilder log = new StringBuilder();
            List<Runnable> stores = new ArrayList<>(List.of(() -> Array.setBoolean(array, 1, true),
                    () -> Array.setChar(array, 1, '\uffff'), () -> Array.setByte(array, 1, (byte) -5),
                    () -> Array.setShort(array, 1, (short) -6), () -> Array.setInt(array, 1, -16777217),
                    () -> Array.setLong(array, 1, -1L << 40), () -> Array.setFloat(array, 1, 0.3f),
                    () -> Array.setDouble(array, 1, 0.4), () -> Array.set(array, 2, values[6])));
            for (Object value : values) stores.add(() -> Array.set(array, 1, value));
            for (Runnable store : stores) log.append(describe(() -> { store.run(); return Array.get(array, 1); }));
            for (int index : new int[] {1, -1}) {
                for (Call load : List.<Call>of(() -> Array.getBoolean(array, index), () -> (int) Array.getChar(array, index),
                        () -> Array.getByte(array, index), () -> Array.getShort(array, index), () -> Array.getInt(array, index),
                        () -> Array.getLong(array, index), () -> Array.getFloat(array, index), () -> Array.getDouble(array, index))) {
                    log.append(describe(load));
                }
            }
            System.out.println(log.toString().hashCode());
        }
        System.out.println(Array.get(arrays[6], 0) == Array.get(arrays[6], 0));
        for (int[] lengths : new int[][] {{2}, {2, 3}, {2, 3}, {1, 2, 3}, {1, 2, 3}, {2, 0, 1}, {0, -1}, {}, null}) {
            for (Class<?> type : List.of(long.class, Point.class, void.class)) {
                System.out.print(describe(() -> Array.newInstance(type, lengths)) + " ");
            }
            System.out.println();
        }
    }

    static void checkCachedResults() throws Exception {
        ClassLoader loader = FastPaths.class.getClassLoader();
        Class<?>[] classes = {Point.class, Lazy.class, new Object() {}.getClass(), String.class, int[].class};
        List<String> interned = new ArrayList<>();
        for (int round = 0; round < 4; round++) {
            for (Class<?> type : classes) {
                System.out.print(type.isRecord() + " " + type.isAnonymousClass() + " " + type.getEnclosingClass() + " "
                        + type.getDeclaringClass() + " " + type.getNestHost() + " " + type.getEnclosingMethod() + " ");
            }
            System.out.println(Class.forName("FastPaths$Lazy", round > 1, loader) + " " + loader.loadClass("FastPaths"));
            System.out.println(describe(() -> Class.forName("FastPaths$Broken")) + describe(() -> Class.forName("FastPaths$Lazy", true, null)));
            int index = 0, mismatchCount = 0;
            // The first two have the same bytes in different encodings.
            for (String prefix : List.of("\u0001\u0001", "\u0101", "", "key", "long".repeat(70))) {
                for (int i = 0; i < 20; i++, index++) {
                    String text = new String(i == 0 ? prefix : prefix + i), result = text.intern();
                    if (round == 0) interned.add(result);
                    if (result != interned.get(index) || !result.equals(text)) mismatchCount++;
                }
            }
            StackTraceElement[] trace = new Exception().getStackTrace();
            System.out.println(mismatchCount + " " + Arrays.toString(trace) + describe(() -> {
                try { return List.of().get(0); } catch (RuntimeException e) { return e.getStackTrace()[0].getModuleName(); }
            }));
            if (round == 1) System.gc();
        }
        Runtime runtime = Runtime.getRuntime();
        long used = runtime.totalMemory() - runtime.freeMemory();
        byte[] large = new byte[8 << 20];
        System.out.println(runtime.totalMemory() - runtime.freeMemory() != used && large[0] == 0);
    }

    static void checkThreads() throws Exception {
        Object outer = new Object(), inner = new Object();
        Runnable report = () -> System.out.println(Thread.holdsLock(outer) + " " + Thread.holdsLock(inner));
        for (int round = 0; round < 2; round++) {
            synchronized (outer) {
                synchronized (inner) { report.run(); }
                Thread other = new Thread(report);
                other.start();
                other.join();
                report.run();
                outer.wait(1); // inflates the lock
            }
            report.run();
        }
        System.out.println(describe(() -> Thread.holdsLock(null)));

        Thread parked = new Thread(LockSupport::park);
        LockSupport.unpark(parked);
        parked.start();
        while (parked.isAlive()) {
            Thread.yield();
            LockSupport.unpark(parked);
        }
        LockSupport.unpark(Thread.currentThread());
        LockSupport.unpark(Thread.currentThread());
        LockSupport.park();
        long start = System.nanoTime(), startMillis = System.currentTimeMillis();
        Thread.sleep(5);
        long nowMillis = Instant.now().toEpochMilli();
        System.out.println((System.nanoTime() - start >= 5_000_000) + " "
                + (startMillis + 4 <= nowMillis && nowMillis <= System.currentTimeMillis()));
    }

    static void checkMemory() {
        for (Reference<Object> reference : List.of(new WeakReference<Object>(random), new PhantomReference<Object>(random, null))) {
            reference.clear();
            System.out.println(reference.refersTo(null));
        }
        ByteBuffer buffer = ByteBuffer.allocateDirect(72);
        buffer.asLongBuffer().put(random.longs(8).toArray());
        buffer.asIntBuffer().position(1).put(random.ints(7).toArray());
        short[] shorts = new short[36];
        buffer.asShortBuffer().get(shorts);
        buffer.position(4).slice().order(ByteOrder.LITTLE_ENDIAN).asIntBuffer().put(buffer.clear().asIntBuffer().limit(9));
        System.out.println(Arrays.toString(shorts) + buffer.hashCode());
    }

    public static void main(String[] args) throws Exception {
        checkFusedMultiplyAdd();
        checkChecksums();
        checkArrays();
        checkCachedResults();
        checkThreads();
        checkMemory();
    }
}

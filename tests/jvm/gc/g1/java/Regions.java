import java.lang.management.*;
import java.lang.ref.*;
import java.util.*;

/** The scenario that the first argument names. Each prints the same on every correct G1. */
public class Regions {
    static final int MB = 1 << 20;
    static Object garbage;
    static volatile boolean isFinalized;

    public static class Unloadable {}

    static void churn(int megabytes) {
        for (int i = 0; i < megabytes * 1024; i++) garbage = new byte[1008];
    }

    static void beans() {
        churn(40);
        System.gc();
        for (GarbageCollectorMXBean bean : ManagementFactory.getGarbageCollectorMXBeans()) {
            System.out.println(List.of(bean.getName(), List.of(bean.getMemoryPoolNames()), bean.getCollectionCount() > 0));
        }
        TreeSet<String> pools = new TreeSet<>();
        for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
            if (pool.getType() != MemoryType.HEAP) continue;
            pools.add(List.of(pool.getName(), pool.getUsage().getMax(), pool.isUsageThresholdSupported()).toString());
        }
        System.out.println(pools);
    }

    /** Most arrays die at once. One is reachable only from an old array, and one only from a young object. */
    static void humongous() {
        Object[] old = new Object[1];
        System.gc();
        old[0] = filled(1);
        long[][] young = {filled(2)};
        for (int i = 0; i < 100; i++) garbage = filled(i);
        System.out.println(Arrays.stream((long[]) old[0]).sum());
        System.out.println(Arrays.stream(young[0]).sum());
    }

    static long[] filled(long value) {
        long[] array = new long[MB / 8];
        if (array[array.length - 1] != 0) throw new AssertionError("a reused region is not zero");
        Arrays.fill(array, value);
        return array;
    }

    /** Half of the heap is free, but only moving the humongous objects makes that half contiguous. */
    static void fragmentation() {
        byte[][] arrays = new byte[24][];
        for (int i = 0; i < arrays.length; i++) Arrays.fill(arrays[i] = new byte[MB - 64], (byte) i);
        for (int i = 0; i < arrays.length; i += 2) arrays[i] = null;
        garbage = new byte[13 * MB];
        for (int i = 1; i < arrays.length; i += 2) System.out.println(arrays[i][0] + arrays[i][MB - 65]);
    }

    /** More cards refer into one young region than its remembered set can hold. */
    static void popular() {
        Object[] old = new Object[2 * MB];
        int[] target = {7};
        for (int i = 0; i < old.length; i += 128) old[i] = target;
        churn(40);
        int sum = 0;
        for (int i = 0; i < old.length; i += 128) sum += old[i] == target ? ((int[]) old[i])[0] : 0;
        System.out.println(sum);
    }

    /** Everything survives, in a young generation that leaves too few regions for the copies. */
    static void survivors() {
        ArrayList<long[]> list = new ArrayList<>();
        for (int i = 0; i < 100_000; i++) list.add(Arrays.copyOf(new long[] {i}, 24));
        churn(8);
        System.out.println(list.stream().mapToLong(array -> array[0]).sum());
    }

    /** Old objects die, with -XX:+ExplicitGCInvokesConcurrent and -XX:MaxTenuringThreshold=0. */
    @SuppressWarnings("removal")
    static void weak() throws Exception {
        ClassLoader loader = new ClassLoader(null) {
            @Override
            protected Class<?> findClass(String name) throws ClassNotFoundException {
                try (var stream = Regions.class.getResourceAsStream(name + ".class")) {
                    byte[] bytes = stream.readAllBytes();
                    return defineClass(name, bytes, 0, bytes.length);
                } catch (java.io.IOException e) {
                    throw new ClassNotFoundException(name);
                }
            }
        };
        Object[] strong = {new Object(), new Object(), new Object(), new String(new char[] {'q', 'z', '!'}).intern(),
            loader.loadClass("Regions$Unloadable").getConstructor().newInstance(), null, new Object() {
                @Override
                protected void finalize() {
                    isFinalized = true;
                }
            }};
        loader = null;
        ReferenceQueue<Object> queue = new ReferenceQueue<>();
        Object kept = new Object();
        List<Reference<?>> references = List.of(new WeakReference<>(strong[0]), new SoftReference<>(strong[1]),
            new PhantomReference<>(strong[2], queue), new WeakReference<>(strong[3]),
            new WeakReference<>(strong[4].getClass()), new WeakReference<>(kept));
        System.gc();
        Arrays.fill(strong, null);
        System.gc();
        for (Reference<?> reference : references) System.out.println(reference.refersTo(null));
        System.out.println(queue.remove() == references.get(2));
        while (!isFinalized) Thread.yield();
        System.out.println(ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount() > 0);
        Reference.reachabilityFence(kept);
    }

    /** Keeps 6 MB alive through several young collections. */
    static void retain() {
        byte[][] arrays = new byte[6 * 1024][];
        for (int i = 0; i < arrays.length; i++) arrays[i] = new byte[1008];
        churn(24);
        garbage = new byte[3 * MB / 2];
        System.out.println(arrays.length);
    }

    public static void main(String[] args) throws Exception {
        Regions.class.getDeclaredMethod(args[0]).invoke(null);
    }
}

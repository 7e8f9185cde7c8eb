/** Prints Runtime's heap sizes in kilobytes: max and total, then what is in use with and without a 4 MB array. */
public class HeapSizes {
    static final Runtime runtime = Runtime.getRuntime();
    static Object retained, sink;

    static long measureUsedBytes() {
        System.gc();
        return runtime.totalMemory() - runtime.freeMemory();
    }

    public static void main(String[] args) {
        System.err.println(runtime.maxMemory() >> 10);
        System.err.println(runtime.totalMemory() >> 10);
        for (int i = 0; i < 20 * 1024; i++) sink = new byte[1008];
        retained = new byte[4 << 20];
        System.err.println(measureUsedBytes() >> 10);
        retained = null;
        System.err.println(measureUsedBytes() >> 10);
    }
}

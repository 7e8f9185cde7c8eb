import java.util.concurrent.CountDownLatch;

/** Large workloads for tools/scale.py: `Scale WORKLOAD N`. Each checks its own result. */
public class Scale {
    record Link(Link next, int value) {}

    static Object sink;
    static int counter;

    static void check(boolean condition) {
        if (!condition) throw new AssertionError();
    }

    /** Allocates n megabytes in small arrays. */
    static void allocateGarbage(int n) {
        for (long i = 0; i < n * 1024L * 1024 / 128; i++) sink = new byte[112];
    }

    /** Prints the nanoseconds of the fastest of five full collections with n live objects. */
    static void timeFullCollection(int n) {
        Link head = null;
        for (int i = 0; i < n; i++) head = new Link(head, i);
        long minNanos = Long.MAX_VALUE;
        for (int round = 0; round < 5; round++) {
            long start = System.nanoTime();
            System.gc();
            minNanos = Math.min(minNanos, System.nanoTime() - start);
        }
        for (; head != null; head = head.next) check(head.value == --n);
        check(n == 0);
        System.out.println(minNanos);
    }

    /** Allocates 500 megabytes below n frames. */
    static void allocateBelowFrames(int n) {
        if (n == 0) allocateGarbage(500);
        else allocateBelowFrames(n - 1);
    }

    static synchronized void incrementCounter() {
        counter++;
    }

    /** Keeps n threads alive at once, across a collection. */
    static void runConcurrently(Thread.Builder builder, int n) throws InterruptedException {
        CountDownLatch started = new CountDownLatch(n), release = new CountDownLatch(1);
        Thread[] threads = new Thread[n];
        for (int i = 0; i < n; i++) {
            threads[i] = builder.start(() -> {
                started.countDown();
                try {
                    release.await();
                    incrementCounter();
                } catch (InterruptedException e) {
                    throw new AssertionError(e);
                }
            });
        }
        started.await();
        System.gc();
        release.countDown();
        for (Thread thread : threads) thread.join();
        check(counter == n);
    }

    static void runSequentially(int n) throws InterruptedException {
        for (int i = 0; i < n; i++) Thread.ofPlatform().start(Scale::incrementCounter).join(3_600_000);
        check(counter == n);
    }

    public static void main(String[] args) throws InterruptedException {
        int n = Integer.parseInt(args[1]);
        switch (args[0]) {
            case "churn" -> allocateGarbage(n);
            case "list" -> timeFullCollection(n);
            case "deep" -> allocateBelowFrames(n);
            case "platform" -> runConcurrently(Thread.ofPlatform(), n);
            case "virtual" -> runConcurrently(Thread.ofVirtual(), n);
            case "short" -> runSequentially(n);
            default -> throw new IllegalArgumentException(args[0]);
        }
    }
}

import java.util.Random;

/** Nested, recursive and contended locks on objects that collections move, and thousands of monitors at once. */
public class LockStress {
    static class Counter {
        int count;
        synchronized double addRecursively(int depth) { return depth == 0 ? ++count : addRecursively(depth - 1); }
    }

    static final Counter[] COUNTERS = new Counter[12];
    static volatile Object garbage;

    /** Locks counters in ascending order from `index`, so that no two threads deadlock. */
    static void lockFrom(int index, Random random) {
        if (index >= COUNTERS.length) return;
        Counter counter = COUNTERS[index];
        synchronized (counter) {
            int count = counter.count;
            garbage = new byte[2000];
            if (random.nextInt(8) == 0) Thread.yield();
            if (counter.addRecursively(random.nextInt(11)) != count + 1) throw new AssertionError("lost update");
            lockFrom(index + 1 + random.nextInt(2), random);
            if (!Thread.holdsLock(counter)) throw new AssertionError("lock released early");
        }
    }

    static long holdMonitors(Object[] objects, int index) {
        if (index == objects.length) {
            System.gc();
            return 0;
        }
        int hash = index % 2 == 0 ? objects[index].hashCode() : 0;
        synchronized (objects[index]) {
            long sum = holdMonitors(objects, index + 1);
            synchronized (objects[index]) { objects[index].notify(); }
            return sum + (hash == 0 || hash == objects[index].hashCode() ? 1 : 0);
        }
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < COUNTERS.length; i++) COUNTERS[i] = new Counter();
        Thread[] threads = new Thread[3];
        for (int i = 0; i < threads.length; i++) {
            Random random = new Random(i);
            threads[i] = new Thread() {
                public void run() {
                    for (int round = 0; round < 150; round++) lockFrom(random.nextInt(4), random);
                }
            };
            threads[i].start();
        }
        for (Thread thread : threads) thread.join();
        for (Counter counter : COUNTERS) System.out.println(counter.count);

        Object[] objects = new Object[2500];
        for (int i = 0; i < objects.length; i++) objects[i] = i % 3 == 0 ? new long[i % 7] : new Counter();
        for (int round = 0; round < 2; round++) {
            System.out.println(holdMonitors(objects, 0));
            System.gc();
        }
        int heldCount = 0, arrayCount = 0;
        for (Object object : objects) {
            if (Thread.holdsLock(object)) heldCount++;
            if (object instanceof long[]) arrayCount++;
        }
        System.out.println(heldCount);
        System.out.println(arrayCount);
    }
}

import java.util.Random;
import jdk.internal.misc.Unsafe;

/** Prints the mark word in each lock state, without the bits that differ between runs. */
public class MarkStates {
    static final Unsafe UNSAFE = Unsafe.getUnsafe();
    static final long KLASS_BITS = UNSAFE.getLong(new Object(), 0L) >>> 42;
    static final StringBuilder OUTPUT = new StringBuilder();

    static void printMark(String title, Object object) {
        long mark = UNSAFE.getLong(object, 0L);
        OUTPUT.append(title).append(": lock ").append(mark & 3);
        if (mark >>> 42 == KLASS_BITS && (mark >>> 2 & (1L << 40) - 1) == 0) {
            OUTPUT.append(", empty");
        }
        OUTPUT.append('\n');
    }

    static void printHash(String title, Object object) {
        int hash = object.hashCode();
        long mark = UNSAFE.getLong(object, 0L);
        boolean isInPlace = mark == (KLASS_BITS << 42 | (long) hash << 11 | mark & 3);
        OUTPUT.append(title).append(": lock ").append(mark & 3).append(", hash in place ").append(isInPlace).append('\n');
    }

    static void printLockBits(Object[] objects) {
        for (Object object : objects) OUTPUT.append(UNSAFE.getLong(object, 0L) & 3);
        OUTPUT.append(' ');
    }

    /** Locks objects[order[depth]] and the following ones, and prints all lock bits on the way in and out. */
    static void lockInOrder(Object[] objects, int[] order, int depth) {
        printLockBits(objects);
        if (depth < order.length) {
            synchronized (objects[order[depth]]) { lockInOrder(objects, order, depth + 1); }
            printLockBits(objects);
        }
    }

    static Object[] createObjects(int count) {
        Object[] objects = new Object[count];
        for (int i = 0; i < count; i++) objects[i] = new Object();
        return objects;
    }

    static Thread startBlockedThread(Object lock) {
        Thread thread = new Thread() {
            public void run() { synchronized (lock) { } }
        };
        thread.start();
        while (thread.getState() != Thread.State.BLOCKED) Thread.yield();
        return thread;
    }

    public static void main(String[] args) throws Exception {
        Object lock = new Object();
        printMark("new", lock);
        synchronized (lock) {
            printMark("locked", lock);
            synchronized (lock) { printMark("recursive", lock); }
            lock.notifyAll();
            printMark("notified", lock);
        }
        printMark("released", lock);
        printHash("hashed", lock);
        synchronized (lock) { printHash("hashed, then locked", lock); }

        lock = new Object();
        synchronized (lock) { printHash("locked, then hashed", lock); }

        lock = new Object();
        synchronized (lock) {
            synchronized (lock) { lock.wait(1); }
            printMark("after wait", lock);
            printHash("after wait", lock);
            OUTPUT.append(Thread.holdsLock(lock)).append('\n');
        }
        OUTPUT.append(Thread.holdsLock(lock)).append('\n');

        lock = new Object();
        Thread contender;
        synchronized (lock) {
            contender = startBlockedThread(lock);
            printMark("contended", lock);
            synchronized (lock) { printHash("contended and recursive", lock); }
        }
        contender.join();

        // A full lock stack gives up a contended lock before its oldest one.
        Object[] objects = createObjects(9);
        synchronized (objects[0]) {
            synchronized (objects[1]) {
                contender = startBlockedThread(objects[1]);
                lockInOrder(objects, new int[] {2, 3, 4, 5, 6, 7, 8}, 0);
            }
        }
        contender.join();

        Random random = new Random(25);
        for (int round = 0; round < 150; round++) {
            objects = createObjects(1 + random.nextInt(14));
            int[] order = new int[random.nextInt(20)];
            for (int i = 0; i < order.length; i++) {
                order[i] = i > 0 && random.nextInt(3) == 0 ? order[i - 1] : random.nextInt(objects.length);
            }
            lockInOrder(objects, order, 0);
            OUTPUT.append('\n');
        }
        System.out.print(OUTPUT);
    }
}

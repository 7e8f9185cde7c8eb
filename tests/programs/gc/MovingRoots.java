// Collects at every point where a frame or a header is in an unusual state.
import java.lang.ref.WeakReference;
import java.lang.reflect.InvocationTargetException;
import java.util.stream.Stream;

public class MovingRoots {
    static class Late {
        static final String NAME = "late " + collect(1);
    }

    static class Broken {
        static final int VALUE = collect(1) / collect(0);
    }

    static class Unloaded extends RuntimeException {}

    static class Pair {
        final Object left, right;

        Pair(Object left, long padding, Object right) {
            collect(0);
            this.left = left;
            this.right = right;
        }
    }

    static int collect(int result) {
        System.gc();
        return result;
    }

    static Object allocate(String text) {
        return new StringBuilder(text);
    }

    static void checkSlotTypeChange() {
        for (int round = 0; round < 2; round++) {
            {
                Object text = allocate("slot");
                System.out.println(collect(round) + " " + text);
            }
            {
                long addressLikeLong = (4L << 30) + 8;
                System.out.println(collect(round) + " " + addressLikeLong);
            }
        }
    }

    static void checkHandlers() {
        Object liveInHandler = allocate("handler");
        try {
            try {
                new Pair(allocate("lost"), Broken.VALUE, null);
            } catch (Unloaded e) {
                System.out.println("wrong handler");
            } finally {
                collect(0);
            }
        } catch (ExceptionInInitializerError e) {
            System.out.println(collect(0) + " " + liveInHandler + " " + e.getCause());
        }
    }

    synchronized Object recursivelyLocked(int depth, Object result) {
        int hash = hashCode();
        Object returned = depth == collect(0) ? result : recursivelyLocked(depth - 1, result);
        return hash == hashCode() && Thread.holdsLock(this) ? returned : "lock or hash lost";
    }

    static void checkHeaders() throws InterruptedException {
        for (int kind = 0; kind < 8; kind++) {
            Object lock = new Object();
            int hash = (kind & 1) != 0 ? lock.hashCode() : 0;
            synchronized (lock) {
                collect(0);
                synchronized (lock) {
                    if ((kind & 2) != 0) lock.wait(1);
                    if ((kind & 4) != 0) hash = lock.hashCode();
                    collect(0);
                }
                System.out.print(Thread.holdsLock(lock) + " ");
            }
            collect(0);
            System.out.println(Thread.holdsLock(lock) + " " + ((kind & 5) == 0 || hash == lock.hashCode()));
        }
    }

    public static void fail(Object argument) {
        throw new IllegalStateException("thrown after " + collect(1));
    }

    static void checkVmRetainsNothing() throws Exception {
        Object argument = new Object(), lock = new Object();
        Throwable thrown = null;
        try {
            MovingRoots.class.getMethod("fail", Object.class).invoke(null, argument);
        } catch (InvocationTargetException e) {
            thrown = e.getCause();
        }
        synchronized (lock) {
            lock.wait(1);
        }
        Thread ended = new Thread(() -> {});
        ended.start();
        ended.join(3_600_000);
        String interned = ("interned " + collect(7)).intern(), kept = ("kept " + collect(7)).intern();
        var references = Stream.of(argument, thrown, lock, ended, interned).map(WeakReference::new).toList();
        argument = lock = thrown = null;
        ended = null;
        interned = null;
        for (WeakReference<?> reference : references) {
            for (int i = 0; i < 20 && !reference.refersTo(null); i++) Thread.sleep(collect(5));
            System.out.println("released " + reference.refersTo(null));
        }
        System.out.println("still interned " + (kept == ("kept " + collect(7)).intern()));
    }

    public static void main(String[] args) throws Exception {
        checkSlotTypeChange();
        Pair pair = new Pair(allocate("operand"), collect(2), Late.NAME);
        System.out.println(pair.left + " " + pair.right);
        checkHandlers();
        System.out.println(new MovingRoots().recursivelyLocked(3, allocate("result")));
        checkHeaders();
        checkVmRetainsNothing();
    }
}

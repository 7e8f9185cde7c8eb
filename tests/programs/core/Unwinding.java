/** Exceptions and stack overflows that pass through monitors, class initializers and the VM's own calls. */
public class Unwinding {
    static final Object LOCK = new Object();
    static int depth, cleanups;

    static class Broken {
        static int value = 1 / Integer.parseInt("0");
    }

    static class BrokenChild extends Broken {
        static int other = 2;
    }

    static class Fatal {
        static {
            if (depth >= 0) throw new AssertionError("not wrapped");
        }
    }

    static class OverflowingInitializer {
        static int value = recurse(0);
    }

    static class Nested {
        static int value = Inner.value;

        static class Inner {
            static int value = ((int[]) LOCK)[0];
        }
    }

    static class Quiet extends RuntimeException {
        @Override
        public String getMessage() {
            System.out.println("getMessage was called");
            return "overridden";
        }
    }

    static class ThrowsQuiet {
        static {
            if (depth >= 0) throw new Quiet();
        }
    }

    static class Loop {
        @Override
        public String toString() {
            return "(" + this + ")";
        }
    }

    static int recurse(int n) {
        return recurse(n + 1) + 1;
    }

    static synchronized double recurseLocked(long a, double b) {
        synchronized (LOCK) {
            depth++;
            try {
                return recurseLocked(a + 1, b) + b;
            } finally {
                cleanups++;
            }
        }
    }

    synchronized void fail(int n) {
        if (n == 0) throw new IllegalStateException("from the bottom");
        synchronized (LOCK) {
            fail(n - 1);
        }
    }

    /** Catches its own overflow, and then calls again at the stack limit. */
    static int retryAfterOverflow() {
        try {
            return retryAfterOverflow();
        } catch (StackOverflowError e) {
            return String.valueOf(new int[3].clone().length).length();
        }
    }

    static long sum(int n) {
        return n == 0 ? 0 : n + sum(n - 1);
    }

    static void attempt(int caseIndex) throws Exception {
        switch (caseIndex) {
            case 0 -> System.out.println(Broken.value);
            case 1 -> System.out.println(BrokenChild.other);
            case 2 -> new Fatal();
            case 3 -> System.out.println(OverflowingInitializer.value);
            case 4 -> System.out.println(Nested.value);
            case 5 -> new ThrowsQuiet();
            case 6 -> new Loop().toString();
            default -> LOCK.notify();
        }
    }

    public static void main(String[] args) throws Exception {
        for (int caseIndex = 0; caseIndex < 8; caseIndex++) {
            for (int round = 0; round < 2; round++) {
                try {
                    attempt(caseIndex);
                } catch (Throwable e) {
                    for (Throwable t = e; t != null; t = t.getCause()) {
                        StackTraceElement[] trace = t.getStackTrace();
                        boolean overflow = t instanceof StackOverflowError;
                        System.out.println(caseIndex + ": " + t + (overflow || trace.length == 0 ? " " + trace.length : " at " + trace[0]));
                    }
                }
            }
        }
        depth = 0;
        try {
            recurseLocked(0, 1);
        } catch (StackOverflowError e) {
            System.out.println((cleanups > 100) + " " + Thread.holdsLock(LOCK) + " " + Thread.holdsLock(Unwinding.class));
        }
        Unwinding receiver = new Unwinding();
        try {
            receiver.fail(100);
        } catch (IllegalStateException e) {
            System.out.println(e.getStackTrace().length + " " + Thread.holdsLock(receiver) + " " + Thread.holdsLock(LOCK));
        }
        System.out.println(retryAfterOverflow() + " " + sum(8000));
    }
}

// Checks each way to block: the state that it shows, and how an interrupt, a permit or a timeout ends it.
import java.util.concurrent.locks.LockSupport;

public class BlockingStates {
    interface Blocking {
        void run() throws InterruptedException;
    }

    static final Object lock = new Object();
    static volatile int iterationCount;
    static volatile boolean stop;

    static Thread start(Blocking body, Thread.State expectedState) {
        Thread thread = new Thread(() -> {
            try {
                body.run();
                System.out.println("  returned, interrupted " + Thread.interrupted());
            } catch (InterruptedException e) {
                System.out.println("  " + e + ", interrupted " + Thread.interrupted());
            }
        });
        thread.start();
        while (thread.getState() != expectedState) Thread.yield();
        return thread;
    }

    static void interrupt(String title, Thread.State state, Blocking body) throws InterruptedException {
        System.out.println(title);
        Thread thread = start(body, state);
        System.gc();
        thread.interrupt();
        thread.join();
        System.out.println("  " + thread.getState() + " " + thread.isAlive());
    }

    static void await(long milliseconds) throws InterruptedException {
        synchronized (lock) {
            synchronized (lock) {
                try {
                    lock.wait(milliseconds);
                } finally {
                    System.out.println("  holds the lock " + Thread.holdsLock(lock));
                }
            }
        }
    }

    static void parkUntilInterrupted(Runnable park) {
        while (!Thread.currentThread().isInterrupted()) park.run();
    }

    /** A thread that takes the lock again at once, and is nearly always preempted inside it, must not starve others. */
    static void checkNoStarvation() throws InterruptedException {
        Thread owner = new Thread(() -> {
            while (!stop) {
                synchronized (lock) {
                    for (int i = 0; i < 1000; i++) iterationCount++;
                }
            }
        });
        owner.start();
        for (int i = 0; i < 5; i++) {
            for (int seen = iterationCount; iterationCount == seen; ) Thread.onSpinWait();
            synchronized (lock) {
                if (iterationCount % 1000 != 0) System.out.println("exclusion broken");
            }
        }
        stop = true;
        owner.join();
        System.out.println("nobody starved");
    }

    public static void main(String[] args) throws Exception {
        Thread main = Thread.currentThread();
        interrupt("sleep", Thread.State.TIMED_WAITING, () -> Thread.sleep(Long.MAX_VALUE));
        interrupt("wait", Thread.State.WAITING, () -> await(0));
        interrupt("timed wait", Thread.State.TIMED_WAITING, () -> await(Long.MAX_VALUE));
        interrupt("join", Thread.State.WAITING, main::join);
        interrupt("park", Thread.State.WAITING, () -> parkUntilInterrupted(LockSupport::park));
        interrupt("parkUntil", Thread.State.TIMED_WAITING,
                () -> parkUntilInterrupted(() -> LockSupport.parkUntil(Long.MAX_VALUE)));

        Thread contender;
        synchronized (lock) {
            contender = start(() -> { synchronized (lock) {} }, Thread.State.BLOCKED);
            contender.interrupt();
            Thread.sleep(5);
            System.out.println("an interrupted entrant stays " + contender.getState());
        }
        contender.join();

        Thread waiter = start(() -> await(0), Thread.State.WAITING);
        synchronized (lock) {
            lock.notify();
            Thread.sleep(5);
            System.out.println("a notified waiter is " + waiter.getState());
        }
        waiter.join();

        LockSupport.unpark(main);
        LockSupport.park();
        LockSupport.parkUntil(1);
        long start = System.nanoTime();
        await(20);
        System.out.println("waited long enough " + (System.nanoTime() - start >= 20_000_000));
        try {
            lock.notify();
        } catch (IllegalMonitorStateException e) {
            System.out.println(e);
        }
        checkNoStarvation();

        Thread spinner = new Thread(() -> { while (true) {} });
        spinner.setDaemon(true);
        spinner.start();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("hook")));
        Thread.startVirtualThread(() -> System.exit(7));
        main.join();
    }
}

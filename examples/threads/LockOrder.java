import java.util.concurrent.locks.ReentrantLock;

/** Two threads take a monitor and a ReentrantLock in opposite orders. */
public class LockOrder {
    static final Object LEDGER = new Object();
    static final ReentrantLock JOURNAL = new ReentrantLock();

    static void post() {
        synchronized (LEDGER) {
            JOURNAL.lock();
            JOURNAL.unlock();
        }
    }

    static void audit() {
        JOURNAL.lock();
        try {
            synchronized (LEDGER) {
                System.out.println("audited");
            }
        } finally {
            JOURNAL.unlock();
        }
    }

    public static void main(String[] args) {
        new Thread(LockOrder::post, "poster").start();
        new Thread(LockOrder::audit, "auditor").start();
    }
}

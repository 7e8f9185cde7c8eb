import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;

/** Locks: transfers under two monitors, a ReentrantLock and an atomic counter. */
public class Accounts extends Kernel {
    static final class Account {
        long balance = 1000;
    }

    @Override
    long run(int steps) {
        Account[] accounts = {new Account(), new Account(), new Account()};
        ReentrantLock journal = new ReentrantLock();
        AtomicLong transfers = new AtomicLong();
        long moved = 0;
        for (int i = 0; i < steps / 10; i++) {
            Account from = accounts[i % 3];
            Account to = accounts[(i + 1) % 3];
            synchronized (from) {
                synchronized (to) {
                    from.balance -= i & 15;
                    to.balance += i & 15;
                }
            }
            journal.lock();
            try {
                moved += i & 15;
            } finally {
                journal.unlock();
            }
            transfers.incrementAndGet();
        }
        return moved + transfers.get() + accounts[0].balance;
    }

    public static void main(String[] args) {
        new Accounts().measure(args);
    }
}

/** Uncontended locks: a synchronized block, and a synchronized method that takes the same lock again. */
public class Locks extends Kernel {
    private long total;

    private synchronized void add(int amount) {
        total += amount;
    }

    @Override
    long run(int steps) {
        for (int step = 0; step < steps; step += 2) {
            synchronized (this) {
                add(step);
            }
        }
        return total;
    }

    public static void main(String[] args) {
        new Locks().measure(args);
    }
}

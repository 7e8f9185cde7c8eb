import java.util.*;
import java.util.concurrent.*;

/** The textbook faults. The argument selects one. */
public class Faults {
    static final Object LEFT = new Object(), RIGHT = new Object();
    static int count;
    static boolean isDone;

    static void runAll(Runnable... bodies) throws InterruptedException {
        Thread[] threads = new Thread[bodies.length];
        for (int i = 0; i < bodies.length; i++) (threads[i] = new Thread(bodies[i], "t" + i)).start();
        for (Thread thread : threads) thread.join();
    }

    static void increment() {
        int value = count;  // read count
        count = value + 1;  // write count
    }

    static void lockBoth(Object first, Object second) {
        synchronized (first) {
            synchronized (second) {  // second lock
                count++;
            }
        }
    }

    static void awaitNotification() {
        synchronized (LEFT) {
            try {
                LEFT.wait();  // unguarded wait
            } catch (InterruptedException e) {
                throw new AssertionError(e);
            }
        }
    }

    static void sleep(long milliseconds) {
        try {
            Thread.sleep(milliseconds);
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
    }

    public static void main(String[] args) throws Exception {
        switch (args[0]) {
            case "lostUpdate" -> runAll(Faults::increment, Faults::increment);
            case "checkThenAct" -> {
                Queue<String> queue = new ConcurrentLinkedQueue<>(List.of("only"));
                Runnable take = () -> { if (!queue.isEmpty()) queue.remove(); };
                runAll(take, take);
            }
            case "lockOrder" -> runAll(() -> lockBoth(LEFT, RIGHT), () -> lockBoth(RIGHT, LEFT));
            case "missedNotify" -> runAll(Faults::awaitNotification, () -> { synchronized (LEFT) { LEFT.notify(); } });
            case "otherVariables" -> {
                List<Integer> list = new ArrayList<>();
                long[] cell = {0};
                runAll(() -> { list.add(1); cell[0] = 1; }, () -> { cell[0] = 2; list.add(2); });
                runAll(() -> { synchronized (LEFT) { isDone = true; } }, () -> { synchronized (RIGHT) { isDone = true; } });
                new Thread(() -> count = 7).start();
                sleep(3_600_000);  // a sleep orders nothing
            }
            case "endless" -> {
                new Thread(() -> isDone = true).start();
                if (!isDone) while (true) sleep(10);
            }
            case "input" -> {
                runAll(() -> {});
                count = new Scanner(System.in).nextInt();
            }
            default -> throw new IllegalArgumentException(args[0]);
        }
        System.out.println("count = " + count);
    }
}

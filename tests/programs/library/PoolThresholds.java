// Checks the usage and collection thresholds of memory pools, contention times, and deadlocks of virtual threads.
import java.lang.management.*;
import java.util.concurrent.*;
import javax.management.*;

public class PoolThresholds {
    static Object retained;

    static void waitUntilBlocked(Thread thread) throws InterruptedException {
        while (thread.getState() != Thread.State.BLOCKED) Thread.sleep(1);
    }

    static void checkThresholds() throws Exception {
        MemoryPoolMXBean old = ManagementFactory.getMemoryPoolMXBeans().stream()
                .filter(pool -> pool.getType() == MemoryType.HEAP && pool.isUsageThresholdSupported()).findFirst().get();
        BlockingQueue<String> types = new LinkedBlockingQueue<>();
        ((NotificationEmitter) ManagementFactory.getMemoryMXBean()).addNotificationListener((n, _) -> types.add(n.getType()), null, null);
        System.gc();
        old.setUsageThreshold(old.getUsage().getUsed() + (4 << 20));
        System.out.println(old.isUsageThresholdExceeded() + " " + old.getUsageThresholdCount());
        retained = new byte[8 << 20];
        System.gc();
        System.out.println(types.take() + " " + old.isUsageThresholdExceeded() + " " + old.getUsageThresholdCount());
        old.setCollectionUsageThreshold(1);
        System.gc();
        System.out.println(types.take() + " " + old.isCollectionUsageThresholdExceeded() + " " + old.getUsageThresholdCount());
    }

    static void checkContentionTimes(ThreadMXBean bean) throws Exception {
        long id = Thread.currentThread().threadId();
        System.out.println(bean.getThreadInfo(id).getWaitedTime());
        bean.setThreadContentionMonitoringEnabled(true);
        Object lock = new Object();
        Thread contender = new Thread(() -> {
            synchronized (lock) {}
        });
        synchronized (lock) {
            contender.start();
            waitUntilBlocked(contender);
            Thread.sleep(30);
            ThreadInfo info = bean.getThreadInfo(contender.threadId());
            System.out.println((info.getBlockedTime() >= 20) + " " + info.getWaitedTime());
        }
        System.out.println(bean.getThreadInfo(id).getWaitedTime() >= 20);
    }

    static void checkVirtualDeadlock(ThreadMXBean bean) throws Exception {
        Object[] locks = {new Object(), new Object()};
        Phaser bothLocked = new Phaser(3);
        Thread[] threads = new Thread[2];
        for (int index = 0; index < 2; index++) {
            Object first = locks[index], second = locks[1 - index];
            threads[index] = Thread.startVirtualThread(() -> {
                synchronized (first) {
                    bothLocked.arriveAndAwaitAdvance();
                    synchronized (second) {}
                }
            });
        }
        bothLocked.arriveAndAwaitAdvance();
        for (Thread thread : threads) waitUntilBlocked(thread);
        System.out.println(bean.findMonitorDeadlockedThreads() + " " + bean.findDeadlockedThreads());
    }

    public static void main(String[] args) throws Exception {
        checkThresholds();
        System.out.println(ManagementFactory.getMemoryPoolMXBeans().stream()
                .anyMatch(pool -> pool.getName().startsWith("Code") && pool.getUsage().getUsed() > 0));
        checkContentionTimes(ManagementFactory.getThreadMXBean());
        checkVirtualDeadlock(ManagementFactory.getThreadMXBean());
    }
}

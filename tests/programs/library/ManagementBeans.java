import java.lang.management.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.*;

/** The values of the java.lang.management beans that are the same on every VM. */
public class ManagementBeans {
    static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();

    interface Action { void run() throws Exception; }

    static void show(String label, Object... values) { System.out.println(label + ": " + Arrays.toString(values)); }

    static Thread startDaemon(String name, Action action) {
        return Thread.ofPlatform().name(name).daemon().start(() -> {
            try {
                action.run();
            } catch (Exception e) {
                throw new AssertionError(e);
            }
        });
    }

    public static void main(String[] args) throws Exception {
        var runtime = ManagementFactory.getRuntimeMXBean();
        show("runtime", runtime.getPid() == ProcessHandle.current().pid(), runtime.getUptime() > 0,
                Math.abs(runtime.getStartTime() + runtime.getUptime() - System.currentTimeMillis()) < 5000);

        var classes = ManagementFactory.getClassLoadingMXBean();
        long loaded = classes.getTotalLoadedClassCount();
        new Object() { };
        show("classes", loaded > 400, classes.getTotalLoadedClassCount() > loaded, classes.isVerbose());

        var system = (com.sun.management.UnixOperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
        show("system", system.getAvailableProcessors() == Runtime.getRuntime().availableProcessors(),
                system.getTotalMemorySize() >= system.getFreeMemorySize(), system.getProcessCpuTime() > 0,
                system.getOpenFileDescriptorCount() >= 3, system.getCommittedVirtualMemorySize() > 0,
                system.getCpuLoad() <= 1, system.getProcessCpuLoad() <= 1);
        checkMemory();
        checkThreads();
    }

    static long countCollections() {
        long count = 0;
        for (var collector : ManagementFactory.getGarbageCollectorMXBeans()) count += collector.getCollectionCount();
        return count;
    }

    static void checkMemory() {
        var memory = ManagementFactory.getMemoryMXBean();
        long before = countCollections();
        byte[] retained = new byte[8 << 20];
        memory.gc();
        MemoryUsage heap = memory.getHeapMemoryUsage();
        show("memory", countCollections() > before, heap.getUsed() > retained.length, heap.getUsed() <= heap.getMax(),
                memory.getNonHeapMemoryUsage().getUsed() > 0);
        long survived = 0, peak = 0;
        boolean managed = true;
        for (var pool : ManagementFactory.getMemoryPoolMXBeans()) {
            managed &= pool.getMemoryManagerNames().length > 0 && pool.getUsage() != null;
            if (pool.getType() == MemoryType.HEAP) {
                survived += pool.getCollectionUsage().getUsed();
                peak += pool.getPeakUsage().getUsed();
            }
        }
        show("pools", managed, survived > retained.length, peak >= survived);
    }

    static void checkThreads() throws Exception {
        show("no deadlock", THREADS.findDeadlockedThreads(), THREADS.findMonitorDeadlockedThreads());
        long started = THREADS.getTotalStartedThreadCount(), time = THREADS.getCurrentThreadCpuTime();
        Object first = new StringBuilder(), second = new ArrayList<>(), third = new BitSet(), signal = new Random();
        var lock = new ReentrantLock();
        var all = new CountDownLatch(4);
        Action meet = () -> { all.countDown(); while (all.getCount() > 0) Thread.yield(); };
        List<Thread> threads = List.of(
                startDaemon("a", () -> { synchronized (first) { meet.run(); synchronized (second) { } } }),
                startDaemon("b", () -> { synchronized (second) { meet.run(); synchronized (first) { } } }),
                startDaemon("c", () -> { lock.lock(); meet.run(); synchronized (third) { } }),
                startDaemon("d", () -> { synchronized (third) { meet.run(); lock.lock(); } }),
                startDaemon("e", () -> { synchronized (signal) { signal.wait(); } }));
        for (long[] ids; (ids = THREADS.findDeadlockedThreads()) == null || ids.length < 4; ) Thread.sleep(5);
        while (threads.getLast().getState() != Thread.State.WAITING) Thread.sleep(5);
        show("deadlocked", getThreadNames(THREADS.findDeadlockedThreads()), getThreadNames(THREADS.findMonitorDeadlockedThreads()));

        for (ThreadInfo info : THREADS.dumpAllThreads(true, true)) {
            if (info.getThreadName().length() > 1) continue;
            show(info.getThreadName(), info.getThreadState(), info.getLockInfo().getClassName(),
                    info.getLockOwnerName(), info.getStackTrace()[0].getMethodName(),
                    info.getBlockedCount() + info.getWaitedCount() > 0, info.getBlockedTime());
            for (var monitor : info.getLockedMonitors())
                show("  locked", monitor.getClassName(), monitor.getLockedStackFrame());
            for (var owned : info.getLockedSynchronizers()) show("  owns", owned.getClassName());
        }
        long id = threads.getFirst().threadId();
        show("depth", THREADS.getThreadInfo(id).getStackTrace().length, THREADS.getThreadInfo(id, 2).getStackTrace().length);
        show("no such thread", THREADS.getThreadInfo(1 << 30), THREADS.getThreadCpuTime(1 << 30));
        show("counts", THREADS.getTotalStartedThreadCount() - started >= 5, THREADS.getDaemonThreadCount() >= 5,
                THREADS.getThreadCount() <= THREADS.getPeakThreadCount(), THREADS.getCurrentThreadCpuTime() > time);
    }

    static Set<String> getThreadNames(long[] ids) {
        var names = new TreeSet<String>();
        for (ThreadInfo info : THREADS.getThreadInfo(ids)) names.add(info.getThreadName());
        return names;
    }
}

import com.sun.management.*;
import java.lang.management.ManagementFactory;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.LockSupport;
import javax.management.*;
import javax.management.openmbean.CompositeData;

/** Allocated bytes, notifications of collections and dumpThreads, as far as they agree with HotSpot's Serial. */
public class Monitoring {
    static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    static Object sink;

    static void printValues(String label, Object... values) {
        System.out.println(label + ": " + Arrays.toString(values));
    }

    static long measureAllocation(Runnable action) {
        action.run();  // resolving allocates too
        long before = THREADS.getCurrentThreadAllocatedBytes();
        action.run();
        return THREADS.getCurrentThreadAllocatedBytes() - before;
    }

    static void checkAllocatedBytes() throws Exception {
        printValues("enabled", THREADS.isThreadAllocatedMemorySupported(), THREADS.isThreadAllocatedMemoryEnabled());
        printValues("bytes", measureAllocation(() -> { }), measureAllocation(() -> sink = new Object()),
                measureAllocation(() -> sink = new int[10][10]), measureAllocation(() -> sink = new byte[6 << 20]),
                measureAllocation(() -> { for (int i = 0; i < 20_000; i++) sink = new byte[i % 3000]; }));

        var allocated = new CountDownLatch(1);
        var measured = new Semaphore(0);
        Thread other = Thread.ofPlatform().start(() -> {
            sink = new byte[3 << 20];
            allocated.countDown();
            measured.acquireUninterruptibly();
        });
        allocated.await();
        long[] sizes = THREADS.getThreadAllocatedBytes(new long[] {other.threadId(), 1 << 30});
        long total = THREADS.getTotalThreadAllocatedBytes();
        measured.release();
        other.join();
        printValues("other thread", sizes[0] >> 20, sizes[1], THREADS.getThreadAllocatedBytes(other.threadId()),
                THREADS.getTotalThreadAllocatedBytes() - total >> 20, total >> 20 > 70);
        THREADS.setThreadAllocatedMemoryEnabled(false);
        printValues("disabled", THREADS.getCurrentThreadAllocatedBytes());
    }

    static void checkNotifications() throws Exception {
        var received = new LinkedBlockingQueue<GarbageCollectionNotificationInfo>();
        NotificationListener listener = (notification, handback) ->
                received.add(GarbageCollectionNotificationInfo.from((CompositeData) notification.getUserData()));
        var collectors = new ArrayList<>(ManagementFactory.getPlatformMXBeans(GarbageCollectorMXBean.class));
        collectors.sort(Comparator.comparing(collector -> collector.getMemoryPoolNames().length));
        var young = collectors.get(0);
        var full = collectors.get(1);
        printValues("before the first", full.getLastGcInfo());
        for (var collector : List.of(full, young)) {
            ((NotificationEmitter) collector).addNotificationListener(listener, null, null);
            if (collector == full) System.gc();
            for (long count = young.getCollectionCount(); collector == young && young.getCollectionCount() == count; ) {
                sink = new byte[1000];
            }
            var notification = received.take();
            ((NotificationEmitter) collector).removeNotificationListener(listener);
            GcInfo info = notification.getGcInfo();
            printValues(notification.getGcAction(), notification.getGcCause(), notification.getGcName().equals(collector.getName()),
                    info.getId() > 0, info.getId() <= collector.getLastGcInfo().getId(), info.getDuration() >= 0,
                    info.getMemoryUsageBeforeGc().get("Eden Space").getUsed() > 0,
                    info.getMemoryUsageAfterGc().get("Eden Space").getUsed(), info.get("GcThreadCount"));
        }
    }

    static void startAndAwait(String name, Thread.State state, Callable<?> body) {
        Thread thread = Thread.ofPlatform().name(name).daemon().start(new FutureTask<>(body));
        while (thread.getState() != state) Thread.yield();
    }

    static void checkThreadDump(Path directory) throws Exception {
        Object held = new StringBuilder(), signal = new Random(), blocker = new BitSet();
        startAndAwait("test parked", Thread.State.WAITING, () -> {
            synchronized (held) { while (true) LockSupport.park(blocker); }
        });
        startAndAwait("test blocked", Thread.State.BLOCKED, () -> { synchronized (held) { return null; } });
        startAndAwait("test waiting", Thread.State.WAITING, () -> { synchronized (signal) { while (true) signal.wait(); } });
        var diagnostics = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
        Path text = directory.resolve(ProcessHandle.current().pid() + ".txt"), json = Path.of(text + ".json");
        diagnostics.dumpThreads(text.toString(), HotSpotDiagnosticMXBean.ThreadDumpFormat.TEXT_PLAIN);
        diagnostics.dumpThreads(json.toString(), HotSpotDiagnosticMXBean.ThreadDumpFormat.JSON);
        // Without ids, times and identity hashes.
        Arrays.stream(Files.readString(text).split("\n\n")).filter(entry -> entry.contains("\"test "))
                .map(entry -> entry.replaceAll("#\\d+ | \\d{4}-.*|@\\p{XDigit}+>", "")).sorted()
                .forEach(System.out::println);
        printValues("JSON", Files.readString(json).contains("\"blockedOn\": \"java.lang.StringBuilder@"));
    }

    public static void main(String[] args) throws Exception {
        checkNotifications();
        checkAllocatedBytes();
        checkThreadDump(Path.of(args[0]));
    }
}

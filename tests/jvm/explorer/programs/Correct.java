import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import java.util.concurrent.locks.*;

/** Correctly synchronized code: the corrected forms of Faults, and one case for each kind of happens-before edge. */
public class Correct {
    interface Body { void run() throws Exception; }

    static class Box {
        int value;
        final int constant = value + 1;
        volatile boolean isReady;
        boolean isSet;

        synchronized void increment() { value++; }
        synchronized void incrementAndThrow() { value++; throw new IllegalStateException(); }
    }

    static class Lazy {
        static Box box = new Box();
        static { box.value = 5; }
    }

    static Thread start(Body body) {
        Thread thread = new Thread(() -> {
            try { body.run(); } catch (Exception e) { throw new AssertionError(e); }
        });
        thread.start();
        return thread;
    }

    static void runAll(Body... bodies) throws InterruptedException {
        List<Thread> threads = new ArrayList<>();
        for (Body body : bodies) threads.add(start(body));
        for (Thread thread : threads) thread.join();
    }

    static void check(boolean condition) {
        if (!condition) throw new AssertionError();
    }

    /** Writes a field before `publish` on one thread, and reads it after `receive` on another. */
    static void handOver(Body publish, Body receive) throws InterruptedException {
        Box box = new Box();
        runAll(() -> { box.value = 1; publish.run(); }, () -> { receive.run(); check(box.value == 1); });
    }

    static void textbook() throws Exception {
        Box box = new Box(), inner = new Box();
        runAll(box::increment, box::increment);
        check(box.value == 2);
        Queue<String> queue = new ArrayDeque<>(List.of("only"));
        Body take = () -> { synchronized (queue) { if (!queue.isEmpty()) queue.remove(); } };
        runAll(take, take);
        Body lockBoth = () -> { synchronized (box) { synchronized (inner) { inner.value++; } } };
        runAll(lockBoth, lockBoth);
        handOver(
            () -> { synchronized (box) { box.isSet = true; box.notify(); } },
            () -> { synchronized (box) { while (!box.isSet) box.wait(); } });
    }

    static void language() throws Exception {
        Box box = new Box(), flag = new Box(), ended = new Box(), interrupted = new Box();
        Body fail = () -> { try { box.incrementAndThrow(); } catch (IllegalStateException e) { System.gc(); } };
        runAll(fail, fail);
        handOver(() -> flag.isReady = true, () -> { while (!flag.isReady); });
        runAll(() -> check(Lazy.box.value == 5), () -> check(Lazy.box.value == 5 && box.constant == 1));
        for (Thread thread = start(() -> ended.value = 1); thread.isAlive(); ) Thread.onSpinWait();
        check(ended.value == 1);
        Thread sleeper = start(() -> {
            try { Thread.sleep(60_000); } catch (InterruptedException e) { check(interrupted.value == 1); }
        });
        interrupted.value = 1;
        sleeper.interrupt();
        List<Integer> list = Collections.synchronizedList(new ArrayList<>());
        StringBuffer buffer = new StringBuffer();
        Body append = () -> { list.add(1); buffer.append('a'); };
        runAll(append, append);
        Runtime.getRuntime().addShutdownHook(new Thread(() -> check(ended.value == 2)));
        start(() -> ended.value = 2);
    }

    static void locks() throws Exception {
        Box box = new Box();
        ReentrantLock lock = new ReentrantLock();
        Condition condition = lock.newCondition();
        handOver(
            () -> { lock.lock(); box.isSet = true; condition.signal(); lock.unlock(); },
            () -> { lock.lock(); while (!box.isSet) condition.await(); lock.unlock(); });
        ReadWriteLock readWrite = new ReentrantReadWriteLock();
        runAll(
            () -> { readWrite.writeLock().lock(); box.value++; readWrite.writeLock().unlock(); },
            () -> { readWrite.readLock().lock(); check(box.value < 2); readWrite.readLock().unlock(); });
        AtomicInteger counter = new AtomicInteger();
        handOver(counter::incrementAndGet, () -> { while (!counter.compareAndSet(1, 2)) Thread.yield(); });
        AtomicLongArray cells = new AtomicLongArray(3);
        handOver(() -> cells.lazySet(2, 1), () -> { while (cells.get(2) == 0) Thread.sleep(1); });
        CountDownLatch latch = new CountDownLatch(1);
        handOver(latch::countDown, () -> check(latch.await(1, TimeUnit.HOURS)));
        Semaphore semaphore = new Semaphore(0);
        handOver(semaphore::release, semaphore::acquire);
        CyclicBarrier barrier = new CyclicBarrier(2);
        handOver(barrier::await, barrier::await);
    }

    static void collections() throws Exception {
        for (BlockingQueue<String> queue : List.<BlockingQueue<String>>of(
                new ArrayBlockingQueue<>(1), new LinkedBlockingQueue<>(), new SynchronousQueue<>()))
            handOver(() -> queue.put("x"), queue::take);
        for (Map<String, String> map : List.<Map<String, String>>of(new ConcurrentHashMap<>(), new ConcurrentSkipListMap<>()))
            handOver(() -> map.put("key", "x"), () -> { while (map.get("key") == null) Thread.yield(); });
    }

    static void executors() throws Exception {
        Box box = new Box();
        ExecutorService pool = Executors.newFixedThreadPool(2);
        for (int i = 0; i < 3; i++) pool.submit(() -> box.value++).get();
        CompletableFuture.runAsync(() -> box.value++, pool).thenRunAsync(() -> box.value++).join();
        pool.execute(() -> box.value++);
        pool.shutdown();
        check(pool.awaitTermination(1, TimeUnit.MINUTES) && box.value == 6);
        int[] squares = new int[8];
        java.util.stream.IntStream.range(0, 8).parallel().forEach(i -> squares[i] = i * i);
        check(squares[0] + squares[3] + squares[7] == 58);
        Thread.ofVirtual().start(() -> box.value++).join();
        check(box.value == 7);
    }

    public static void main(String[] args) throws Exception {
        Correct.class.getDeclaredMethod(args[0]).invoke(null);
        System.out.println("ok");
    }
}

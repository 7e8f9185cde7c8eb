"""Timers and ready descriptors wake their threads regardless of the running thread's workload."""

import re

LONG_BODY = "x = x * 31 + (x >>> 7); " * 1500

SOURCE = """
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.channels.Pipe;
import java.util.*;
import java.util.concurrent.*;
import java.util.zip.CRC32;

public class Main {
    static volatile boolean stop;
    static Object sink;
    static double dividend = 1e300;

    static void runLongLoop() {
        int x = 1;
        while (!stop) { LONG_BODY }
    }

    static void throwAtDepth(int depth) {
        if (depth > 0) throwAtDepth(depth - 1);
        else while (!stop) try { sink = ((int[]) null)[0]; } catch (NullPointerException e) {}
    }

    static class Loader extends ClassLoader {
        void loadMain() {
            try (var stream = Main.class.getResourceAsStream("Main.class")) {
                byte[] bytes = stream.readAllBytes();
                defineClass("Main", bytes, 0, bytes.length).getDeclaredFields();
            } catch (java.io.IOException e) {
                throw new AssertionError(e);
            }
        }
    }

    /** Prints how late a sleep ends, and a read that a second sleeping thread satisfies. */
    static void measure(String name, Runnable work) throws Exception {
        stop = false;
        Pipe pipe = Pipe.open();
        Thread worker = new Thread(() -> { while (!stop) work.run(); });
        FutureTask<Integer> writer = new FutureTask<>(() -> {
            Thread.sleep(10);
            return pipe.sink().write(ByteBuffer.allocate(1));
        });
        long start = System.nanoTime();
        worker.start();
        Thread.sleep(30);
        long woken = System.nanoTime();
        new Thread(writer).start();
        pipe.source().read(ByteBuffer.allocate(1));
        long end = System.nanoTime();
        stop = true;
        worker.join();
        System.out.println(name + " " + ((woken - start) / 1_000_000 - 30) + " " + ((end - woken) / 1_000_000 - 10));
    }

    public static void main(String[] args) throws Exception {
        int[] ints = new int[1_000_000], copy = ints.clone();
        byte[] bytes = new byte[40_000_000];
        String text = "a".repeat(3_000_000), pattern = "a".repeat(200) + "b";
        Object[] objects = new Object[500_000];
        String[] strings = new String[objects.length];
        Arrays.fill(objects, "");
        BigInteger small = BigInteger.ONE.shiftLeft(2400).subtract(BigInteger.ONE), large = small.shiftLeft(200_000);
        ByteBuffer direct = ByteBuffer.allocateDirect(4_000_000);
        measure("idle", Thread::yield);
        measure("arraycopy", () -> System.arraycopy(ints, 0, copy, 0, ints.length));
        measure("longArraycopy", () -> System.arraycopy(bytes, 0, bytes, 1, bytes.length - 1));
        measure("checkedArraycopy", () -> System.arraycopy(objects, 0, strings, 0, objects.length));
        measure("copyMemory", () -> direct.put(0, bytes, 0, direct.capacity()));
        measure("fill", () -> Arrays.fill(copy, 0));
        measure("hash", () -> Arrays.hashCode(ints));
        measure("equals", () -> Arrays.equals(ints, copy));
        measure("indexOfChar", () -> text.indexOf('b'));
        measure("indexOf", () -> text.indexOf(pattern, text.length() - 100_000));
        measure("inflate", text::toCharArray);
        measure("multiply", () -> large.multiply(small));
        measure("native", () -> new CRC32().update(bytes, 0, 4_000_000));
        measure("allocation", () -> sink = new byte[20_000_000]);
        measure("multianewarray", () -> sink = new int[300][300][1]);
        measure("drem", () -> sink = dividend % 3);
        measure("stackTraces", () -> throwAtDepth(1000));
        measure("classLoading", () -> new Loader().loadMain());
        measure("longLoopBody", Main::runLongLoop);
    }
}
""".replace("LONG_BODY", LONG_BODY)

# This limit holds even on a loaded machine. A slice of 50,000 iterations of most of the workloads takes far longer.
MAX_DELAY_MS = 4000


def test_sleeps_and_reads_complete_while_another_thread_is_busy(toolchain, cpu):
    outcome = toolchain.hotplate(cpu, "-cp", toolchain.compile_source(SOURCE), "Main")
    print(outcome.stdout)
    delays = {name: max(map(int, times)) for name, *times in map(str.split, outcome.stdout.splitlines())}
    assert list(delays) == re.findall(r'measure\("(\w+)"', SOURCE), outcome.stderr
    assert max(delays.values()) < MAX_DELAY_MS, delays

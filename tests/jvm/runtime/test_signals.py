"""A VM in a subprocess: signals, the thread dump, blocking on input, and CPU use while idle."""

import os
import re
import signal
import subprocess
import threading
import time
from contextlib import contextmanager

import pytest

from tests.support.process import HOTPLATE, TIMEOUT

SOURCE = """
    import java.util.concurrent.CountDownLatch;
    import java.util.concurrent.Phaser;
    import java.util.concurrent.locks.ReentrantLock;

    class Main {
        static final Phaser INITIALIZERS = new Phaser(2);
        static class Left { static { INITIALIZERS.arriveAndAwaitAdvance(); new Right(); } }
        static class Right { static { INITIALIZERS.arriveAndAwaitAdvance(); new Left(); } }

        static void deadlock(String name, Object first, Object second) {
            CountDownLatch both = new CountDownLatch(2);
            Thread left = start(name + " left", () -> hold(first, () -> awaitBothThenLock(both, second)));
            Thread right = start(name + " right", () -> hold(second, () -> awaitBothThenLock(both, first)));
            while (left.getState() == Thread.State.RUNNABLE || right.getState() == Thread.State.RUNNABLE)
                Thread.yield();
        }

        static void awaitBothThenLock(CountDownLatch both, Object lock) {
            both.countDown();
            while (both.getCount() > 0) Thread.yield();
            hold(lock, null);
        }

        static void hold(Object lock, Runnable body) {
            if (lock instanceof ReentrantLock reentrant) {
                reentrant.lock();
                body.run();
            } else synchronized (lock) {
                body.run();
            }
        }

        static Thread start(String name, Runnable body) {
            return Thread.ofPlatform().name(name).daemon().start(body);
        }

        public static void main(String[] args) throws Exception {
            Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("hook")));
            if (args[0].equals("deadlocks")) {
                deadlock("monitors", new Object(), new Object());
                deadlock("locks", new ReentrantLock(), new ReentrantLock());
                deadlock("mixed", new Object(), new ReentrantLock());
                start("left", () -> new Left());
                start("right", () -> new Right());
                while (INITIALIZERS.getPhase() == 0) Thread.yield();
            }
            int[] array = new int[args[0].equals("copying") ? 5_000_000 : 0];
            Thread.ofPlatform().start(() -> System.out.println("ready"));  // once main spins or blocks
            while (args[0].equals("busy")) {}
            while (array.length > 0) System.arraycopy(array, 0, array, 1, array.length - 1);
            System.out.println((char) System.in.read());
        }
    }
"""


@contextmanager
def start_vm_process(toolchain, cpu, mode):
    classes = toolchain.compile_source(SOURCE)
    command = [HOTPLATE, "run", "--jdk", toolchain.jdk.home, "--cpu", cpu, "-cp", classes, "Main", mode]
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    ) as vm:
        watchdog = threading.Timer(TIMEOUT, vm.kill)
        watchdog.start()
        try:
            assert vm.stdout.readline() == "ready\n"
            yield vm
        finally:
            watchdog.cancel()
            watchdog.join()
            vm.kill()


@pytest.mark.parametrize(
    ("mode", "number"), [("busy", signal.SIGINT), ("copying", signal.SIGINT), ("idle", signal.SIGTERM)]
)
def test_signal_runs_the_shutdown_hooks(toolchain, cpu, mode, number):
    with start_vm_process(toolchain, cpu, mode) as vm:
        vm.send_signal(number)
        assert (vm.stdout.read(), vm.wait()) == ("hook\n", 128 + number)


def test_thread_dump_reports_deadlocks_and_the_program_continues(toolchain, cpu):
    with start_vm_process(toolchain, cpu, "deadlocks") as vm:
        vm.send_signal(signal.SIGQUIT)
        dump = ""
        while not dump.endswith("Found 3 deadlocks.\n"):
            dump += (line := vm.stdout.readline())
            assert line, dump
        print("x", file=vm.stdin, flush=True)
        assert (vm.stdout.read(), vm.wait()) == ("\nx\nhook\n", 0)

    thread_section, *cycles = dump.split("Found one Java-level deadlock:")
    assert "State: BLOCKED (on object monitor)\n\tat Main.hold(Main.java:" in thread_section
    assert "\t- parking to wait for  <0x" in thread_section
    for current, awaited in (("Left", "Right"), ("Right", "Left")):
        frame = rf"at Main\${current}.<clinit>.*"
        assert re.search(
            rf"{frame}\n\t- waiting on the Class initialization monitor for Main\${awaited}\n", thread_section
        )
    for cycle, name, monitor_count in zip(cycles, ("monitors", "locks", "mixed"), (2, 0, 1), strict=True):
        assert f'held by "{name} left"' in cycle
        assert f'held by "{name} right"' in cycle
        assert cycle.count("waiting to lock monitor") == monitor_count
        assert cycle.count("waiting for ownable synchronizer") == 2 - monitor_count


@pytest.mark.skipif(not os.path.exists("/proc/self/stat"), reason="needs Linux's /proc")
def test_idle_vm_uses_no_cpu(toolchain):
    def read_cpu_ticks():
        with open(f"/proc/{vm.pid}/stat") as stat:
            return sum(map(int, stat.read().rpartition(")")[2].split()[11:13]))  # user and system time

    with start_vm_process(toolchain, "unicorn", "idle") as vm:
        start_ticks = read_cpu_ticks()
        time.sleep(0.5)
        assert read_cpu_ticks() - start_ticks <= 5

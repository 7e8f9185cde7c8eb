"""The thread states that monitors cause, and when a lock is inflated."""

from jvm.jdk.launcher import Program, launch
from jvm.options import VmOptions
from jvm.runtime.monitors import Monitors
from jvm.vm import VM

NOTIFIED_WAITER_SOURCE = """
import java.lang.management.*;

public class Main {
    public static void main(String[] args) throws Exception {
        Object lock = new Object();
        ThreadMXBean bean = ManagementFactory.getThreadMXBean();
        for (long timeout : new long[] {0, 600_000}) {
            Thread waiter = new Thread(() -> {
                synchronized (lock) {
                    try {
                        lock.wait(timeout);
                        System.out.println("notified, interrupted: " + Thread.interrupted());
                    } catch (InterruptedException e) {
                        System.out.println("interrupted");
                    }
                }
            });
            waiter.start();
            while (!waiter.getState().name().endsWith("WAITING")) Thread.yield();
            synchronized (lock) {
                lock.notify();
                for (int i = 0; i < 2; i++) {
                    ThreadInfo info = bean.getThreadInfo(waiter.threadId());
                    System.out.println(info.getThreadState() + " owner=" + info.getLockOwnerName()
                        + " blocked=" + info.getBlockedCount() + " waited=" + info.getWaitedCount()
                        + " " + (info.getLockInfo().getIdentityHashCode() == lock.hashCode()));
                    waiter.interrupt();
                    Thread.yield();
                }
            }
            waiter.join();
        }
    }
}
"""


def test_notified_waiter_is_blocked_on_the_notifier(toolchain, cpu):
    outcome = toolchain.assert_like_java(cpu, "-cp", toolchain.compile_source(NOTIFIED_WAITER_SOURCE), "Main")
    assert outcome.stdout.startswith("BLOCKED owner=main blocked=1")


IDENTITY_HASH_SOURCE = """
public class Main {
    static class NoHashYet {}
    static class HashedBefore {}
    static class LockedByAnother {}

    public static void main(String[] args) throws Exception {
        Object fresh = new NoHashYet(), hashed = new HashedBefore(), shared = new LockedByAnother();
        int[] hashes = {0, hashed.hashCode(), shared.hashCode()};
        synchronized (fresh) { synchronized (fresh) { hashes[0] = fresh.hashCode(); } }
        System.gc();
        System.out.println(hashes[0] == fresh.hashCode() && !Thread.holdsLock(fresh));
        synchronized (hashed) { System.out.println(hashes[1] == hashed.hashCode()); }
        synchronized (shared) {
            Thread other = new Thread() {
                public void run() { System.out.println(hashes[2] == System.identityHashCode(shared)); }
            };
            other.start();
            other.join();
        }
    }
}
"""


def test_hash_of_a_stack_locked_object_inflates_the_lock_as_in_hotspot_17(toolchain, monkeypatch, capfd):
    inflated_class_names, inflate = set(), Monitors.inflate

    def record_inflation(monitors, obj):
        inflated_class_names.add(obj.klass.name)
        return inflate(monitors, obj)

    monkeypatch.setattr(Monitors, "inflate", record_inflation)
    with VM(
        VmOptions(properties={"java.class.path": str(toolchain.compile_source(IDENTITY_HASH_SOURCE))})
    ) as vm:
        assert launch(vm, Program("Main")) == 0
    assert capfd.readouterr().out == "true\n" * 3
    assert inflated_class_names & {"Main$NoHashYet", "Main$HashedBefore", "Main$LockedByAnother"} == {
        "Main$NoHashYet",
        "Main$LockedByAnother",
    }

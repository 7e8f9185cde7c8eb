import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/** Exhausts the process's memory in several ways, and recovers from each. */
public class Refusals {
    static void exhaust(Supplier<Object> allocator) {
        List<Object> blocks = new ArrayList<>();
        try {
            while (true) blocks.add(allocator.get());
        } catch (OutOfMemoryError e) {
            int count = blocks.size();
            blocks = null;
            System.out.println(count > 0 ? e.getMessage() : "nothing was allocated");
        }
        System.gc();
    }

    static Thread startSleepingThread() {
        Thread thread = new Thread(null, () -> java.util.concurrent.locks.LockSupport.park(), "sleeper", 16 << 20);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    public static void main(String[] args) {
        System.out.println(Runtime.getRuntime().maxMemory() >> 20);
        if (args.length == 0) return;
        exhaust(() -> new byte[50_000]);
        exhaust(() -> new byte[30 << 20]);
        exhaust(() -> ByteBuffer.allocateDirect(20 << 20));
        exhaust(Refusals::startSleepingThread);
    }
}

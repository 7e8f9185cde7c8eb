// Checks that a finalizer runs once, may resurrect its object, and comes after weak references and before phantom ones.
import java.lang.ref.*;
import java.util.concurrent.*;

@SuppressWarnings("removal")
public class Finalizers {
    static final Semaphore finalized = new Semaphore(0);
    static volatile Resurrecting resurrected;

    static class Resurrecting {
        final StringBuilder payload = new StringBuilder("payload");

        @Override
        protected void finalize() {
            resurrected = this;
            finalized.release();
            throw new IllegalStateException("ignored");
        }
    }

    static class Counted implements Cloneable {
        Counted partner;

        @Override
        protected void finalize() {
            finalized.release();
        }

        static void makeCycles(int count) throws CloneNotSupportedException {
            for (int i = 0; i < count; i++) {
                Counted first = new Counted();
                first.partner = (Counted) first.clone();
                first.partner.partner = first;
            }
        }
    }

    public static void main(String[] args) throws Exception {
        ReferenceQueue<Object> queue = new ReferenceQueue<>();
        Resurrecting resurrecting = new Resurrecting();
        Reference<Object> weak = new WeakReference<>(resurrecting), phantom = new PhantomReference<>(resurrecting, queue);
        resurrecting = null;
        System.gc();
        System.out.println("finalized " + finalized.tryAcquire(20, TimeUnit.SECONDS) + " with " + resurrected.payload);
        System.out.println("weak cleared " + weak.refersTo(null) + ", phantom kept " + phantom.refersTo(resurrected));

        resurrected = null;
        Reference<?> enqueued = null;
        for (int i = 0; i < 100 && enqueued == null; i++) {
            System.gc();
            enqueued = queue.remove(50);
        }
        System.out.println("phantom " + (enqueued == phantom) + ", finalized again " + finalized.availablePermits());

        Counted.makeCycles(200);
        System.gc();
        System.runFinalization();
        System.out.println("cycles and clones " + finalized.tryAcquire(400, 20, TimeUnit.SECONDS));
    }
}

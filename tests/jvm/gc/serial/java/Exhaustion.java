/** Fills the heap with small objects: caught in main, caught and uncaught in other threads, and uncaught in main. */
public class Exhaustion {
    record Link(Link next, long a, long b, long c, long d, long e, long f) {}

    static Link retained;

    static void fill() {
        for (Link head = null; ; ) head = new Link(head, 1, 2, 3, 4, 5, 6);
    }

    static void recover() {
        try {
            fill();
        } catch (OutOfMemoryError e) {
            System.out.println(e.getMessage());
        }
    }

    /** Continues after the first errors, until the heap cannot hold even an error. */
    static void fillCompletely() {
        for (int errorCount = 0; errorCount < 8; ) {
            try {
                retained = new Link(retained, 1, 2, 3, 4, 5, 6);
            } catch (OutOfMemoryError e) {
                errorCount++;
            }
        }
    }

    public static void main(String[] args) throws InterruptedException {
        recover();
        for (Runnable body : new Runnable[] {Exhaustion::recover, Exhaustion::fill}) {
            Thread thread = new Thread(body);
            thread.start();
            thread.join();
        }
        fillCompletely();
        retained = null;
        System.out.println("recovered " + new byte[1 << 20].length);
        fill();
    }
}

import java.util.List;

/** One method for each thing that a debugger has to get right. Tests name its lines by their comments. */
public class Tour {
    interface Shape { int area(); }

    static class Base { static int shared; }

    static class Derived extends Base {}

    static class Square implements Shape {
        static final int[] TABLE = {1, 2};
        int side = 3;
        Object label;

        public int area() { return side * side; }
    }

    static int counter;

    static int fib(int n) {
        return n < 2 ? n : fib(n - 1) + fib(n - 2);
    }

    static double mix(long big, float small, boolean flag, char letter, String text, int[] numbers) {
        double sum = big + small;
        return flag ? sum + letter + text.length() + numbers[1] : sum;
    }

    static int pairs(int a, int b, int c, int d, int e, int f) {
        int total = 0;
        for (int i = 0; i < 4; i++) {
            total += e * f;
        }
        return total;
    }

    static int fields() {
        Square square = new Square();
        int total = 0;
        for (int i = 0; i < 4; i++) {
            square.side = i; // set side
            total += ((Shape) square).area();
        }
        square.label = "big";
        Derived.shared = 7;
        return total;
    }

    static void fail(int depth) {
        if (depth == 0) throw new IllegalStateException("deep");
        fail(depth - 1);
    }

    static int exceptions(int zero) {
        int caught = 0;
        try { fail(2); } catch (IllegalStateException e) { caught++; }
        try { caught += 1 / zero; } catch (ArithmeticException e) { caught++; }
        try { Integer.parseInt("x"); } catch (NumberFormatException e) { caught++; }
        return caught;
    }

    static synchronized int callbacks() {
        List.of(1, 2).forEach(n -> counter += n); // for each
        return counter;
    }

    static int garbage() {
        String dead = new String("dead");
        int[] live = {dead.length()};
        System.gc();
        return live[0]; // after the collection
    }

    static void spin() {
        while (true) counter++;
    }

    static void sleep() throws InterruptedException {
        Thread.sleep(600_000);
    }

    /** Prints what depends on addresses, hashes and the order of threads. */
    static void race() throws InterruptedException {
        StringBuffer order = new StringBuffer();
        Thread[] threads = new Thread[2];
        for (int t = 0; t < 2; t++) {
            char name = (char) ('a' + t);
            threads[t] = new Thread(() -> work(order, name), "worker " + name);
            threads[t].start();
        }
        for (Thread thread : threads) thread.join();
        System.out.println(order + " " + counter + " " + new Object().hashCode());
    }

    static void work(StringBuffer order, char name) {
        for (int round = 0; round < 6; round++) {
            order.append(name).append(counter); // one round
            for (int i = 0; i < 30_000; i++) counter += new int[i & 15].length;
        }
    }

    public static void main(String[] args) {
        int sum = fib(4); // first line
        sum += pairs(1, 2, 3, 4, 5, 6); // second line
        sum += fields() + exceptions(0) + callbacks() + garbage();
        System.out.println(sum + mix(1L << 40, 0.5f, true, 'x', "four", new int[] {1, 2}));
    }
}

/** Recursive virtual calls, and static ones. */
public class Calls extends Kernel {
    private static final int CALLS_PER_PASS = 465; // the number of calls in fibonacci(12)

    static int add(int a, int b) {
        return a + b;
    }

    int fibonacci(int n) {
        return n < 2 ? n : add(fibonacci(n - 1), fibonacci(n - 2));
    }

    @Override
    long run(int steps) {
        long sum = 0;
        for (int pass = 0; pass < steps / CALLS_PER_PASS; pass++) {
            sum += fibonacci(12);
        }
        return sum;
    }

    public static void main(String[] args) {
        new Calls().measure(args);
    }
}

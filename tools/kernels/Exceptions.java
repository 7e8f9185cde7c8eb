/** Throwing through a few frames and a finally block, and catching what the VM throws. */
public class Exceptions extends Kernel {
    private long unwound;

    private int descend(int depth, int value) {
        if (depth == 0) {
            if ((value & 3) == 0) {
                return 100 / (value & 4);
            }
            throw new IllegalStateException("bottom");
        }
        try {
            return descend(depth - 1, value) + 1;
        } finally {
            unwound++;
        }
    }

    @Override
    long run(int steps) {
        long total = 0;
        for (int i = 0; i < steps / 100; i++) {
            try {
                total += descend(3, i);
            } catch (IllegalStateException | ArithmeticException e) {
                total += e instanceof ArithmeticException ? 9 : 6;
            }
        }
        return total + unwound;
    }

    public static void main(String[] args) {
        new Exceptions().measure(args);
    }
}

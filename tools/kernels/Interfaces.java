/** One interface call site with three alternating receiver classes. */
public class Interfaces extends Kernel {
    interface Step {
        int apply(int value);
    }

    static final class Add implements Step {
        public int apply(int value) {
            return value + 7;
        }
    }

    static final class Multiply implements Step {
        public int apply(int value) {
            return value * 5;
        }
    }

    // Step is not the first interface here, so the itable has to be searched.
    static final class Mix implements Runnable, Step {
        public void run() {}

        public int apply(int value) {
            return value ^ (value >>> 3);
        }
    }

    @Override
    long run(int steps) {
        Step[] cycle = {new Add(), new Multiply(), new Mix(), new Add()};
        int value = 1;
        for (int i = 0; i < steps; i++) {
            value = cycle[i & 3].apply(value);
        }
        return value;
    }

    public static void main(String[] args) {
        new Interfaces().measure(args);
    }
}

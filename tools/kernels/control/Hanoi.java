/** Calls: the towers of Hanoi, on pegs with methods of their own. */
public class Hanoi extends Kernel {
    static final class Peg {
        private final int[] discs = new int[10];
        private int height;

        void push(int disc) {
            discs[height++] = disc;
        }

        int pop() {
            return discs[--height];
        }
    }

    private long move(int count, Peg from, Peg to, Peg spare) {
        if (count == 0) {
            return 0;
        }
        long moves = move(count - 1, from, spare, to);
        to.push(from.pop());
        return moves + 1 + move(count - 1, spare, to, from);
    }

    @Override
    long run(int steps) {
        long moves = 0;
        for (int pass = 0; pass < steps / 4000; pass++) {
            Peg first = new Peg();
            for (int disc = 10; disc > 0; disc--) {
                first.push(disc);
            }
            moves += move(10, first, new Peg(), new Peg());
        }
        return moves;
    }

    public static void main(String[] args) {
        new Hanoi().measure(args);
    }
}

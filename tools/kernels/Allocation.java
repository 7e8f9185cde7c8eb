/** Short-lived instances and arrays, a few of which are stored in an old array. */
public class Allocation extends Kernel {
    record Point(int x, int[] values) {}

    private final Point[] recent = new Point[1024];

    @Override
    long run(int steps) {
        long sum = 0;
        for (int step = 0; step < steps; step += 2) {
            Point point = new Point(step, new int[step & 7]);
            recent[step & 1023] = point;
            sum += point.x + point.values.length;
        }
        return sum;
    }

    public static void main(String[] args) {
        new Allocation().measure(args);
    }
}

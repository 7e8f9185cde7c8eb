import java.util.Arrays;
import java.util.PriorityQueue;

/** Dijkstra's shortest paths on a grid, with a priority queue and a little trigonometry. */
public class Paths extends Kernel {
    record Visit(int cell, long cost) implements Comparable<Visit> {
        public int compareTo(Visit other) {
            return Long.compare(cost, other.cost);
        }
    }

    @Override
    long run(int steps) {
        int side = 40;
        long total = 0;
        for (int pass = 0; pass < steps / 100_000; pass++) {
            long[] minCosts = new long[side * side];
            Arrays.fill(minCosts, Long.MAX_VALUE);
            PriorityQueue<Visit> queue = new PriorityQueue<>();
            queue.add(new Visit(0, 0));
            while (!queue.isEmpty()) {
                Visit visit = queue.poll();
                if (visit.cost >= minCosts[visit.cell]) {
                    continue;
                }
                minCosts[visit.cell] = visit.cost;
                long edgeCost = 11 + Math.round(10 * Math.sin(visit.cell + pass));
                for (int next : new int[] {visit.cell + 1, visit.cell + side}) {
                    if (next < minCosts.length) {
                        queue.add(new Visit(next, visit.cost + edgeCost));
                    }
                }
            }
            total += minCosts[minCosts.length - 1];
        }
        return total;
    }

    public static void main(String[] args) {
        new Paths().measure(args);
    }
}

import java.util.Random;

/** Collections while a deep stack grows, returns and unwinds. Each frame checks the objects that only it refers to. */
public class DeepStacks {
    static final Random random = new Random(3);
    static Object garbage;
    static int lostCount, branchCount = 40;

    static void allocate(int kilobytes) {
        for (int i = 0; i < kilobytes; i += 32) garbage = new byte[32 << 10];
    }

    static long descend(int depth, int[] parent) {
        int[] own = {depth};
        long sum = depth;
        if (depth % 100 == 0) allocate(1000);
        if (depth == 0) {
            allocate(branchCount % 8 == 0 ? 150_000 : 0); // long enough for the frames' objects to be tenured
            if (branchCount == 20) System.gc();
            if (random.nextBoolean()) throw new IllegalStateException();
            return 0;
        }
        do {
            own = new int[] {depth}; // so a frame that has run again has other roots
            try {
                if (depth % 7 == 0) {
                    synchronized (own) { sum += descend(depth - 1, own); }
                } else {
                    sum += descend(depth - 1, own);
                }
            } catch (IllegalStateException e) {
                if (depth % 331 != 7) throw e;
            }
            if (own[0] != depth || parent[0] != depth + 1) lostCount++;
        } while (random.nextInt(150) == 0 && branchCount-- > 0);
        return sum;
    }

    public static void main(String[] args) {
        System.out.println(descend(1000, new int[] {1001}) + " " + lostCount + " " + branchCount);
    }
}

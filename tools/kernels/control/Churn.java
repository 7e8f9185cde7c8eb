/** Allocation: short-lived binary trees, with a small array in each leaf. */
public class Churn extends Kernel {
    record Node(Node left, Node right, int[] payload) {}

    static Node buildTree(int depth) {
        return depth == 0 ? new Node(null, null, new int[4]) : new Node(buildTree(depth - 1), buildTree(depth - 1), null);
    }

    static int sumLengths(Node node) {
        return node.left == null ? node.payload.length : sumLengths(node.left) + sumLengths(node.right);
    }

    @Override
    long run(int steps) {
        long total = 0;
        for (int pass = 0; pass < steps / 8000; pass++) {
            total += sumLengths(buildTree(10));
        }
        return total;
    }

    public static void main(String[] args) {
        new Churn().measure(args);
    }
}

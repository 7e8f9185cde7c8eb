/** Records, a sealed interface and pattern switches: evaluating and rewriting expression trees. */
public class Trees extends Kernel {
    sealed interface Node {}

    record Leaf(long value) implements Node {}

    record Sum(Node left, Node right) implements Node {}

    record Negation(Node operand) implements Node {}

    static Node buildTree(int depth, long seed) {
        if (depth == 0) {
            return new Leaf(seed % 11);
        }
        Node left = buildTree(depth - 1, seed * 7 + 1);
        return seed % 5 == 0 ? new Negation(left) : new Sum(left, buildTree(depth - 1, seed * 3 + 2));
    }

    static long evaluate(Node node) {
        return switch (node) {
            case Leaf(long value) -> value;
            case Sum(Node left, Node right) -> evaluate(left) + evaluate(right);
            case Negation(Node operand) -> -evaluate(operand);
        };
    }

    @Override
    long run(int steps) {
        long total = 0;
        for (int pass = 0; pass < steps / 5000; pass++) {
            total += evaluate(buildTree(8, pass));
        }
        return total;
    }

    public static void main(String[] args) {
        new Trees().measure(args);
    }
}

import java.util.function.IntUnaryOperator;

/** One call site, executed twice. */
public class Lambda {
    public static void main(String[] args) {
        for (int step = 1; step <= 2; step++) {
            int increment = step;
            IntUnaryOperator add = value -> value + increment; // invokedynamic
            System.out.println(add.applyAsInt(10));
        }
    }
}

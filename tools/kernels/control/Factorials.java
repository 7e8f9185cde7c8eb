import java.math.BigInteger;

/** BigInteger: a factorial, a Fibonacci number, their quotient and its digits. */
public class Factorials extends Kernel {
    @Override
    long run(int steps) {
        long total = 0;
        for (int pass = 0; pass < steps / 20_000; pass++) {
            BigInteger factorial = BigInteger.ONE;
            BigInteger previous = BigInteger.ZERO;
            BigInteger fibonacci = BigInteger.ONE;
            for (int n = 1; n <= 200 + pass % 5; n++) {
                factorial = factorial.multiply(BigInteger.valueOf(n));
                BigInteger next = fibonacci.add(previous);
                previous = fibonacci;
                fibonacci = next;
            }
            total += factorial.divide(fibonacci).toString().hashCode();
        }
        return total;
    }

    public static void main(String[] args) {
        new Factorials().measure(args);
    }
}

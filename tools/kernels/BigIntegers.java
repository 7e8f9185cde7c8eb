import java.math.BigInteger;

/** Multiplying, dividing and printing large numbers. */
public class BigIntegers extends Kernel {
    @Override
    long run(int steps) {
        BigInteger modulus = BigInteger.ONE.shiftLeft(521).subtract(BigInteger.ONE);
        BigInteger value = BigInteger.valueOf(3);
        long total = 0;
        for (int i = 0; i < steps / 1500; i++) {
            value = value.multiply(value.add(BigInteger.valueOf(i))).mod(modulus);
            total += i % 16 == 0 ? value.toString().hashCode() : value.longValue();
        }
        return total;
    }

    public static void main(String[] args) {
        new BigIntegers().measure(args);
    }
}

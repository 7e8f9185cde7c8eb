// Checks the arithmetic that runs as intrinsics, on magnitudes of many lengths and with the most carries.
import java.math.BigInteger;
import java.util.Random;

public class BigNumbers {
    static BigInteger createNumber(Random random, int bits) {
        BigInteger ones = BigInteger.ONE.shiftLeft(bits).subtract(BigInteger.ONE);
        return switch (random.nextInt(4)) {
            case 0 -> ones;
            case 1 -> ones.shiftLeft(random.nextInt(70)).add(BigInteger.ONE);
            default -> new BigInteger(bits, random).setBit(0);
        };
    }

    public static void main(String[] args) {
        Random random = new Random(7);
        for (int bits = 1; bits < 1400; bits += 13) {
            BigInteger x = createNumber(random, bits), y = createNumber(random, 1 + random.nextInt(bits + 40));
            BigInteger[] division = x.pow(2).add(y).divideAndRemainder(y);
            System.out.println(x.multiply(y).hashCode() + " " + division[0].hashCode() + " " + division[1].hashCode()
                    + " " + x.modPow(BigInteger.valueOf(65537), y.setBit(1)).hashCode() + " " + x.toString().hashCode());
        }
        long[] edges = {0, 1, 2, -1, -2, Long.MIN_VALUE, Long.MAX_VALUE, 1L << 32, 0xffffffffL, random.nextLong()};
        for (long x : edges) {
            StringBuilder line = new StringBuilder();
            line.append(Long.numberOfLeadingZeros(x)).append(' ').append(Integer.numberOfLeadingZeros((int) x));
            for (long y : edges) {
                try {
                    line.append(' ').append(Long.divideUnsigned(x, y)).append(' ').append(Long.remainderUnsigned(x, y));
                } catch (ArithmeticException e) {
                    line.append(' ').append(e.getMessage());
                }
            }
            System.out.println(line);
        }
    }
}

import java.util.Arrays;

/** The library's small methods that run as machine code, at the edges of their ranges. */
public class SmallIntrinsics {
    static void cast(Class<?> type, Object value) {
        try {
            System.out.println(type.cast(value) == value);
        } catch (ClassCastException e) {
            System.out.println(e.getMessage() + " in " + e.getStackTrace()[0].getMethodName());
        }
    }

    public static void main(String[] args) {
        long[] longs = {0, 1, -1, 96, -96, Integer.MIN_VALUE, Integer.MAX_VALUE, 1L << 32, Long.MIN_VALUE, Long.MAX_VALUE};
        for (long x : longs) {
            int i = (int) x;
            // Widening shows whether the upper half of an int's register is correct.
            System.out.println(Math.abs(x) + " " + (long) Math.abs(i) + " " + Long.bitCount(x) + " " + Integer.bitCount(i)
                    + " " + Long.numberOfTrailingZeros(x) + " " + Integer.numberOfTrailingZeros(i));
            for (long y : longs) System.out.print(Math.min(x, y) + " " + Math.max(x, y) + " " + Math.min(i, (int) y) + " ");
            System.out.println();
        }
        double[] doubles = {0, 0.3, 0.5, 1.5, 2.5, 7, 0x1p52 - 0.5, 0x1p52, 1e300, Double.MIN_VALUE, 1 / 0.0, Double.NaN};
        for (double magnitude : doubles) {
            for (double x : new double[] {magnitude, -magnitude}) {
                System.out.println(Math.floor(x) + " " + Math.ceil(x) + " " + Math.rint(x) + " " + Math.abs(x) + " "
                        + Math.abs((float) x));
            }
        }
        for (Class<?> type : new Class<?>[] {Object.class, String.class, Comparable.class, int.class, Object[].class}) {
            for (Object value : new Object[] {null, "text", 1, new String[0], new int[0]}) cast(type, value);
        }
        try {
            Arrays.fill((int[]) null, 1);
        } catch (NullPointerException e) {
            System.out.println(e.getStackTrace()[0].getMethodName());
        }
    }
}

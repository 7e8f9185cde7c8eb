"""Intrinsics on ranges that are too long to process between two polls."""

SOURCE = """
import java.math.BigInteger;
import java.util.*;

public class Main {
    public static void main(String[] args) {
        int limit = 1 << 22;
        int[] ints = new int[2_500_000];
        for (int i = 0; i < ints.length; i += 997) ints[i] = i;
        System.arraycopy(ints, 0, ints, 5, ints.length - 5);
        System.out.println(Arrays.hashCode(ints));
        System.arraycopy(ints, 9, ints, 1, ints.length - 9);
        System.out.println(Arrays.hashCode(ints));

        Object[] objects = new Object[1_100_000];
        String[] strings = new String[objects.length];
        objects[1_050_000] = objects[1_050_002] = "copied";
        objects[1_050_001] = 1;
        try {
            System.arraycopy(objects, 0, strings, 0, objects.length);
        } catch (ArrayStoreException e) {
            System.out.println(e.getMessage() + " " + strings[1_050_000] + " " + strings[1_050_002]);
        }

        byte[] bytes = new byte[limit + 3];
        Arrays.fill(bytes, (byte) 'a');
        bytes[limit + 2] = 'b';
        String text = new String(bytes, java.nio.charset.StandardCharsets.US_ASCII);
        for (int start : new int[] {1, 2, limit})
            System.out.println(text.indexOf('b', start) + " " + text.indexOf("b", start));
        System.out.println(text.indexOf('c') + " " + text.indexOf('a', 7) + " " + text.hashCode());
        System.out.println(text.indexOf("a".repeat(50) + "b", limit - 90_000) + " " + text.indexOf("ac", limit));
        BigInteger small = BigInteger.ONE.shiftLeft(2400).subtract(BigInteger.TEN);
        System.out.println(small.shiftLeft(1_000_000).subtract(small).multiply(small).hashCode());
    }
}
"""


def test_results_match_java_for_ranges_that_are_split_or_use_the_bytecodes(toolchain, cpu):
    toolchain.assert_like_java(cpu, "-cp", toolchain.compile_source(SOURCE), "Main")

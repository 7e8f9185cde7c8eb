// Checks the string and array operations that run as intrinsics, at every short length and position.
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

public class StringLoops {
    static long sum;

    static void add(long value) {
        sum = sum * 1000003 + value;
    }

    static void attempt(String text, int index) {
        try {
            add(text.charAt(index));
        } catch (IndexOutOfBoundsException e) {
            add(e.getMessage().hashCode());
        }
    }

    public static void main(String[] args) {
        for (int length = 0; length < 40; length++) {
            char[] plain = new char[length];
            for (int i = 0; i < length; i++) plain[i] = (char) ('a' + i % 7);
            String base = new String(plain);
            for (int at = 0; at < length; at++) {
                for (char marker : new char[] {'A', 0x80, 0xff, 0x100, 0xffff}) {
                    char[] chars = plain.clone();
                    chars[at] = marker;
                    String text = new String(chars);
                    add(text.length() + text.hashCode() + Arrays.hashCode(text.toCharArray()));
                    add(text.compareTo(base) * 3 + base.compareTo(text) + base.substring(0, at).compareTo(text));
                    add(text.equals(base) ? 1 : text.equals(new String(chars)) ? 2 : 3);
                    add(text.indexOf(marker) + 7 * text.indexOf('c', at) + 11 * text.indexOf(marker, at + 1));
                    add(text.hashCode() + (text.equals(text) ? 1 : 0) + (text.equals(chars) ? 2 : 0) + (text.equals(null) ? 4 : 0));
                    for (String part : new String[] {"", "a", "ga", "abcdefgabc", text.substring(at), base.substring(at / 2), base + "x"}) {
                        add(text.indexOf(part) + 50 * text.indexOf(part, at) + 2500 * base.indexOf(part, at, length));
                    }
                    byte[] utf8 = text.getBytes(StandardCharsets.UTF_8);
                    add(Arrays.hashCode(utf8) + new String(utf8, StandardCharsets.UTF_8).hashCode());
                    add(Arrays.mismatch(chars, plain) + 50 * Arrays.mismatch(utf8, base.getBytes()));
                    add(Arrays.mismatch(chars, at + 1, length, plain, at + 1, length));
                    attempt(text, at);
                }
                long[] longs = new long[length];
                int[] ints = new int[length];
                short[] shorts = new short[length];
                double[] doubles = new double[length];
                longs[at] = 1L << 60;
                ints[at] = shorts[at] = -5;
                doubles[at] = Double.NaN;
                add(Arrays.mismatch(longs, new long[length]) + Arrays.compare(ints, new int[length]));
                add(Arrays.hashCode(ints) + Arrays.hashCode(shorts) + Arrays.mismatch(doubles, doubles.clone()));
            }
            for (int index : new int[] {-1, length, 2 * length, Integer.MIN_VALUE, Integer.MAX_VALUE}) {
                attempt(base, index);
                attempt(base + '\u4e2d', index);
                add(Math.min(index, -length) + 3L * Math.max(index, -length));
                try {
                    add(java.util.Objects.checkIndex(length - 1, index));
                } catch (IndexOutOfBoundsException e) {
                    add(e.getMessage().hashCode());
                }
            }
            boolean[] flags = new boolean[length];
            byte[] bytes = new byte[length];
            short[] shorts = new short[length];
            int[] ints = new int[length];
            long[] longs = new long[length];
            Arrays.fill(flags, true);
            Arrays.fill(bytes, (byte) -length);
            Arrays.fill(plain, (char) -length);
            Arrays.fill(shorts, (short) -length);
            Arrays.fill(ints, -length);
            Arrays.fill(longs, Long.MIN_VALUE + length);
            add(Arrays.deepHashCode(new Object[] {flags, bytes, plain, shorts, ints, longs}));
            String zeros = "\0".repeat(length);
            add(zeros.hashCode() + zeros.hashCode());
            // The same bytes under the other coder.
            add("ab".repeat(length).equals("\u6261".repeat(length)) ? 1 : 0);
            System.out.println(length + " " + sum);
        }
    }
}

import java.io.Serializable;
import java.util.Arrays;

/** System.arraycopy, clone and multi-dimensional arrays, with the messages of their failures. */
public class ArrayCopies {
    static class Point implements Cloneable {
        byte tag = 1;
        long x = 1L << 40;
        int[] shared = {1};

        Point copy() throws CloneNotSupportedException {
            return (Point) clone();
        }
    }

    static class Unique {
        Object copy() throws CloneNotSupportedException {
            return clone();
        }
    }

    static void copy(Object source, int from, Object target, int to, int length) {
        try {
            System.arraycopy(source, from, target, to, length);
        } catch (RuntimeException e) {
            System.out.print(e + " ");
        }
        System.out.println(target != null && target.getClass().isArray() ? Arrays.deepToString(new Object[] {target}) : "");
    }

    static void checkRanges() {
        int[] edges = {Integer.MIN_VALUE, -1, 0, 2, 3, 4, Integer.MAX_VALUE};
        for (int from : edges) {
            for (int length : edges) {
                copy(new int[] {1, 2, 3}, from, new int[4], 1, length);
                copy(new String[] {"a", "b", "c", "d"}, 1, new Object[3], from, length);
            }
        }
    }

    static void checkTypes() {
        for (int length = -1; length <= 2; length++) {
            for (int source = 0; source < createSamples().length; source++) {
                for (Object target : createSamples()) {
                    if (length == 2 || source % 3 == 0) copy(createSamples()[source], 0, target, 0, length);
                }
            }
        }
    }

    static Object[] createSamples() {
        return new Object[] {
            null, "text", new byte[] {1, 2}, new boolean[] {true, false}, new int[] {1, 2}, new float[] {3, 4},
            new Object[] {"a", 2}, new String[] {null, "b"}, new Integer[] {5, 6}, new Comparable<?>[] {7, "c"},
            new int[][] {{1}, null}, new long[][] {null, {2}}, new Object[][] {new String[0], {8}},
            new String[][] {{"d"}, {}}, new Serializable[] {new int[0][], 9},
        };
    }

    /** Short, medium and long copies take different paths, and each must handle overlap. */
    static void checkOverlaps() {
        for (int length : new int[] {0, 1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 31, 32, 33, 511, 512, 1024, 4095, 4096, 4097}) {
            int hash = 0;
            for (int shift : new int[] {-17, -16, -1, 0, 1, 15, 16}) {
                byte[] bytes = new byte[length + 40];
                long[] longs = new long[length + 40];
                for (int i = 0; i < bytes.length; i++) longs[i] = bytes[i] = (byte) (i * 7);
                System.arraycopy(bytes, 20, bytes, 20 + shift, length);
                System.arraycopy(longs, 20, longs, 20 + shift, length);
                hash = hash * 31 + Arrays.hashCode(bytes) + Arrays.hashCode(longs);
            }
            System.out.println(length + ": " + hash);
        }
    }

    static void checkClones() throws Exception {
        Point point = new Point();
        int hash = point.hashCode();
        synchronized (point) {
            Point copy = point.copy();
            System.out.println(copy.tag + " " + copy.x + " " + (copy.shared == point.shared));
            System.out.println(Thread.holdsLock(copy) + " " + (copy.hashCode() == hash));
        }
        int[][] grid = {{1}, {2}};
        System.out.println((grid.clone()[1] == grid[1]) + " " + grid.clone().getClass() + " " + new char[0].clone().length);
        long[] large = new long[1 << 20];
        large[large.length - 1] = 5;
        System.out.println(large.clone()[large.length - 1]);
        try {
            new Unique().copy();
        } catch (CloneNotSupportedException e) {
            System.out.println(e);
        }
    }

    static void checkDimensions() {
        int[][] shapes = {{2, 1, 2}, {0, 5, 5}, {2, 0, 5}, {0, -1, 2}, {1, 0, -3}, {-4, -5, 1}, {1, 1, Integer.MAX_VALUE}};
        for (int[] n : shapes) {
            try {
                System.out.println(Arrays.deepToString(new short[n[0]][n[1]][n[2]]));
                System.out.println(Arrays.deepToString(new String[n[0]][n[1]][n[2]][]));
            } catch (NegativeArraySizeException | OutOfMemoryError e) {
                System.out.println(e);
            }
        }
        for (Object value : createSamples()) {
            try {
                Object[] rows = new Comparable<?>[1][];
                rows[0] = value;
                System.out.println(((String[]) value) == null);
            } catch (ArrayStoreException | ClassCastException e) {
                System.out.println(e);
            }
        }
    }

    public static void main(String[] args) throws Exception {
        checkRanges();
        checkTypes();
        checkOverlaps();
        checkClones();
        checkDimensions();
    }
}

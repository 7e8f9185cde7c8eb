// Checks helpful NullPointerException messages for many shapes of expression, and traces across the VM's frames.
import java.util.*;
import java.util.function.*;

public class NullMessages {
    NullMessages next;
    long[][] grid;
    static String[] names = new String[300];
    static int[] order = {1};

    static class Failing {
        static int value = Integer.parseInt("x");
    }

    static NullMessages make(String a, Object[] b, int c, StringBuilder d) {
        return null;
    }

    void instance(long a, String b, boolean overwrite) {
        if (overwrite) b = null;
        b.length();
    }

    static void later(String a) {
        for (int i = 0; i < 2; i++) {
            a.length();
            a = "x";
        }
    }

    static void untouched(double a, Object b) {
        b.hashCode();
    }

    static void inHandler(String a) {
        try {
            a = null;
            throw new Error();
        } catch (Error e) {
            a.length();
        }
    }

    void chain() {
        next = this;
        next.next.next.next.next.next.next.grid[0][0]++;
    }

    static void show(Runnable attempt) {
        try {
            attempt.run();
        } catch (RuntimeException | LinkageError e) {
            e.printStackTrace(System.out);
        }
    }

    public static void main(String[] args) {
        show(() -> new NullMessages().instance(1, null, false));
        show(() -> later(null));
        show(() -> untouched(1, null));
        show(() -> inHandler("a"));
        show(() -> new NullMessages().chain());
        show(() -> new NullMessages().grid[0] = null);
        show(() -> names[200].length());
        show(() -> names[order[0]].length());
        show(() -> names[args.length + 1].length());
        show(() -> names[args.length].concat("x"));
        show(() -> (args.length > 0 ? names[0] : names[1]).length());
        show(() -> make(null, null, 0, null).next = null);
        show(() -> ((Comparable<String>) (Object) names[0]).compareTo("a"));
        show(() -> ((String) null).length());
        show(() -> System.arraycopy(null, 0, names, 0, 0));
        show(() -> ((Function<String, Integer>) String::length).apply(null));
        show(() -> ((IntUnaryOperator) i -> new HashMap<Integer, Integer>().get(i)).applyAsInt(1));
        show(() -> Failing.value++);
        show(() -> Failing.value++);
        show(() -> List.of(1, 0).forEach(i -> System.out.println(1 / i)));
        show(() -> {
            try {
                NullMessages.class.getDeclaredMethod("untouched", double.class, Object.class).invoke(null, 1, null);
            } catch (ReflectiveOperationException e) {
                throw new IllegalStateException(e);
            }
        });
    }
}

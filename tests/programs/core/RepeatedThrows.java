import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;

/** Each exception that the VM throws is a new object with its own message and trace, however often that happens. */
public class RepeatedThrows {
    static int[] numbers;
    static long sink;

    static void fail(int kind, int value, Object object) {
        switch (kind) {
            case 0 -> sink += numbers.length;
            case 1 -> sink += object.hashCode() / (value - value);
            case 2 -> sink += (new int[Math.abs(value % 1200) / 100])[value];
            case 3 -> sink += ((Long) object).intValue();
            case 4 -> sink += ((Runnable) object).hashCode();
            case 5 -> ((Object[]) new Long[1])[0] = object;
            default -> sink += ((String) null).length();
        }
    }

    static RuntimeException catchException(int depth, int kind, int value, Object object) {
        if (depth > 0) return catchException(depth - 1, kind, value, object);
        try {
            fail(kind, value, object);
        } catch (RuntimeException e) {
            return e;
        }
        throw new AssertionError(kind);
    }

    static String describe(RuntimeException e) {
        StackTraceElement[] trace = e.getStackTrace();
        return e + " " + trace[0] + " " + trace.length + " " + e.getCause() + " " + e.getSuppressed().length;
    }

    public static void main(String[] args) {
        int[] indexes = {Integer.MIN_VALUE, -1000, -1, 12, 99, 100, 1199, 123456789, Integer.MAX_VALUE};
        Object[] objects = {"text", "text", 1.5, new int[0], new int[0]};
        Map<Object, Object> identities = new IdentityHashMap<>();
        for (int kind = 0; kind < 7; kind++) {
            for (int i = 0; i < indexes.length; i++) {
                RuntimeException e = catchException(i % 3, kind, indexes[i], objects[i % objects.length]);
                System.out.println(describe(e) + " " + e.getMessage().hashCode() + " " + identities.put(e, e));
                // None of these changes may affect the next one.
                e.initCause(new Error());
                e.addSuppressed(new Error());
                e.setStackTrace(new StackTraceElement[0]);
            }
        }

        // With a large count, eden fills up while one is partly constructed.
        int count = args.length > 0 ? Integer.parseInt(args[0]) : 100;
        List<RuntimeException> retained = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            RuntimeException e = catchException(i % 40, i % 7, 20 + i, "text");
            sink = sink * 31 + (i % 7 == 2 ? e.getMessage().hashCode() : 0);
            if (i % (count / 10) == 0) retained.add(e);
        }
        for (RuntimeException e : retained) System.out.println(describe(e));
        System.out.println(sink);
    }
}

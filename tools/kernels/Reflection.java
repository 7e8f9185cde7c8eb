import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.Method;

/** Reflective calls, field access and construction, and a method handle. */
public class Reflection extends Kernel {
    static class Counter {
        int count;

        int add(int amount) {
            return count += amount;
        }
    }

    @Override
    long run(int steps) {
        try {
            Constructor<Counter> constructor = Counter.class.getDeclaredConstructor();
            Method add = Counter.class.getDeclaredMethod("add", int.class);
            Field count = Counter.class.getDeclaredField("count");
            MethodHandle handle = MethodHandles.lookup().unreflect(add);
            long total = 0;
            for (int i = 0; i < steps / 50; i++) {
                Counter counter = constructor.newInstance();
                total += (Integer) add.invoke(counter, i) + (int) handle.invokeExact(counter, 1) + count.getInt(counter);
            }
            return total;
        } catch (Throwable t) {
            throw new AssertionError(t);
        }
    }

    public static void main(String[] args) {
        new Reflection().measure(args);
    }
}

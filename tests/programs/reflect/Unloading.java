// Checks that an unreachable loader is unloaded with its classes, and that a live instance, frame or trace keeps them.
import java.io.InputStream;
import java.lang.invoke.MethodHandles;
import java.lang.ref.WeakReference;
import java.util.function.Supplier;

public class Unloading {
    public static class Guest implements Supplier<Object> {
        static final byte[] PAYLOAD = new byte[100_000];

        public Object get() {
            Supplier<String> text = () -> "guest " + PAYLOAD.length;
            System.gc();
            return new RuntimeException(text.get());
        }
    }

    public static class Plain {}

    static class Own extends ClassLoader {
        Class<?> define(byte[] bytes) {
            return defineClass(null, bytes, 0, bytes.length);
        }
    }

    static byte[] readClassFile(String name) throws Exception {
        try (InputStream in = Unloading.class.getResourceAsStream("Unloading$" + name + ".class")) {
            return in.readAllBytes();
        }
    }

    static WeakReference<Object> watched;

    static Class<?> loadGuest() throws Exception {
        Own loader = new Own();
        watched = new WeakReference<>(loader);
        return loader.define(readClassFile("Guest"));
    }

    /** A new class may get the address of an unloaded one, but must not get its cached exception message. */
    static boolean isCastMessageCurrent() {
        Object proxy = java.lang.reflect.Proxy.newProxyInstance(new Own(), new Class<?>[0], (self, method, args) -> null);
        try {
            return ((String) proxy).isEmpty();
        } catch (ClassCastException e) {
            return e.getMessage().startsWith("class " + proxy.getClass().getName() + " cannot");
        }
    }

    static Object retained;

    static void retain(String rootKind) throws Exception {
        Class<?> guest = loadGuest();
        Supplier<?> instance = (Supplier<?>) guest.getConstructor().newInstance();
        retained =
                switch (rootKind) {
                    case "instance" -> instance;
                    case "array" -> java.lang.reflect.Array.newInstance(guest, 1, 1);
                    case "trace" -> instance.get();
                    default -> instance.get().toString();
                };
    }

    static boolean isCollected() {
        for (int i = 0; i < 3; i++) System.gc();
        return watched.get() == null;
    }

    static void checkHiddenClasses() throws Exception {
        watched = new WeakReference<>(MethodHandles.lookup().defineHiddenClass(readClassFile("Plain"), true).lookupClass());
    }

    public static void main(String[] args) throws Exception {
        for (int round = 0; round < 4; round++) {
            System.out.println(isCastMessageCurrent());
            System.gc();
        }
        for (String rootKind : new String[] {"instance", "array", "trace"}) {
            retain(rootKind);
            System.out.println(rootKind + " collected: " + isCollected());
            if (retained instanceof Throwable t) System.out.println(t.getStackTrace()[0]);
        }
        Own loader = new Own();
        watched = new WeakReference<>(loader);
        loader.define(readClassFile("Plain"));
        loader = null;
        System.out.println("dropped loader collected: " + isCollected());
        checkHiddenClasses();
        System.out.println("hidden class collected: " + isCollected());

        byte[] guest = readClassFile("Guest");
        int rounds = args.length > 0 ? Integer.parseInt(args[0]) : 600;
        for (int i = 0; i < rounds; i++) {
            Class<?> c = new Own().define(guest);
            Class.forName(c.getName(), true, c.getClassLoader());
        }
        System.out.println("defined " + rounds);
    }
}

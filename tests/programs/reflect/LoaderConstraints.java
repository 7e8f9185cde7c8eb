// Checks loader constraints, parallel-capable loading, ServiceLoader, resources and module access checks.
import java.io.InputStream;
import java.lang.reflect.*;
import java.nio.file.spi.FileSystemProvider;
import java.util.*;
import java.util.concurrent.*;

public class LoaderConstraints {
    public static class Shared {}

    public static class Api {
        public static Shared field = new Shared();

        public static Shared make() {
            return field;
        }

        public void take(Shared shared) {}
    }

    public static class Caller implements Runnable {
        public void run() {
            new Shared();
            Api.make();
        }
    }

    public static class LateCaller implements Runnable {
        public void run() {
            Object fromParent = Api.field;
            new Shared();
        }
    }

    public static class Overrider extends Api implements Runnable {
        public void take(Shared shared) {}

        public void run() {
            new Shared();
        }
    }

    static class ChildFirst extends ClassLoader {
        static {
            registerAsParallelCapable();
        }

        final CyclicBarrier barrier;

        ChildFirst(int threads) {
            barrier = new CyclicBarrier(threads);
        }

        @Override
        protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (!name.startsWith("LoaderConstraints$") || name.endsWith("Api")) return super.loadClass(name, resolve);
            synchronized (getClassLoadingLock(name)) {
                Class<?> loaded = findLoadedClass(name);
                if (loaded != null) return loaded;
                try (InputStream in = getResourceAsStream(name + ".class")) {
                    barrier.await(20, TimeUnit.SECONDS);
                    byte[] bytes = in.readAllBytes();
                    return defineClass(name, bytes, 0, bytes.length);
                } catch (Exception e) {
                    throw new ClassNotFoundException(name, e);
                }
            }
        }
    }

    static void show(Callable<?> attempt) {
        try {
            System.out.println(attempt.call());
        } catch (Throwable t) {
            System.out.println(t.toString().replaceAll("@[0-9a-fx]+", "@"));
        }
    }

    public static void main(String[] args) throws Exception {
        Api.make();
        for (String name : List.of("Caller", "LateCaller", "Overrider")) {
            try {
                Class<?> c = new ChildFirst(1).loadClass("LoaderConstraints$" + name);
                ((Runnable) c.getConstructor().newInstance()).run();
            } catch (LinkageError e) {
                System.out.println(name + ": " + e.getClass().getName() + " " + e.getMessage().substring(0, 28));
            }
        }

        ChildFirst parallel = new ChildFirst(2);
        FutureTask<Class<?>> other = new FutureTask<>(() -> Class.forName("LoaderConstraints$Caller", false, parallel));
        new Thread(other).start();
        System.out.println(Class.forName("LoaderConstraints$Shared", false, parallel) + " " + other.get());

        System.out.println(ServiceLoader.load(FileSystemProvider.class).stream().map(p -> p.type().getName()).sorted().toList());
        System.out.println(Object.class.getResource("Object.class") + " " + java.sql.Date.class.getClassLoader().getName());
        System.out.println(String.class.getPackage() + " " + java.sql.Date.class.getModule() + " " + int[].class.getModule());
        show(() -> Class.forName("jdk.internal.misc.VM").getMethod("isBooted").invoke(null));
        show(() -> { String.class.getDeclaredField("value").setAccessible(true); return null; });
        for (String name : List.of("", "[", "[V", "[L;", "a/b", "[[Ljava.lang.String;", "Ljava.lang.String;", "[Lno.Such;", "int", "no.Such"))
            show(() -> Class.forName(name));
        show(() -> Class.forName("no.Such", false, null));
        show(() -> Array.newInstance(int.class, new int[256]));
        show(() -> Array.getLong(new char[] {'a'}, 0) + " " + Array.getFloat(new long[] {Long.MAX_VALUE}, 0));
        show(() -> Array.getInt(new long[1], 0));
        show(() -> Array.getChar(new byte[1], 0));
        show(() -> { Array.set(new int[1], 0, null); return null; });
        show(() -> Array.get(new int[1], 1));
        show(() -> Modifier.toString(ChildFirst[].class.getModifiers()) + " " + Modifier.toString(Map.Entry[].class.getModifiers()));
        show(() -> int[].class.accessFlags() + " " + Map.Entry.class.accessFlags() + " " + int.class.getNestHost() + " " + int[].class.getNestMembers().length);
        show(() -> int[].class.getDeclaringClass() + " " + int.class.getEnclosingMethod() + " " + int[].class.isSealed() + " " + int[].class.getRecordComponents());
    }
}

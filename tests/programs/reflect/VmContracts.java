// Checks what the library expects of the VM in rare cases: reflective access modes, module layers, stack walks on
// virtual threads, seeding a SecureRandom, and the messages of loader constraints.
import java.io.*;
import java.lang.invoke.*;
import java.lang.module.*;
import java.lang.reflect.*;
import java.util.*;
import java.util.concurrent.Callable;

public class VmContracts {
    static int counter;

    record Box<T>(T content) {}

    public static class Shared {}

    public static class Base {
        public static Shared field;

        public static void accept(Shared shared) {}

        public void override(Shared shared) {}
    }

    public interface Api {
        void implement(Shared shared);
    }

    public static class ChildField {
        static Object value = new Shared() == Base.field;
    }

    public static class ChildCall {
        static {
            Base.accept(new Shared());
        }
    }

    public static class ChildOverride extends Base {
        public void override(Shared shared) {}
    }

    public static class ChildImplementation implements Api {
        public void implement(Shared shared) {}
    }

    abstract static class Abstract {
        abstract void run();
    }

    static class Concrete extends Abstract {
        void run() {}

        static Object findAbstractSuperMethod() throws Exception {
            return MethodHandles.lookup().findSpecial(Abstract.class, "run", MethodType.methodType(void.class), Concrete.class);
        }
    }

    /** Defines its own Shared and Child classes, and delegates all others. */
    static class ChildFirstLoader extends ClassLoader {
        Class<?> define(String name) throws ClassNotFoundException {
            try (InputStream in = getSystemResourceAsStream(name + ".class")) {
                byte[] bytes = in.readAllBytes();
                return defineClass(name, bytes, 0, bytes.length);
            } catch (IOException e) {
                throw new ClassNotFoundException(name);
            }
        }
    }

    static void printOutcome(Callable<?> action) {
        try {
            System.out.println(action.call());
        } catch (InvocationTargetException e) {
            System.out.println(e.getCause());
        } catch (Exception | LinkageError e) {
            System.out.println(e.toString().replaceAll("@\\w+", "@id"));
        }
    }

    static void checkLoaderConstraints() throws Exception {
        new Shared();
        for (String suffix : List.of("Field", "Call", "Override", "Implementation")) {
            ChildFirstLoader loader = new ChildFirstLoader();
            loader.define("VmContracts$Shared");
            printOutcome(() -> Class.forName(loader.define("VmContracts$Child" + suffix).getName(), true, loader));
            if (suffix.equals("Field")) printOutcome(() -> loader.define("VmContracts$Shared"));
        }
    }

    static void checkReflectiveAccessModes() throws Exception {
        VarHandle handle = MethodHandles.lookup().findStaticVarHandle(VmContracts.class, "counter", int.class);
        for (VarHandle.AccessMode mode : VarHandle.AccessMode.values()) {
            printOutcome(() -> VarHandle.class.getMethod(mode.methodName(), Object[].class).invoke(handle, (Object) new Object[0]));
        }
        Method invoke = MethodHandle.class.getMethod("invokeExact", Object[].class);
        printOutcome(() -> invoke.invoke(MethodHandles.zero(int.class), (Object) new Object[0]));
    }

    static ModuleLayer defineLayer(String name, String packageName, ClassLoader loader) {
        ModuleDescriptor descriptor = ModuleDescriptor.newModule(name).packages(Set.of(packageName)).build();
        ModuleReference reference = new ModuleReference(descriptor, null) {
            public ModuleReader open() {
                throw new UnsupportedOperationException();
            }
        };
        ModuleFinder finder = new ModuleFinder() {
            public Optional<ModuleReference> find(String requested) {
                return Optional.of(reference).filter(r -> requested.equals(name));
            }

            public Set<ModuleReference> findAll() {
                return Set.of(reference);
            }
        };
        Configuration configuration = ModuleLayer.boot().configuration().resolve(finder, ModuleFinder.of(), Set.of(name));
        return ModuleLayer.boot().defineModules(configuration, module -> loader);
    }

    static void checkModuleDefinitions() throws Exception {
        printOutcome(() -> defineLayer("java.base", "base", new ChildFirstLoader()));
        printOutcome(() -> defineLayer("prohibited", "java.extra", new ChildFirstLoader()));
        printOutcome(() -> defineLayer("allowed", "javax.extra", new ChildFirstLoader()));
        // An empty class p.C.
        byte[] bytes = HexFormat.of().parseHex("cafebabe000000310005010003702f430700010100106a6176612f6c616e672f4f626a656374"
                + "0700030021000200040000000000000000");
        ClassLoader loader = new ClassLoader() {
            {
                defineClass("p.C", bytes, 0, bytes.length);
            }
        };
        printOutcome(() -> defineLayer("late", "p", loader));
    }

    static void checkLateParameter(long p0, long p1, long p2, long p3, long p4, long p5, long p6, long p7, long p8, long p9,
            long p10, long p11, long p12, long p13, long p14, long p15, long p16, long p17, long p18, long p19, long p20,
            long p21, long p22, long p23, long p24, long p25, long p26, long p27, long p28, long p29, long p30, long p31,
            Object inSlot64) {
        inSlot64.hashCode();
    }

    public static void main(String[] args) throws Exception {
        checkLoaderConstraints();
        checkReflectiveAccessModes();
        checkModuleDefinitions();
        printOutcome(Concrete::findAbstractSuperMethod);
        Thread.startVirtualThread(() -> printOutcome(() -> StackWalker.getInstance().walk(s -> s.findFirst()).get().getClassName())).join();
        System.out.println(Box.class.getRecordComponents()[0].getGenericSignature() == "TT;");
        // A seed is written to /dev/random, which never polls as writable.
        System.out.println(new java.security.SecureRandom(new byte[8]).nextInt(1));
        int[][][][][][] nested = new int[1][1][1][1][1][];
        printOutcome(() -> nested[0][0][0][0][0][0] = 1);
        printOutcome(() -> {
            checkLateParameter(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, null);
            return null;
        });
    }
}

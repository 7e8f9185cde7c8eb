// Checks mutable call sites, dynamic constants, failing bootstraps, every linkTo form, and VarHandles.
import static java.lang.constant.ConstantDescs.*;
import static java.lang.invoke.MethodType.methodType;

import java.lang.classfile.ClassFile;
import java.lang.classfile.CodeBuilder;
import java.lang.constant.*;
import java.lang.invoke.*;
import java.lang.reflect.InvocationTargetException;
import java.nio.ByteOrder;
import java.util.*;
import java.util.function.Consumer;

public class CallSitesAndConstants {
    static final ClassDesc SELF = ClassDesc.of("CallSitesAndConstants");
    static final MutableCallSite SITE = new MutableCallSite(MethodHandles.constant(Object.class, "first"));
    static int bootstraps;
    volatile long counter;
    static String label = "a";

    interface Shape {
        default String name() {
            return "shape";
        }

        private String secret() {
            return "secret";
        }

        int sides();
    }

    abstract static class Base implements Shape {}

    static class Square extends Base {
        public int sides() {
            return 4;
        }

        @Override
        public String toString() {
            return "square";
        }
    }

    public static CallSite site(MethodHandles.Lookup lookup, String name, MethodType type) {
        bootstraps++;
        if (name.equals("fails")) throw new IllegalStateException("no site");
        return SITE;
    }

    public static Object constant(MethodHandles.Lookup lookup, String name, Class<?> type, Object... staticArguments) {
        bootstraps++;
        return switch (name) {
            case "nothing" -> null;
            case "fails" -> throw new NoSuchFieldError("no constant");
            case "long" -> -5L;
            case "byte" -> (byte) -3;
            case "float" -> 1.5f;
            default -> Arrays.toString(staticArguments);
        };
    }

    static DynamicConstantDesc<?> describeConstant(String name, ClassDesc type, ConstantDesc... arguments) {
        var bootstrap = ofConstantBootstrap(SELF, "constant", CD_Object, CD_Object.arrayType());
        return DynamicConstantDesc.ofNamed(bootstrap, name, type, arguments);
    }

    static DynamicCallSiteDesc describeCallSite(String name) {
        return DynamicCallSiteDesc.of(
                ofCallsiteBootstrap(SELF, "site", CD_CallSite), name, MethodTypeDesc.of(CD_Object));
    }

    static void runTwice(String label, ClassDesc result, Consumer<CodeBuilder> body) throws Exception {
        byte[] bytes =
                ClassFile.of()
                        .build(
                                ClassDesc.of("Made"),
                                c ->
                                        c.withMethodBody(
                                                "run",
                                                MethodTypeDesc.of(result),
                                                ClassFile.ACC_PUBLIC | ClassFile.ACC_STATIC,
                                                body));
        var run = MethodHandles.lookup().defineHiddenClass(bytes, true).lookupClass().getMethod("run");
        bootstraps = 0;
        for (int i = 0; i < 2; i++) {
            try {
                System.out.println(label + ": " + run.invoke(null) + ", bootstraps " + bootstraps);
            } catch (InvocationTargetException e) {
                Throwable t = e.getCause();
                System.out.println(label + ": " + t + " / " + t.getCause() + ", bootstraps " + bootstraps);
            }
            SITE.setTarget(MethodHandles.constant(Object.class, "second"));
        }
    }

    interface Attempt {
        Object run() throws Throwable;
    }

    static void show(Attempt attempt) {
        try {
            System.out.println(attempt.run());
        } catch (Throwable t) {
            System.out.println(t.toString().replaceAll("@[0-9a-f]+", "@"));
        }
    }

    public static void main(String[] args) throws Throwable {
        runTwice("mutable", CD_Object, c -> c.invokedynamic(describeCallSite("ok")).areturn());
        runTwice("two sites", CD_Object, c -> c.invokedynamic(describeCallSite("ok")).pop().invokedynamic(describeCallSite("ok")).areturn());
        runTwice("bad site", CD_Object, c -> c.invokedynamic(describeCallSite("fails")).areturn());
        runTwice("null", CD_Object, c -> c.ldc(describeConstant("nothing", CD_Object)).areturn());
        runTwice("bad constant", CD_Object, c -> c.ldc(describeConstant("fails", CD_Object)).areturn());
        runTwice("long", CD_long, c -> c.ldc(describeConstant("long", CD_long)).lreturn());
        runTwice("byte", CD_int, c -> c.ldc(describeConstant("byte", CD_byte)).ireturn());
        runTwice("float", CD_float, c -> c.ldc(describeConstant("float", CD_float)).freturn());
        var arguments = describeConstant("list", CD_String, 1, 2L, 3f, 4d, "s", CD_List, MTD_void, describeConstant("byte", CD_byte));
        runTwice("arguments", CD_Object, c -> c.ldc(arguments).areturn());
        var getter = MethodHandleDesc.ofField(DirectMethodHandleDesc.Kind.STATIC_GETTER, SELF, "label", CD_String);
        runTwice("handle", CD_Object, c -> c.ldc(getter).areturn());
        var missing = MethodHandleDesc.ofConstructor(SELF, CD_int);
        runTwice("missing handle", CD_Object, c -> c.ldc(missing).areturn());

        var lookup = MethodHandles.lookup();
        Square square = new Square();
        for (Class<?> owner : List.of(Shape.class, Base.class, Square.class)) {
            show(() -> lookup.findVirtual(owner, "name", methodType(String.class)).invoke(square));
            show(() -> lookup.findVirtual(owner, "sides", methodType(int.class)).invoke(square));
            show(() -> lookup.findVirtual(owner, "toString", methodType(String.class)).invoke(square));
            show(() -> lookup.findVirtual(owner, "sides", methodType(int.class)).invoke(null));
            show(() -> lookup.unreflect(owner.getMethod("name")).invoke(square));
        }
        show(() -> lookup.findVirtual(Shape.class, "secret", methodType(String.class)).invoke(square));
        show(() -> lookup.findVirtual(Shape.class, "sides", methodType(int.class)).invoke(new Object()));
        show(() -> lookup.findVirtual(Square.class, "absent", methodType(void.class)));
        show(() -> lookup.findStatic(Square.class, "sides", methodType(int.class)));
        show(() -> lookup.findVirtual(String.class, "isLatin1", methodType(boolean.class)).type());
        show(() -> lookup.findGetter(CallSitesAndConstants.class, "label", String.class));
        show(() -> ((int[]) lookup.findVirtual(int[].class, "clone", methodType(Object.class)).invoke(new int[2])).length);
        show(() -> (int) MethodHandles.constant(long.class, 1L).invokeExact());
        show(() -> MethodHandle.class.getMethod("invoke", Object[].class).invoke(SITE.getTarget(), (Object) null));
        show(() -> ((Class<?>) lookup.findStatic(Class.class, "forName", methodType(Class.class, String.class))
                                .invoke("CallSitesAndConstants$Square")).getSimpleName());

        MethodHandle sum = lookup.findStatic(Long.class, "sum", methodType(long.class, long.class, long.class));
        MethodHandle twice = MethodHandles.permuteArguments(sum, methodType(long.class, long.class), 0, 0);
        long total = 0;
        for (int i = 0; i < 1000; i++) total += (long) twice.invokeExact((long) i);
        System.out.println(total);

        var self = new CallSitesAndConstants();
        VarHandle counter = lookup.findVarHandle(CallSitesAndConstants.class, "counter", long.class);
        System.out.println(counter.getAndAdd(self, 5L) + " " + counter.compareAndExchange(self, 5L, 9L) + " " + self.counter);
        VarHandle text = lookup.findStaticVarHandle(CallSitesAndConstants.class, "label", String.class);
        System.out.println(text.compareAndSet("a", "b") + " " + label);
        VarHandle ints = MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.BIG_ENDIAN);
        System.out.println(ints.get(new byte[] {0, 1, 2, 3, 4}, 1));
        show(() -> MethodHandles.arrayElementVarHandle(short[].class).getAndBitwiseOr(new short[1], 1, (short) 1));
    }
}

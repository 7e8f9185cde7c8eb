import static java.lang.Integer.MAX_VALUE;
import static java.util.concurrent.TimeUnit.DAYS;

import java.util.function.IntSupplier;

/** Each call of `expect` gives an expression as text, and the value that javac's rules give it at that position. */
public class Scopes {
    interface Limits {
        int LIMIT = 10;
        String UNIT = "m";
    }

    /** Never loaded, since javac inlines its constants. */
    interface Unloaded {
        long BIG = 1L << 40;
        double HALF = 0.5;
        String TEXT = "text";
    }

    static class Uninitialized { static int count = 5; }

    static class Base implements Limits {
        static int shared = 3;
        int n = 1;
        private int secret = 4;
        protected int inherited = 5;

        void inBase() {
            expect("n", n);
            expect("this.n", this.n);
            expect("((Sub) this).n", ((Sub) this).n);
            expect("secret", secret);
            expect("shared", shared);
        }
    }

    static class Sub extends Base {
        static int shared = 30;
        int n = 2;

        void inSub(int inherited) {
            expect("n", n);
            expect("super.n", super.n);
            expect("((Base) this).n", ((Base) this).n);
            expect("((Base) this).secret", ((Base) this).secret);
            expect("inherited", inherited);
            expect("this.inherited", this.inherited);
            expect("shared", shared);
            expect("super.shared", super.shared);
            expect("LIMIT", LIMIT);
            expect("total", total);
        }
    }

    static class Box<T> { T item; }

    static class Other { static class Node { static int id = 1; } }

    static class Node { static int id = 2; }

    static int total = 7;
    int secret = 40;
    int n = 100;

    class Inner extends Base {
        void inInner(int captured) {
            expect("secret", secret); // not Base's, which is private
            expect("n", n);
            expect("Scopes.this.n", Scopes.this.n);
            class Local {
                static int calls = 9;

                void inLocal() {
                    expect("captured", captured);
                    expect("n", n);
                    expect("secret", secret);
                    expect("Inner.this.n", Inner.this.n);
                    expect("Local.calls", Local.calls);
                }
            }
            new Local().inLocal();
            IntSupplier lambda = () -> expect("captured + n", captured + n);
            lambda.getAsInt();
        }
    }

    static int expect(String expression, Object value) {
        return 0;
    }

    static synchronized int lambdas(int k) {
        IntSupplier first = () -> k + 1, second = () -> k + 2;
        return first.getAsInt() + second.getAsInt();
    }

    static double intrinsics(String text) {
        return text.length() + Math.max(1, 2) + new String(text).hashCode() + Math.sin(0);
    }

    static void stale() {
        for (int round = 0; round < 3; round++) {
            int[] fresh = {round};
            System.gc();
        }
    }

    /** Changes the process in each way that a program can. */
    static void changeProcess(String path) throws Exception {
        leaked = new java.io.FileInputStream(path);
        for (String name : new String[] {"USR2", "INT"}) sun.misc.Signal.handle(new sun.misc.Signal(name), new Handler());
        System.in.close();
        System.out.close();
    }

    static Object leaked;

    static class Handler implements sun.misc.SignalHandler {
        public void handle(sun.misc.Signal signal) {}
    }

    public static void main(String[] args) {
        Sub sub = new Sub();
        Base base = sub, none = null;
        Base[] bases = new Sub[] {sub};
        Object object = sub;
        Box<Base> box = new Box<>();
        box.item = sub;
        long big = 3_000_000_000L;
        double huge = 1e30;
        byte small = -3;
        int swap = Other.Node.id + Node.id;
        Class<?> loaded = Uninitialized.class;
        base.inBase();
        sub.inSub(50);
        new Scopes().new Inner().inInner(6);
        expect("base.n", base.n);
        expect("sub.n", sub.n);
        expect("bases[0].n", bases[0].n);
        expect("((Sub[]) bases)[0].n", ((Sub[]) bases)[0].n);
        expect("((Base) object).n", ((Base) object).n);
        expect("((Scopes.Base) (box.item)).n", ((Scopes.Base) (box.item)).n);
        expect("base.shared", base.shared);
        expect("sub.shared", sub.shared);
        expect("none.shared", none.shared);
        expect("sub.LIMIT", sub.LIMIT);
        expect("Sub.UNIT", Sub.UNIT);
        expect("Unloaded.BIG", Unloaded.BIG);
        expect("Unloaded.HALF", Unloaded.HALF);
        expect("Unloaded.TEXT", Unloaded.TEXT);
        expect("Node.id", Node.id);
        expect("Other.Node.id", Other.Node.id);
        expect("DAYS", DAYS);
        expect("Integer.MAX_VALUE + swap", MAX_VALUE + swap);
        expect("swap+1", swap+1);
        expect("big + 1", big + 1);
        expect("-big", -big);
        expect("(int) big", (int) big);
        expect("(int) huge", (int) huge);
        expect("(float) small", (float) small);
        expect("(char) (small + 100)", (char) (small + 100));
        expect("(small) - 1", (small) - 1);
        expect("Sub.class", Sub.class);
        lambdas(1);
    }
}

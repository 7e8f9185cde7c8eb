/** Getters and empty methods, which run without a frame, and similar methods that need one. */
public class TrivialMethods {
    static class Base {
        int hidden = 1, inherited = 2;

        int hidden() { return hidden; }

        void nothing(long a, Object b) {}
    }

    static class All extends Base {
        int hidden = 4;
        boolean z = true;
        byte b = -5;
        char c = '\uffff';
        short s = -7;
        volatile int i = -8;
        long j = Long.MIN_VALUE;
        float f = -0.5f;
        double d = 1e300;
        Object o = "text", none;

        boolean z() { return z; }
        byte b() { return b; }
        char c() { return c; }
        short s() { return s; }
        int i() { return i; }
        long j() { return j; }
        float f() { return f; }
        double d() { return d; }
        Object o() { return o; }
        Object none() { return none; }

        int own() { return hidden; }
        int inherited() { return inherited; }
        int widened() { return b; }
        int ignoring(long other) { return i; }
        synchronized int locked() { return i; }
        static int of(All all) { return all.i; }
    }

    static class Late {
        static { System.out.println("initialised"); }

        static void nothing() {}
    }

    public static void main(String[] args) throws Exception {
        All all = new All();
        long sum = 0;
        for (int round = 0; round < 120_000; round++) { // so that some of the calls poll
            all.nothing(round, all);
            sum += (all.z() ? 1 : 0) + all.b() + all.c() + all.s() + (long) all.i() + all.j() + all.hidden() + all.own();
            all.i++;
        }
        System.out.println(sum + " " + all.f() + " " + all.d() + " " + all.o() + " " + all.none());
        System.out.println(all.inherited() + " " + all.widened() + " " + all.ignoring(9) + " " + all.locked());
        System.out.println(All.class.getDeclaredMethod("f").invoke(all));
        Late.nothing();
        try {
            All.of(null);
        } catch (NullPointerException e) {
            System.out.println(e.getStackTrace()[0]);
        }
    }
}

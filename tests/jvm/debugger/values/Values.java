import java.io.ByteArrayInputStream;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;

/** Programs for the tests of watchpoints, conditions, assignments, collections and exception steps. */
public class Values {
    static class Item {
        int price;
        long weight;
        String label;
    }

    static int total;
    static final int LIMIT = 3;
    static Item kept;

    static void mark() {}

    static void writes() throws Exception {
        Item[] items = new Item[500];
        for (int i = 0; i < items.length; i++) items[i] = new Item();
        Item bad = items[321];
        int[] numbers = new int[2000];
        byte[] bytes = new byte[16];
        double[] reals = new double[4];
        AtomicInteger counter = new AtomicInteger();
        mark();
        for (Item item : items) item.price = 7;
        for (Item item : items) item.weight = 1L << 40;
        System.gc();
        bad.price = 7;
        bad.label = "first";
        System.gc();
        Item.class.getDeclaredField("price").setInt(bad, 8);
        Item.class.getDeclaredField("label").set(bad, "second");
        VarHandle price = MethodHandles.lookup().findVarHandle(Item.class, "price", int.class);
        price.set(items[320], 1);
        price.compareAndSet(bad, 8, 9);
        for (int i = 0; i < numbers.length; i++) numbers[i] = i;
        System.arraycopy(numbers, 100, numbers, 0, 10);
        System.arraycopy(numbers, 200, numbers, 0, 1500);
        Arrays.fill(numbers, -1);
        java.lang.reflect.Array.setInt(numbers, 5, 6);
        bytes[4] = 1;
        bytes[3] = -2;
        new ByteArrayInputStream(new byte[] {1, 2, 3, 4}).read(bytes);
        reals[1] = 0.5;
        reals[2] = 1.5;
        counter.incrementAndGet();
        total = 1;
        Values.class.getDeclaredField("total").setInt(null, 2);
        items[5] = null;
    }

    static long recurse(int depth) {
        long sum = depth;
        mark();
        for (int i = 0; i < 2; i++) {
            if (depth > 0) sum += recurse(depth - 1);
        }
        return sum;
    }

    static void recurseTwice() {
        recurse(2);
        recurse(2);
    }

    static void move() {
        byte[] garbage = null;
        for (int i = 0; i < 3000; i++) {
            garbage = new byte[1000];
            if (i == 1000) kept = new Item();
            if (i == 1001) kept.price = 42;
        }
        System.gc();
        mark();
    }

    static int loop() {
        int sum = 0;
        for (int i = 0; i < 100; i++) {
            sum += i; // loop body
        }
        return sum; // after the loop
    }

    static String assign() {
        int count = 1;
        byte small = 1;
        double real = 1;
        String text = "old";
        Integer boxed = 1000;
        Object[] objects = new String[] {"a"};
        kept = new Item();
        System.gc();
        Item young = new Item();
        mark();
        for (int i = 0; i < 3000; i++) young.label = new String(new char[1000]);
        return count + " " + small + " " + real + " " + text + " " + (text == "né") + " " + (boxed == (Integer) 5)
                + " " + objects[0] + " " + total + " " + kept.weight + " " + kept.label;
    }

    enum Color { RED, GREEN, BLUE }

    record Collider(int id) {
        @Override
        public int hashCode() { return 1; }
    }

    static void expect(Object container, String contents) {}

    static void check(Object container) {
        expect(container, container.toString());
    }

    static void containers() {
        List<Integer> list = new ArrayList<>(List.of(5, 3, 900, -1));
        Map<Integer, Integer> map = new HashMap<>(Map.of(1, 2, 17, 3, 70000, 4));
        ArrayDeque<Integer> wrapped = new ArrayDeque<>(list);
        wrapped.addFirst(8);
        Stack<Integer> stack = new Stack<>();
        stack.addAll(list);
        Map<Integer, Integer> treeified = new HashMap<>(), concurrent = new ConcurrentHashMap<>();
        for (int i = 0; i < 12; i++) {
            treeified.put(i * 1024, i);
            concurrent.put(i * 1024, i);
        }
        Properties properties = new Properties();
        properties.put(1, 2);
        for (Object each : new Object[] {
            list, new LinkedList<>(list), wrapped, new PriorityQueue<>(list), new Vector<>(list), stack,
            new HashSet<>(list), new LinkedHashSet<>(list), new TreeSet<>(list), new CopyOnWriteArrayList<>(list),
            new ConcurrentLinkedQueue<>(list), new LinkedBlockingQueue<>(list), new ArrayBlockingQueue<>(9, false, list),
            List.of(), List.of(1), List.of(1, 2), List.of(1, 2, 3), Set.of(1), Map.of(), Map.of(1, 2),
            Arrays.asList(1, null), list.subList(1, 3), List.of(1, 2, 3).subList(1, 2), new ArrayList<>(), new HashMap<>(),
            Collections.unmodifiableList(list), Collections.synchronizedSet(new TreeSet<>(list)),
            Collections.unmodifiableMap(map), Collections.synchronizedMap(map), Collections.emptyList(),
            Collections.singletonList(1), Collections.singletonMap(1, 2), Collections.nCopies(3, 7),
            map, map.keySet(), map.values(), new LinkedHashMap<>(map), new TreeMap<>(map), new Hashtable<>(map),
            treeified, concurrent, concurrent.keySet(), properties, List.of(list, map), new ArrayList<>(list) {},
        }) check(each);

        List<Object> cycle = new ArrayList<>();
        cycle.add(cycle);
        List<Integer> huge = Collections.nCopies(2_000_000_000, 0);
        StringBuilder builder = new StringBuilder("aé中");
        Optional<String> optional = Optional.of("x"), none = Optional.empty();
        Map<String, Color> names = new HashMap<>(Map.of("red", Color.RED, "blue", Color.BLUE));
        Map<Color, Integer> byColor = new EnumMap<>(Map.of(Color.GREEN, 1));
        Map<Collider, Integer> byRecord = new HashMap<>(Map.of(new Collider(1), 1));
        Collider key = new Collider(1);
        List<Integer> custom = new ArrayList<>(list) {
            @Override
            public int size() { return 0; }
        };
        mark();
    }

    synchronized int divide(int divisor) {
        try {
            return 1 / divisor;
        } catch (IllegalStateException e) {
            return -1;
        }
    }

    static int lockAndDivide(Object lock) {
        synchronized (lock) {
            return new Values().divide(0);
        }
    }

    static int throwAndCatch() {
        try {
            mark();
        } catch (Error e) {
            return 1;
        }
        try {
            return lockAndDivide("lock"); // throws
        } catch (RuntimeException e) {
            return 2;
        }
    }
}

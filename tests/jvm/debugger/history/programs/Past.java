import java.io.*;
import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.*;
import java.util.*;

/** Each public method is a program for the tests of going back. */
public class Past {
    static class Item {
        int price;
        long stamp;
        Item next;
    }

    static final Map<Integer, Object> table = new HashMap<>();
    static int total;
    static Object garbage;

    static void pause() {}

    /** Threads, a timer, input, clocks, exceptions and collections, so that no two runs are alike. */
    public static void mixed() throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        Thread[] workers = new Thread[2];
        for (int i = 0; i < workers.length; i++) {
            workers[i] = new Thread() {
                public void run() { work(); }
            };
            workers[i].start();
        }
        for (String line; (line = input.readLine()) != null; Thread.sleep(3)) {
            synchronized (table) { table.put(-line.length(), line); }
            System.out.println(line);
        }
        for (Thread worker : workers) worker.join();
        System.gc();
        pause();
    }

    static void work() {
        Random random = new Random(System.nanoTime());
        for (int i = 0; i < 4000; i++) {
            Item item = new Item();
            item.stamp = i % 64 == 0 ? System.currentTimeMillis() : random.nextLong();
            garbage = new int[random.nextInt(200)];
            synchronized (table) { table.put(i % 50, item); }
            try {
                total += 100 / (i % 500);
            } catch (ArithmeticException e) {
                total--;
            }
        }
    }

    static int square(int n) {
        int result = n * n;
        return result;
    }

    public static void steps() {
        int sum = 0;
        for (int i = 1; i < 3; i++) {
            sum += square(i);
        }
        Item item = new Item();
        item.price = sum + "text".length();
        pause();
    }

    static void collect() {
        for (int i = 0; i < 600; i++) garbage = new int[1000];
    }

    static void inspect(Item bad, int[] numbers, int argument, Item untouched) {
        int local = argument + 1;
        collect();
        pause();
    }

    public static void origins() throws Exception {
        Item[] items = new Item[500];
        for (int i = 0; i < items.length; i++) items[i] = new Item();
        collect();
        for (int i = 0; i < items.length; i++) items[i].price = i;
        items[123].price = -1; // bad price
        total = 5;
        total = 5; // same value
        int[] numbers = {1, 2, 3};
        System.arraycopy(new int[] {7, 8}, 0, numbers, 1, 2); // copy
        collect();
        System.gc();
        for (int i = 0; i < items.length; i++) if (i != 123) items[i].price++;
        inspect(items[123], numbers, 41, items[0]); // call
    }

    public static void files(String directory) throws Exception {
        try (InputStream in = new FileInputStream(new File(directory, "in"));
             OutputStream out = new FileOutputStream(new File(directory, "out"))) {
            for (int offset = 0, c; (c = in.read()) >= 0; ) {
                out.write(c + offset); // write
            }
        }
        try (OutputStream log = new FileOutputStream(new File(directory, "log"), true)) {
            log.write('!');
        }
        pause();
    }

    public static void mapped(String file) throws Exception {
        try (FileChannel channel = FileChannel.open(Path.of(file), StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            MappedByteBuffer buffer = channel.map(FileChannel.MapMode.READ_WRITE, 0, 1);
            for (int i = 0; i < 3; i++) {
                buffer.put(0, (byte) (total = buffer.get(0) + 1));
                pause();
            }
        }
    }

    public static void race() throws Exception {
        Thread other = new Thread() {
            public void run() { total += 10; }
        };
        other.start();
        total += 1; // increment
        other.join();
        pause();
    }

    public static void spin() {
        while (true) total++;
    }
}

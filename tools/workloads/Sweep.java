import java.io.*;
import java.lang.invoke.*;
import java.lang.ref.*;
import java.lang.reflect.*;
import java.math.*;
import java.nio.*;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.time.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import java.util.concurrent.locks.*;
import java.util.regex.Pattern;
import java.util.stream.*;
import java.util.zip.*;

/**
 * Times everyday library operations. The arguments are the minimum length of a round in milliseconds, and a regular
 * expression that selects operations. Each line of output has an operation's nanoseconds per call, and its name.
 */
public class Sweep {
    interface Operation { void run(int i) throws Throwable; }
    record Point(int x, int y) {}
    enum Color { RED, GREEN }
    static class Bean { public int size; public int getSize() { return size; } public Bean() {} }

    static final int ROUND_COUNT = 5;
    static long roundNanoseconds;
    static Pattern selection;
    static Object object;
    static long number;
    static double real;
    static boolean flag;

    static long timeRound(Operation operation, int callCount) throws Throwable {
        long start = System.nanoTime();
        for (int i = 0; i < callCount; i++) operation.run(i);
        return System.nanoTime() - start;
    }

    static void measure(String name, Operation operation) throws Throwable {
        if (!selection.matcher(name).find()) return;
        timeRound(operation, 4); // loads and links what the operation needs
        int callCount = 4;
        while (timeRound(operation, callCount) < roundNanoseconds || timeRound(operation, callCount) < roundNanoseconds) {
            callCount *= 2;
        }
        long best = Long.MAX_VALUE;
        for (int round = 0; round < ROUND_COUNT; round++) best = Math.min(best, timeRound(operation, callCount));
        System.out.println((double) best / callCount + " " + name);
    }

    public static void main(String[] args) throws Throwable {
        roundNanoseconds = (long) (Double.parseDouble(args[0]) * 1e6);
        selection = Pattern.compile(args[1], Pattern.CASE_INSENSITIVE);
        measureNumbers();
        measureStrings();
        measureCollections();
        measureReflection();
        measureThreads();
        measureSystem();
        measureExceptions();
        measureBytes();
    }

    static void measureNumbers() throws Throwable {
        Random random = new Random(1);
        BigDecimal price = new BigDecimal("12345.678");
        BigInteger big = BigInteger.TEN.pow(40);
        measure("Math.fma(double)", i -> real = Math.fma(i, 0.1, 0.7));
        measure("Math.fma(float)", i -> real = Math.fma(i, 0.1f, 0.7f));
        measure("Math.sin", i -> real = Math.sin(i & 1023));
        measure("Math.tan", i -> real = Math.tan(i & 1023));
        measure("Math.atan2", i -> real = Math.atan2(i, 3));
        measure("Math.tanh", i -> real = Math.tanh((i & 1023) * 0.01));
        measure("Math.cbrt", i -> real = Math.cbrt(i));
        measure("Math.hypot", i -> real = Math.hypot(i, 3));
        measure("Math.pow", i -> real = Math.pow(i, 1.7));
        measure("Math.log", i -> real = Math.log(i + 1));
        measure("Math.round", i -> number = Math.round(i * 0.3));
        measure("Math.floorMod", i -> number = Math.floorMod(-i, 7));
        measure("Math.multiplyHigh", i -> number = Math.multiplyHigh(i, -7));
        measure("Float.floatToFloat16", i -> number = Float.floatToFloat16(i * 0.01f));
        measure("Float.float16ToFloat", i -> real = Float.float16ToFloat((short) i));
        measure("double remainder", i -> real = i % 0.7);
        measure("Random.nextInt", i -> number = random.nextInt(100));
        measure("Random.nextGaussian", i -> real = random.nextGaussian());
        measure("new Random", i -> object = new Random());
        measure("ThreadLocalRandom.nextInt", i -> number = ThreadLocalRandom.current().nextInt());
        measure("Integer.parseInt", i -> number = Integer.parseInt("123456"));
        measure("Integer.toString", i -> object = Integer.toString(i));
        measure("Double.parseDouble", i -> real = Double.parseDouble("1234.5678"));
        measure("Double.toString", i -> object = Double.toString(i * 0.37));
        measure("BigDecimal.divide", i -> object = price.divide(BigDecimal.valueOf(7), MathContext.DECIMAL64));
        measure("BigInteger.multiply", i -> object = big.multiply(big));
    }

    static void measureStrings() throws Throwable {
        String text = "the quick brown fox jumps over the lazy dog";
        String[] words = text.split(" ");
        Pattern pattern = Pattern.compile("[a-z]+x");
        measure("String.intern", i -> object = words[i & 7].intern());
        measure("String.intern of a new String", i -> object = ("key" + (i & 255)).intern());
        measure("String.format", i -> object = String.format("%d %s", i, "a"));
        measure("String.split", i -> object = text.split(" "));
        measure("String.replace", i -> object = text.replace("fox", "cat"));
        measure("String.toUpperCase", i -> object = text.toUpperCase());
        measure("String.substring", i -> object = text.substring(i & 7));
        measure("String.getBytes", i -> object = "caf\u00e9 \u4e2d\u6587".getBytes(StandardCharsets.UTF_8));
        measure("String.join", i -> object = String.join(",", words));
        measure("String concatenation", i -> object = "a" + i + 'b');
        measure("StringBuffer.append", i -> object = new StringBuffer().append(i).append("x"));
        measure("Matcher.find", i -> flag = pattern.matcher(text).find());
        measure("Object.toString", i -> object = new Object().toString());
        measure("Enum.valueOf", i -> object = Color.valueOf("GREEN"));
    }

    static void measureCollections() throws Throwable {
        Map<Integer, Integer> hash = new HashMap<>(), tree = new TreeMap<>(), concurrent = new ConcurrentHashMap<>();
        Map<Object, Integer> weak = new WeakHashMap<>(), identity = new IdentityHashMap<>();
        List<Integer> list = IntStream.range(0, 16).boxed().toList();
        int[] ints = new Random(1).ints(32).toArray();
        BlockingQueue<Integer> queue = new LinkedBlockingQueue<>();
        measure("HashMap.put", i -> hash.put(i & 255, i));
        measure("TreeMap.put", i -> tree.put(i & 255, i));
        measure("ConcurrentHashMap.merge", i -> concurrent.merge(i & 255, 1, Integer::sum));
        measure("WeakHashMap.put", i -> weak.put(list.get(i & 15), i));
        measure("IdentityHashMap.put", i -> identity.put(list.get(i & 15), i));
        measure("List.toArray", i -> object = list.toArray(new Integer[0]));
        measure("Arrays.sort", i -> Arrays.sort(ints.clone()));
        measure("Arrays.copyOf", i -> object = Arrays.copyOf(ints, 40));
        measure("multianewarray", i -> object = new int[3][3]);
        measure("EnumSet.of", i -> object = EnumSet.of(Color.RED));
        measure("Stream.collect", i -> object = list.stream().collect(Collectors.groupingBy(n -> n & 1)));
        measure("BlockingQueue.put and take", i -> { queue.put(i); queue.take(); });
        measure("Record.hashCode", i -> number = new Point(i, 1).hashCode());
        measure("pattern switch", i -> number = switch ((Object) list.get(i & 15)) { case String s -> 1; case Integer n -> 2; default -> 3; });
    }

    static void measureReflection() throws Throwable {
        Class<?>[] classes = {Point.class, Bean.class, String.class, new Object() {}.getClass()};
        int[] ints = new int[8];
        String[] strings = new String[8];
        Bean bean = new Bean();
        Method getter = Bean.class.getMethod("getSize");
        Field field = Bean.class.getField("size");
        Constructor<Bean> constructor = Bean.class.getConstructor();
        MethodHandle handle = MethodHandles.lookup().unreflect(getter);
        Runnable proxy = (Runnable) Proxy.newProxyInstance(Sweep.class.getClassLoader(), new Class<?>[] {Runnable.class}, (p, m, a) -> null);
        measure("Array.get of a reference", i -> object = Array.get(strings, i & 7));
        measure("Array.get of an int", i -> object = Array.get(ints, i & 7));
        measure("Array.getInt", i -> number = Array.getInt(ints, i & 7));
        measure("Array.getDouble of an int", i -> real = Array.getDouble(ints, i & 7));
        measure("Array.set of a reference", i -> Array.set(strings, i & 7, "a"));
        measure("Array.set of an int", i -> Array.set(ints, i & 7, i));
        measure("Array.setInt", i -> Array.setInt(ints, i & 7, i));
        measure("Array.newInstance", i -> object = Array.newInstance(String.class, 3));
        measure("Array.newInstance of two dimensions", i -> object = Array.newInstance(int.class, 3, 3));
        measure("Class.forName", i -> object = Class.forName("java.util.ArrayList"));
        measure("Class.isRecord", i -> flag = classes[i & 3].isRecord());
        measure("Class.isAnonymousClass", i -> flag = classes[i & 3].isAnonymousClass());
        measure("Class.isMemberClass", i -> flag = classes[i & 3].isMemberClass());
        measure("Class.isEnum", i -> flag = classes[i & 3].isEnum());
        measure("Class.getEnclosingClass", i -> object = classes[i & 3].getEnclosingClass());
        measure("Class.getDeclaringClass", i -> object = classes[i & 3].getDeclaringClass());
        measure("Class.getNestHost", i -> object = classes[i & 3].getNestHost());
        measure("Class.getSimpleName", i -> object = classes[i & 3].getSimpleName());
        measure("Class.getInterfaces", i -> object = classes[i & 3].getInterfaces());
        measure("Class.getModifiers", i -> number = classes[i & 3].getModifiers());
        measure("Class.getMethod", i -> object = Bean.class.getMethod("getSize"));
        measure("Class.getDeclaredFields", i -> object = Bean.class.getDeclaredFields());
        measure("Class.getAnnotation", i -> object = Runnable.class.getAnnotation(FunctionalInterface.class));
        measure("ClassLoader.loadClass", i -> object = Sweep.class.getClassLoader().loadClass("Sweep"));
        measure("Method.invoke", i -> object = getter.invoke(bean));
        measure("Field.get", i -> object = field.get(bean));
        measure("Constructor.newInstance", i -> object = constructor.newInstance());
        measure("MethodHandle.invoke", i -> object = handle.invoke(bean));
        measure("Proxy call", i -> proxy.run());
    }

    static void measureThreads() throws Throwable {
        Object monitor = new Object();
        Thread thread = Thread.currentThread();
        Lock lock = new ReentrantLock();
        AtomicLong counter = new AtomicLong();
        ThreadLocal<Integer> local = ThreadLocal.withInitial(() -> 1);
        measure("Thread.holdsLock", i -> { synchronized (monitor) { flag = Thread.holdsLock(monitor); } });
        measure("Thread.holdsLock of an unlocked object", i -> flag = Thread.holdsLock(monitor));
        measure("Thread.interrupted", i -> flag = Thread.interrupted());
        measure("Thread.getState", i -> object = thread.getState());
        measure("Thread.yield", i -> Thread.yield());
        measure("Thread.onSpinWait", i -> Thread.onSpinWait());
        measure("Thread.start and join", i -> { Thread child = new Thread(); child.start(); child.join(); });
        measure("LockSupport.unpark and park", i -> { LockSupport.unpark(thread); LockSupport.park(); });
        measure("Object.notifyAll", i -> { synchronized (monitor) { monitor.notifyAll(); } });
        measure("ReentrantLock.lock", i -> { lock.lock(); lock.unlock(); });
        measure("AtomicLong.incrementAndGet", i -> number = counter.incrementAndGet());
        measure("ThreadLocal.get", i -> object = local.get());
        measure("ThreadLocal.set and remove", i -> { local.set(i); local.remove(); });
        measure("CompletableFuture.thenApply", i -> object = CompletableFuture.completedFuture(i).thenApply(n -> n + 1).join());
    }

    static void measureSystem() throws Throwable {
        Runtime runtime = Runtime.getRuntime();
        Reference<Object> weak = new WeakReference<>(runtime), soft = new SoftReference<>(runtime);
        measure("System.nanoTime", i -> number = System.nanoTime());
        measure("System.currentTimeMillis", i -> number = System.currentTimeMillis());
        measure("Instant.now", i -> object = Instant.now());
        measure("LocalDate.plusDays", i -> object = LocalDate.EPOCH.plusDays(i & 4095));
        measure("System.getProperty", i -> object = System.getProperty("user.dir"));
        measure("System.getenv", i -> object = System.getenv("PATH"));
        measure("Runtime.freeMemory", i -> number = runtime.freeMemory());
        measure("Runtime.totalMemory", i -> number = runtime.totalMemory());
        measure("Runtime.availableProcessors", i -> number = runtime.availableProcessors());
        measure("WeakReference.get", i -> object = weak.get());
        measure("SoftReference.get", i -> object = soft.get());
        measure("Reference.clear", i -> new WeakReference<>(runtime).clear());
        measure("UUID.randomUUID", i -> object = UUID.randomUUID());
        measure("File.exists", i -> flag = new File(".").exists());
    }

    static void measureExceptions() throws Throwable {
        Object[] values = {1, 2L, 3.0, 'c'};
        int[] empty = {};
        measure("new Exception", i -> object = new Exception());
        measure("Throwable.getStackTrace", i -> object = new Exception().getStackTrace());
        measure("StackWalker.walk", i -> object = StackWalker.getInstance().walk(Stream::findFirst));
        measure("NumberFormatException", i -> { try { Integer.parseInt("x"); } catch (NumberFormatException e) { object = e; } });
        measure("NullPointerException", i -> { try { object = null; object.hashCode(); } catch (NullPointerException e) { object = e; } });
        measure("ArrayIndexOutOfBoundsException", i -> { try { empty[i]++; } catch (IndexOutOfBoundsException e) { object = e; } });
        measure("ClassCastException", i -> { try { object = (String) values[i & 3]; } catch (ClassCastException e) { object = e; } });
        measure("NegativeArraySizeException", i -> { try { object = new int[~i]; } catch (NegativeArraySizeException e) { object = e; } });
    }

    static void measureBytes() throws Throwable {
        byte[] bytes = new byte[1024], small = new byte[16];
        Checksum crc = new CRC32(), castagnoli = new CRC32C(), adler = new Adler32();
        MessageDigest digest = MessageDigest.getInstance("SHA-256");
        ByteBuffer heap = ByteBuffer.allocate(64), direct = ByteBuffer.allocateDirect(64);
        int[] ints = new int[8];
        Deflater deflater = new Deflater();
        OutputStream nullDevice = new FileOutputStream("/dev/null");
        measure("CRC32.update(int)", i -> crc.update(i));
        measure("CRC32.update of 16 bytes", i -> crc.update(small));
        measure("CRC32.update of 1 KB", i -> crc.update(bytes));
        measure("CRC32C.update of 1 KB", i -> castagnoli.update(bytes));
        measure("Adler32.update(int)", i -> adler.update(i));
        measure("Adler32.update of 16 bytes", i -> adler.update(small));
        measure("Adler32.update of 1 KB", i -> adler.update(bytes));
        measure("MessageDigest.digest", i -> object = digest.digest(small));
        measure("Base64.encode", i -> object = Base64.getEncoder().encode(small));
        measure("ByteBuffer.putLong", i -> heap.putLong(8, i));
        measure("ByteBuffer.putLong, direct", i -> direct.putLong(8, i));
        measure("ByteBuffer.put of an array, direct", i -> direct.put(0, small));
        measure("IntBuffer.put of an array", i -> direct.asIntBuffer().put(ints));
        measure("ByteBuffer.allocateDirect", i -> object = ByteBuffer.allocateDirect(16));
        measure("Deflater.deflate", i -> { deflater.reset(); deflater.setInput(small); deflater.finish(); deflater.deflate(bytes); });
        measure("FileOutputStream.write", i -> nullDevice.write(small));
    }
}

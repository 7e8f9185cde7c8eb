import java.lang.invoke.*;
import java.lang.ref.*;
import java.net.URLClassLoader;
import java.util.*;
import java.util.concurrent.*;
import org.openjdk.jol.info.ClassLayout;
import org.openjdk.jol.info.GraphLayout;
import org.openjdk.jol.vm.VM;

/** JOL's layouts of classes with holes, with injected fields and with @Contended, and footprints of collections. */
public class ObjectLayouts {
    static class Base { long wide; byte narrow; Object last; }
    static class Derived extends Base { short filler; int number; Object first; double real; }

    static void printLockState(Object object) {
        String row = ClassLayout.parseInstance(object).toPrintable().lines().skip(2).findFirst().orElseThrow();
        System.out.println(row.replaceAll("0x\\p{XDigit}+", "0x"));
    }

    public static void main(String[] args) throws Exception {
        var vm = VM.current();
        System.out.println(vm.objectHeaderSize() + " " + vm.arrayHeaderSize() + " " + vm.objectAlignment() + " "
                + vm.sizeOfField("java.lang.Object") + " " + vm.classPointerSize());
        for (Class<?> type : List.of(Object.class, Base.class, Derived.class, long[].class, String.class,
                HashMap.class, LinkedHashMap.class, ConcurrentHashMap.class, SoftReference.class, Class.class,
                Thread.class, Module.class, URLClassLoader.class, InternalError.class, MutableCallSite.class,
                ForkJoinPool.class, Class.forName("java.lang.invoke.MemberName"),
                Class.forName("java.util.concurrent.atomic.Striped64$Cell"))) {
            System.out.println(ClassLayout.parseClass(type).toPrintable());
        }

        // Of an instance's header, only the lock state and the age are the same on every VM.
        Object lock = new Base();
        printLockState(lock);
        synchronized (lock) {
            printLockState(lock);
            lock.wait(1);
            printLockState(lock);
        }

        var map = new HashMap<Integer, String>();
        for (int key = 0; key < 1000; key++) map.put(key, "value " + key);
        for (Object root : List.of(map, new TreeMap<>(map), new ArrayList<>(map.values()), new int[30][20])) {
            // The first line has an identity hash.
            GraphLayout.parseInstance(root).toFootprint().lines().skip(1).forEach(System.out::println);
        }
    }
}

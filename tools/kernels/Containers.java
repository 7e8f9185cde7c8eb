import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** The collections: a hash map, a tree map, a list and a sort. */
public class Containers extends Kernel {
    @Override
    long run(int steps) {
        long total = 0;
        int seed = 1;
        for (int pass = 0; pass < steps / 25_000; pass++) {
            Map<Integer, Integer> counts = new HashMap<>();
            TreeMap<Integer, Integer> sorted = new TreeMap<>();
            List<Integer> keys = new ArrayList<>();
            for (int i = 0; i < 500; i++) {
                seed = seed * 1103515245 + 12345;
                int key = seed >>> 23;
                counts.put(key, counts.getOrDefault(key, 0) + 1);
                sorted.put(key, i);
                keys.add(key);
            }
            keys.sort(null);
            for (int key : keys) {
                total += counts.get(key);
            }
            total += sorted.firstKey();
        }
        return total;
    }

    public static void main(String[] args) {
        new Containers().measure(args);
    }
}

import com.google.common.base.*;
import com.google.common.cache.*;
import com.google.common.collect.*;
import com.google.common.eventbus.*;
import com.google.common.graph.*;
import com.google.common.hash.*;
import com.google.common.io.BaseEncoding;
import com.google.common.math.*;
import com.google.common.reflect.TypeToken;
import com.google.common.util.concurrent.*;
import java.math.RoundingMode;
import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.concurrent.Executors;

/** Guava's collections, caches, hashes, graphs, futures, event bus and type tokens. */
public class GuavaTour {
    @Subscribe public void on(CharSequence event) { System.out.println("event " + event); }

    public static void main(String[] args) throws Exception {
        Random random = new Random(1);
        List<String> words = new ArrayList<>();
        for (int i = 0; i < 50_000; i++) words.add(Integer.toString((int) Math.abs(random.nextGaussian() * 3000), 36));
        System.out.println(Iterables.limit(Multisets.copyHighestCountFirst(TreeMultiset.create(words)).entrySet(), 5));
        System.out.println(Multimaps.index(words, String::length).keys());
        System.out.println(Splitter.on(';').trimResults().withKeyValueSeparator('=').split("a=1; b=2 ;c=三"));
        System.out.println(Sets.powerSet(ImmutableSet.of(1, 2, 3)).stream().map(Joiner.on('+')::join).toList());

        RangeSet<Integer> ranges = TreeRangeSet.create();
        random.ints(3000, 0, 5000).forEach(start -> ranges.add(Range.closedOpen(start, start + 12)));
        System.out.println(ranges.complement());

        LoadingCache<String, HashCode> cache = CacheBuilder.newBuilder().maximumSize(2000).recordStats()
                .build(CacheLoader.from(word -> Hashing.murmur3_128().hashString(word, StandardCharsets.UTF_8)));
        BloomFilter<Long> filter = BloomFilter.create(Funnels.longFunnel(), 10_000);
        for (String word : words) filter.put(cache.get(word).asLong());
        System.out.println(cache.stats().hitCount() + " hits, about " + filter.approximateElementCount() + " words");
        byte[] text = Joiner.on(' ').join(words).getBytes(StandardCharsets.UTF_8);
        for (HashFunction hash : List.of(Hashing.sha256(), Hashing.crc32c(), Hashing.sipHash24(), Hashing.farmHashFingerprint64()))
            System.out.println(BaseEncoding.base32().encode(hash.hashBytes(text).asBytes()));

        MutableGraph<Integer> graph = GraphBuilder.directed().allowsSelfLoops(true).build();
        for (int i = 0; i < 3000; i++) graph.putEdge(random.nextInt(2000), random.nextInt(2000));
        System.out.println(Graphs.hasCycle(graph) + " " + graph.nodes().stream().limit(9).map(n -> Graphs.reachableNodes(graph, n).size()).toList());

        ListeningExecutorService pool = MoreExecutors.listeningDecorator(Executors.newFixedThreadPool(4));
        List<ListenableFuture<Integer>> digits = new ArrayList<>();
        for (int n : ContiguousSet.closed(1000, 1015))
            digits.add(Futures.transform(pool.submit(() -> BigIntegerMath.factorial(n)),
                    product -> BigIntegerMath.log10(product, RoundingMode.UP), pool));
        System.out.println(Stats.of(Futures.allAsList(digits).get()));
        pool.shutdown();

        EventBus bus = new EventBus();
        bus.register(new GuavaTour());
        bus.post("posted");
        System.out.println(new TypeToken<TreeMap<String, int[]>>() {}.resolveType(Map.class.getMethod("entrySet").getGenericReturnType()));
    }
}

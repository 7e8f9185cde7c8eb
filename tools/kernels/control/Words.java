import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.PriorityQueue;

/** Collections: word counts over a sliding window, and the most frequent of them. */
public class Words extends Kernel {
    @Override
    long run(int steps) {
        String[] words = new String[200];
        for (int i = 0; i < words.length; i++) {
            words[i] = Integer.toString(i * 7919, 36);
        }
        Map<String, Integer> counts = new HashMap<>();
        Deque<String> window = new ArrayDeque<>();
        long total = 0;
        for (int i = 0; i < steps / 25; i++) {
            String word = words[(int) ((long) i * i % 199)];
            window.addLast(word);
            counts.merge(word, 1, Integer::sum);
            if (window.size() > 300) {
                counts.computeIfPresent(window.removeFirst(), (old, count) -> count == 1 ? null : count - 1);
            }
            if (i % 250 == 0) {
                PriorityQueue<Map.Entry<String, Integer>> ranking = new PriorityQueue<>(Map.Entry.comparingByValue());
                ranking.addAll(counts.entrySet());
                total += ranking.remove().getValue() + ranking.size();
            }
        }
        return total;
    }

    public static void main(String[] args) {
        new Words().measure(args);
    }
}

import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Stream pipelines with lambdas, boxing and a collector. */
public class Streams extends Kernel {
    @Override
    long run(int steps) {
        long total = 0;
        for (int pass = 0; pass < steps / 2000; pass++) {
            int offset = pass;
            List<Integer> odd = IntStream.range(0, 200).map(i -> i * 3 + offset).filter(i -> (i & 1) == 1).boxed().toList();
            total += odd.stream().mapToLong(Integer::longValue).sum();
            total += odd.stream().collect(Collectors.groupingBy(i -> i % 7, Collectors.counting())).size();
        }
        return total;
    }

    public static void main(String[] args) {
        new Streams().measure(args);
    }
}

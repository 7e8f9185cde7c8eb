import java.util.Comparator;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Streams: sorting, flattening, joining and partitioning a list of orders. */
public class Reports extends Kernel {
    record Order(String customer, List<Integer> prices) {}

    @Override
    long run(int steps) {
        List<Order> orders = IntStream.range(0, 40).mapToObj(i -> new Order("c" + i * 17 % 23, List.of(i, 2 * i, 5))).toList();
        long total = 0;
        for (int pass = 0; pass < steps / 4000; pass++) {
            int limit = pass % 50;
            total += orders.stream().flatMap(order -> order.prices().stream()).filter(price -> price > limit).count();
            total += orders.stream().map(Order::customer).distinct().sorted(Comparator.reverseOrder())
                    .limit(10).collect(Collectors.joining(";")).length();
            total += orders.stream().collect(Collectors.partitioningBy(order -> order.prices().get(0) < limit)).get(true).size();
        }
        return total;
    }

    public static void main(String[] args) {
        new Reports().measure(args);
    }
}

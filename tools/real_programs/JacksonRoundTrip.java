import com.fasterxml.jackson.annotation.*;
import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.*;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.math.BigDecimal;
import java.util.*;

/** Jackson writes 5,000 polymorphic records as JSON and reads them back, as objects and as a tree. */
public class JacksonRoundTrip {
    @JsonTypeInfo(use = JsonTypeInfo.Id.NAME, property = "kind")
    @JsonSubTypes({@JsonSubTypes.Type(Card.class), @JsonSubTypes.Type(Cash.class)})
    public interface Payment {}
    public record Card(@JsonProperty("no") long number, Date expiry) implements Payment {}
    public record Cash(BigDecimal amount, Currency currency) implements Payment {}
    public enum State { OPEN, PAID, SENT }
    public record Order(UUID id, String note, State state, List<Double> weights, Payment payment) {}

    public static void main(String[] args) throws Exception {
        ObjectMapper mapper = JsonMapper.builder().enable(MapperFeature.SORT_PROPERTIES_ALPHABETICALLY)
                .disable(SerializationFeature.WRITE_DATES_AS_TIMESTAMPS).build();
        Random random = new Random(2);
        List<Order> orders = new ArrayList<>();
        for (int i = 0; i < 5000; i++) {
            Payment payment = i % 2 == 0 ? new Card(random.nextLong(1L << 53), new Date(random.nextLong(1L << 41)))
                    : new Cash(BigDecimal.valueOf(random.nextInt(), 2), Currency.getInstance("EUR"));
            orders.add(new Order(new UUID(random.nextLong(), i), "注文 \"" + i + "\"\n😀", State.values()[i % 3],
                    random.doubles(3).boxed().toList(), payment));
        }
        byte[] json = mapper.writeValueAsBytes(orders);
        System.out.println(json.length + " bytes, hash " + Arrays.hashCode(json));
        System.out.println(orders.equals(mapper.readValue(json, new TypeReference<List<Order>>() {})));
        System.out.println(mapper.readTree(json).at("/4321").toPrettyString());
        for (String invalidJson : List.of("{\"state\": \"LOST\"}", "{\"weights\": [1,", "{\"payment\": {\"kind\": 3}}")) {
            try {
                mapper.readValue(invalidJson, Order.class);
            } catch (JacksonException e) {
                System.out.println(e);
            }
        }
    }
}

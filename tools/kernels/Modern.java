import java.util.List;

/** A small program that uses common modern features: lambdas, concatenation and formatting. */
public class Modern {
    public static void main(String[] args) {
        List<String> names = List.of("ada", "grace", "edsger");
        int letters = names.stream().mapToInt(String::length).sum();
        names.forEach(name -> System.out.println("hello " + name + ", " + name.length()));
        System.out.println(String.format("%d letters, %.2f each, %s", letters, letters / 3.0, names));
    }
}

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Regular expressions, splitting and parsing numbers. */
public class Patterns extends Kernel {
    private static final Pattern ENTRY = Pattern.compile("(\\w+)=(-?\\d+(?:\\.\\d+)?)");

    @Override
    long run(int steps) {
        long total = 0;
        for (int i = 0; i < steps / 1000; i++) {
            for (String part : ("width=" + i + "; depth=-" + i % 97 + ".25; no value; id_7=12").split("; ")) {
                Matcher entry = ENTRY.matcher(part);
                if (entry.matches()) {
                    total += entry.group(1).length() + (long) (4 * Double.parseDouble(entry.group(2)));
                }
            }
        }
        return total;
    }

    public static void main(String[] args) {
        new Patterns().measure(args);
    }
}

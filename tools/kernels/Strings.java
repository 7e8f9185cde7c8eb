/** Building, hashing, comparing, searching and slicing strings. */
public class Strings extends Kernel {
    @Override
    long run(int steps) {
        long total = 0;
        String previous = "";
        for (int i = 0; i < steps / 100; i++) {
            String line = new StringBuilder("item-").append(i % 977).append("/of/the/catalogue/").append(i).toString();
            String both = line + ':' + (i & 15);
            total += both.hashCode() + both.indexOf('/') + both.indexOf("logue") + line.compareTo(previous);
            if (both.substring(0, line.length()).equals(line)) {
                total += line.toUpperCase().charAt(i % line.length());
            }
            previous = line;
        }
        return total;
    }

    public static void main(String[] args) {
        new Strings().measure(args);
    }
}

/** Strings: writing lines of comma-separated values, and parsing them again. */
public class Records extends Kernel {
    @Override
    long run(int steps) {
        String[] cities = {"Lima", " Oslo ", "Nairobi", "Ulaanbaatar"};
        long total = 0;
        for (int i = 0; i < steps / 200; i++) {
            String line = String.join(",", "row" + i, cities[i & 3], Integer.toString(i * 37));
            String[] fields = line.split(",");
            total += Integer.parseInt(fields[2]) + fields[1].trim().toLowerCase().replace('a', 'e').hashCode();
            if (fields[0].endsWith("7") || line.contains("robi")) {
                total += new StringBuilder(line).reverse().indexOf("wor");
            }
        }
        return total;
    }

    public static void main(String[] args) {
        new Records().measure(args);
    }
}

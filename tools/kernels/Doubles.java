/** Double arithmetic, comparison and conversion, in a numerical integration. */
public class Doubles extends Kernel {
    @Override
    long run(int steps) {
        double width = 1.0 / steps;
        double area = 0;
        for (int i = 0; i < steps; i++) {
            double x = (i + 0.5) * width;
            double height = 4.0 / (1.0 + x * x);
            if (height > 2.5) {
                area += height * width;
            } else {
                area -= x * width;
            }
        }
        return Double.doubleToLongBits(area);
    }

    public static void main(String[] args) {
        new Doubles().measure(args);
    }
}

/** Exceptions: bad numbers, a checked exception with a cause, and a resource to close. */
public class Retries extends Kernel {
    static final class Rejected extends Exception {
        Rejected(String message, Throwable cause) {
            super(message, cause);
        }
    }

    private int closed;

    private int parse(String text) throws Exception {
        try (AutoCloseable resource = () -> closed++) {
            return Integer.parseInt(text);
        } catch (NumberFormatException e) {
            throw new Rejected(text, e);
        }
    }

    @Override
    long run(int steps) {
        String[] inputs = {"12", "x", "345", "6.7", ""};
        long total = 0;
        for (int i = 0; i < steps / 100; i++) {
            try {
                total += parse(inputs[i % inputs.length]);
            } catch (Exception e) {
                total += e.getMessage().length();
            }
        }
        return total + closed;
    }

    public static void main(String[] args) {
        new Retries().measure(args);
    }
}

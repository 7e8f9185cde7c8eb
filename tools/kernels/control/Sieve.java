import java.util.Arrays;

/** Arrays: a sieve of primes, and an insertion sort of their last digits. */
public class Sieve extends Kernel {
    @Override
    long run(int steps) {
        long total = 0;
        boolean[] composite = new boolean[2000];
        int[] digits = new int[100];
        for (int pass = 0; pass < steps / 7000; pass++) {
            Arrays.fill(composite, false);
            int primeCount = 0;
            for (int n = 2; n < composite.length; n++) {
                if (!composite[n]) {
                    digits[primeCount++ % digits.length] = (n + pass) % 100;
                    for (int multiple = n * n; multiple < composite.length; multiple += n) {
                        composite[multiple] = true;
                    }
                }
            }
            for (int i = 1; i < digits.length; i++) {
                int digit = digits[i];
                int j = i;
                for (; j > 0 && digits[j - 1] > digit; j--) {
                    digits[j] = digits[j - 1];
                }
                digits[j] = digit;
            }
            total += primeCount + digits[50];
        }
        return total;
    }

    public static void main(String[] args) {
        new Sieve().measure(args);
    }
}

/** Arrays: a sieve, a matrix product and copying. */
public class Matrices extends Kernel {
    @Override
    long run(int steps) {
        int size = 20;
        long[][] left = new long[size][size], product = new long[size][size];
        long total = 0;
        for (int pass = 0; pass < steps / 12_000; pass++) {
            boolean[] composite = new boolean[2000];
            for (int i = 2, primeCount = 0; i < composite.length; i++) {
                if (!composite[i]) {
                    left[primeCount / size][primeCount++ % size] = i + pass;
                    for (int multiple = i * i; multiple < composite.length; multiple += i) {
                        composite[multiple] = true;
                    }
                }
            }
            for (int row = 0; row < size; row++) {
                for (int column = 0; column < size; column++) {
                    long sum = 0;
                    for (int k = 0; k < size; k++) {
                        sum += left[row][k] * left[k][column];
                    }
                    product[row][column] = sum;
                }
            }
            System.arraycopy(product[pass % size], 0, left[size - 1], 0, size);
            total += product[1][2];
        }
        return total;
    }

    public static void main(String[] args) {
        new Matrices().measure(args);
    }
}

/** Integer arithmetic, array elements and branches in nested loops. */
public class Loops extends Kernel {
    @Override
    long run(int steps) {
        int[] table = new int[1000];
        int hash = 1;
        for (int pass = 0; pass < steps / table.length; pass++) {
            for (int i = 0; i < table.length; i++) {
                hash = hash * 31 + (table[i] ^ i);
                if ((i & 3) == 0) {
                    table[i] = hash >>> 7;
                }
            }
        }
        return hash;
    }

    public static void main(String[] args) {
        new Loops().measure(args);
    }
}

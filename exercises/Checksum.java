/** Work for the templates of all four exercises. */
public class Checksum {
    static int checksum(int[] values, int rounds) {
        int sum = 0;
        for (long round = 0; round < rounds; round++) {
            for (int i = 0; i < values.length; i++) {
                int value = values[i];
                sum = sum * 31 + value + i;
            }
        }
        return sum;
    }

    public static void main(String[] args) {
        System.out.println(checksum(new int[] {3, 1, 4, 1, 5, 9, 2, 6}, 25_000));
    }
}

/** Allocates 80 MB of garbage that only its finalizers can release. */
public class Finalizable {
    static int finalized;

    final byte[] payload = new byte[1000];

    @Override
    @SuppressWarnings("removal")
    protected void finalize() {
        finalized++;
    }

    public static void main(String[] args) {
        for (int i = 0; i < 80_000; i++) new Finalizable();
    }
}

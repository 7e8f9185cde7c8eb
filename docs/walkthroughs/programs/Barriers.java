public class Barriers {
    static class Item {}

    static Item current = new Item();

    static void replace() {
        current = new Item();
    }

    public static void main(String[] args) {
        System.gc(); // the mirror and the first Item are old from here on
        byte[] garbage = new byte[600_000]; // humongous, so it starts a concurrent cycle
        replace();
        for (int i = 0; i < 2000; i++) {
            garbage = new byte[8192];
        }
    }
}

/** Two threads increment one field without a lock. */
public class LostUpdate {
    static int count;

    static void increment() {
        count++;
    }

    public static void main(String[] args) throws InterruptedException {
        Thread a = new Thread(LostUpdate::increment, "a");
        Thread b = new Thread(LostUpdate::increment, "b");
        a.start();
        b.start();
        a.join();
        b.join();
        System.out.println("count = " + count);
    }
}

/** One object's lock, through its states: unlocked, locked, locked again, and inflated by wait(). */
public class Locks {
    int count;

    synchronized void increment() {
        count++;
    }

    public static void main(String[] args) throws InterruptedException {
        Locks counter = new Locks();
        synchronized (counter) {
            counter.increment();
            counter.wait(1);
            counter.count++;
        }
        System.out.println(counter.count);
    }
}

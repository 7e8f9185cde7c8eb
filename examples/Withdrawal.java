/** An exception that leaves a synchronized method, passes a finally block, and is caught two frames up. */
public class Withdrawal {
    int balance = 100;

    synchronized void withdraw(int amount) {
        if (amount > balance) throw new IllegalStateException("overdrawn");
        balance -= amount;
    }

    static void pay(Withdrawal account, int amount) {
        try {
            account.withdraw(amount);
        } catch (ArithmeticException e) {
            System.out.println("bad amount");
        } finally {
            System.out.println("receipt");
        }
    }

    public static void main(String[] args) {
        try {
            pay(new Withdrawal(), 500);
        } catch (RuntimeException e) {
            System.out.println(e.getMessage());
        }
    }
}

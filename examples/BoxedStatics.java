/** A static initialiser: javac gathers these assignments into one method, which runs before main. */
public class BoxedStatics {
    // A constant needs no code. The VM stores it from the field's ConstantValue attribute.
    static final int LIMIT = 3;

    // Boxing is a call to valueOf, and storing the reference marks a card for the collector.
    static Integer count = LIMIT;
    static Long total = 5_000_000_000L;
    static Boolean ready;

    static {
        System.out.println("initialising");
        ready = true;
    }

    public static void main(String[] args) {
        System.out.println(count);
        System.out.println(total);
        System.out.println(ready);
    }
}

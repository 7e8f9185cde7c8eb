/** Not a kernel: the benchmark times this program from outside, to measure start-up. */
public class Hello {
    public static void main(String[] args) {
        System.out.println("Hello, world");
    }
}

/** The smallest use of a frame: two locals, the operand stack, and its top cached in a register. */
public class AddLocals {
    static int add(int a, int b) {
        return a + b; // iload_0, iload_1, iadd, ireturn
    }

    public static void main(String[] args) {
        int a = 3;
        int b = 4;
        int sum = a + b;
        System.out.println(sum);
        System.out.println(add(sum, 35));
    }
}
